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
    from pesweep.studies.h2plus.config import CurveProtocol

Floats = NDArray[np.float64]
# A fits the total energy. B fits the electronic part, and has the exact 1/R added back.
SCHEMES = ("A", "B")


@dataclass(frozen=True)
class Problem:
    r: Floats
    target: Floats
    target_slope: Floats
    train: NDArray[np.bool_]

    @property
    def sigma_r(self) -> float:
        return float(self.r[self.train].std())

    @property
    def sigma_target(self) -> float:
        return float(self.target[self.train].std())

    def standardised(self) -> tuple[Floats, Floats, Floats]:
        """Distance, target and slope of every point, held-out ones included."""
        return (
            (self.r - self.r[self.train].mean()) / self.sigma_r,
            (self.target - self.target[self.train].mean()) / self.sigma_target,
            self.target_slope * self.sigma_r / self.sigma_target,
        )

    def held_out_errors(self, y: Floats, slope: Floats) -> tuple[Floats, Floats]:
        """Errors of the total energy and force, from standardised predictions at every point.

        Scheme B's exact term is in both the prediction and the reference, so it cancels.
        """
        energy = y * self.sigma_target + self.target[self.train].mean()
        force = -slope * self.sigma_target / self.sigma_r
        return (energy - self.target)[~self.train], (force + self.target_slope)[~self.train]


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
    r, target, slope, folds = _whole_curve(protocol)
    if scheme == "A":
        target, slope = target + 1 / r, slope - 1 / (r * r)
    kept = r >= cutoff
    return Problem(r[kept], target[kept], slope[kept], folds[kept] != fold)


def initial_parameters(units: int, seed: int) -> Floats:
    """The inner weights, the biases, the outer weights and the offset, end to end."""
    limit = sqrt(6 / (units + 1))
    inner, outer = np.random.default_rng(seed).uniform(-limit, limit, (2, units))
    return np.concatenate([inner, np.zeros(units), outer, [0.0]])


@cache
def rates(protocol: CurveProtocol, steps: int) -> Floats:
    low, high = protocol.last_rate, protocol.first_rate
    return np.array(
        [low + (high - low) / 2 * (1 + cos(pi * t / (steps - 1))) for t in range(steps)]
    )
