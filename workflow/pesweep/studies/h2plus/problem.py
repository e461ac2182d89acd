"""What one network of a cell is given: standardised labels, starting weights and rates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from math import cos, pi, sqrt
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pesweep.studies.h2plus import curve

if TYPE_CHECKING:
    from pesweep.studies.h2plus.protocol import CurveProtocol

Floats = NDArray[np.float64]
# A fits the total energy. B fits the electronic part, and has the exact 1/R added back.
SCHEMES = ("A", "B")


@dataclass(frozen=True)
class Problem:
    """The points that one cutoff keeps, with one scheme's labels. Each array has shape (points,).

    Attributes:
        r: Bond lengths in bohr.
        target: The energy to fit, in hartree.
        target_slope: Its derivative, in hartree/bohr.
        train: True for a training point, and False for one in the held-out fold.
    """

    r: Floats
    target: Floats
    target_slope: Floats
    train: NDArray[np.bool_]

    @property
    def sigma_r(self) -> float:
        """The standard deviation of the training bond lengths, in bohr."""
        return float(self.r[self.train].std())

    @property
    def sigma_target(self) -> float:
        """The standard deviation of the training energies, in hartree."""
        return float(self.target[self.train].std())

    def standardised(self) -> tuple[Floats, Floats, Floats]:
        """Distance, target and slope at every point, centred and scaled by the training points."""
        return (
            (self.r - self.r[self.train].mean()) / self.sigma_r,
            (self.target - self.target[self.train].mean()) / self.sigma_target,
            self.target_slope * self.sigma_r / self.sigma_target,
        )

    def held_out_errors(self, y: Floats, slope: Floats) -> tuple[Floats, Floats]:
        """Errors of the total energy and force at the held-out points.

        Scheme B's exact term is in both the prediction and the reference, so it cancels.

        Args:
            y: The network's standardised values at every point.
            slope: Its standardised slopes there.

        Returns:
            Fit minus reference: of the energy in hartree, and of the force in hartree/bohr.
        """
        energy = y * self.sigma_target + self.target[self.train].mean()
        force = -slope * self.sigma_target / self.sigma_r
        energy_errors = energy - self.target
        force_errors = force + self.target_slope  # the reference force is minus the slope
        return energy_errors[~self.train], force_errors[~self.train]


@cache
def _whole_curve(protocol: CurveProtocol) -> tuple[Floats, Floats, Floats, NDArray[np.int64]]:
    r = curve.grid(protocol.shortest_bohr, protocol.longest_bohr, protocol.points)
    return (
        np.array(r),
        np.array([curve.electronic_energy(x) for x in r]),
        np.array([curve.electronic_slope(x) for x in r]),
        curve.fold_labels(protocol.points, protocol.folds, protocol.fold_seed),
    )


def problem(protocol: CurveProtocol, cutoff: float, fold: int, scheme: str) -> Problem:
    """The points from `cutoff` bohr outwards, labelled for scheme "A" or "B", `fold` held out."""
    r, target, slope, folds = _whole_curve(protocol)
    if scheme == "A":
        target = target + 1 / r
        slope = slope - 1 / (r * r)
    kept = r >= cutoff
    return Problem(r[kept], target[kept], slope[kept], folds[kept] != fold)


def initial_parameters(units: int, seed: int) -> Floats:
    """Starting weights as one vector, in `curve_network`'s order: Glorot-uniform, biases zero."""
    limit = sqrt(6 / (units + 1))
    inner, outer = np.random.default_rng(seed).uniform(-limit, limit, (2, units))
    return np.concatenate([inner, np.zeros(units), outer, [0.0]])


@cache
def rates(protocol: CurveProtocol, steps: int) -> Floats:
    """The learning rate of each step: half a cosine, from the protocol's first rate to its last."""
    low, high = protocol.last_rate, protocol.first_rate
    return np.array(
        [low + (high - low) / 2 * (1 + cos(pi * t / (steps - 1))) for t in range(steps)]
    )
