"""The one way by which a check evaluates a potential, so that no energy goes unnoticed."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from pesweep.checks.floors import SQUEEZED, Floors
from pesweep.checks.selection import most_varied
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs, Prediction
from pesweep.potentials.domain import Domain

MAX_VALUE = 1e9  # in eV or eV/bohr. Larger values are clipped, so that no later sum overflows
MIN_DISTANCE_BOHR, MAX_DISTANCE_BOHR = 1e-6, 1e6  # a runaway trajectory or solver may pass these
MAX_NEW_SUSPECTS = 32  # from one batch
MAX_SUSPECTS, KEPT_SUSPECTS = 2000, 100  # at the first count, they are thinned to the second


class Checkable(Protocol):
    """All that a check needs of a potential."""

    @property
    def numbers(self) -> tuple[int, ...]:
        """The atomic numbers."""

    @property
    def domain(self) -> Domain:
        """The training range."""

    def predict(self, positions: Floats, forces: bool) -> Prediction:
        """Energies in eV and perhaps forces in eV/bohr, at (frames, atoms, 3) in bohr."""


@dataclass(frozen=True)
class Evaluation:
    """What a potential gave for a batch of frames. Every value is finite.

    Attributes:
        energies: In eV, (frames,). It is `MAX_VALUE` where there is none.
        forces: In eV/bohr, (frames, atoms, 3). They are zero unless they were asked for.
        in_hole: Whether the energy is under the floor, or a value was not a number, (frames,).
    """

    energies: Floats
    forces: Floats
    in_hole: NDArray[np.bool_]


class Monitor:
    """A potential that remembers its lowest energies, and the frames that lay in holes.

    Attributes:
        numbers: The atomic numbers.
        domain: The training range.
        effort: The share of their whole number of walkers that the searches take.
        floors: The lowest credible energies.
        lowest_ev: The lowest energy so far.
        lowest_squeezed_ev: The lowest so far of a frame with a squeezed pair.
        undefined: How many frames had an energy or a force that was not a number.
    """

    def __init__(self, potential: Checkable, effort: float = 1.0) -> None:
        self._potential = potential
        self.effort = effort
        self.numbers = potential.numbers
        self.domain = potential.domain
        self.floors = Floors.of(potential.domain)
        self.lowest_ev = MAX_VALUE
        self.lowest_squeezed_ev = MAX_VALUE
        self.undefined = 0
        self._suspects = np.empty((0, len(self.numbers), 3))
        self._suspect_energies = np.empty(0)

    def share_of(self, count: int) -> int:
        """How many of `count` walkers or starts its `effort` allows."""
        return max(1, round(self.effort * count))

    def predict(self, positions: Floats, forces: bool) -> Prediction:
        """As the potential's own `predict`, but with every value finite."""
        found = self.evaluate(positions, forces)
        return found.energies, found.forces if forces else None

    def evaluate(self, positions: Floats, forces: bool, min_closeness: float = 0.0) -> Evaluation:
        """Evaluate a batch of frames, and take note of the results.

        Args:
            positions: In bohr, (frames, atoms, 3).
            forces: Whether to compute the forces.
            min_closeness: A frame is skipped, and gets the energy `MAX_VALUE`, if a distance is
                under this share of its contact distance.
        """
        found = Evaluation(
            np.full(len(positions), MAX_VALUE),
            np.zeros(positions.shape),
            np.zeros(len(positions), bool),
        )
        with np.errstate(all="ignore"):
            distances = Pairs(positions).distances
            closeness = self.floors.closeness(distances)
            usable = ((distances > MIN_DISTANCE_BOHR) & (distances < MAX_DISTANCE_BOHR)).all(1)
            usable &= closeness >= min_closeness
            if not usable.any():
                return found
            found.energies[usable], predicted_forces = self._potential.predict(
                positions[usable], forces
            )
        if predicted_forces is not None:
            found.forces[usable] = predicted_forces

        undefined = _make_finite(found.energies, found.forces)
        found.in_hole[:] = undefined | (found.energies < self.floors.at(closeness))
        self.undefined += int(undefined.sum())
        self.lowest_ev = float(found.energies.min(initial=self.lowest_ev))
        squeezed_energies = found.energies[closeness < SQUEEZED]
        self.lowest_squeezed_ev = float(squeezed_energies.min(initial=self.lowest_squeezed_ev))
        if found.in_hole.any():
            self._remember(positions[found.in_hole], found.energies[found.in_hole])
        return found

    def suspects(self) -> Floats:
        """Varied frames that lay in holes, the lowest of all first: (frames, atoms, 3) in bohr."""
        self._thin()
        return self._suspects.copy()

    def _remember(self, positions: Floats, energies: Floats) -> None:
        # Spread from the lowest to the highest, so that a deep hole cannot hide a shallow one.
        ranks = np.linspace(0, len(energies) - 1, min(len(energies), MAX_NEW_SUSPECTS))
        chosen = np.argsort(energies)[ranks.round().astype(int)]
        self._suspects = np.concatenate([self._suspects, positions[chosen]])
        self._suspect_energies = np.concatenate([self._suspect_energies, energies[chosen]])
        if len(self._suspects) > MAX_SUSPECTS:
            self._thin()

    def _thin(self) -> None:
        order = np.argsort(self._suspect_energies)
        kept = order[most_varied(self.numbers, self._suspects[order], KEPT_SUSPECTS, apart=0.0)]
        self._suspects = self._suspects[kept]
        self._suspect_energies = self._suspect_energies[kept]


def _make_finite(energies: Floats, forces: Floats) -> NDArray[np.bool_]:
    """Clip both in place, and tell which frames had a value that was not a number."""
    if abs(energies).max() <= MAX_VALUE and abs(forces).max() <= MAX_VALUE:
        return np.zeros(len(energies), bool)
    # An infinite repulsion has no meaningful force, and is no hole.
    undefined = np.isnan(energies) | (np.isnan(forces).any((1, 2)) & (energies < np.inf))
    energies[:] = np.nan_to_num(energies, nan=MAX_VALUE).clip(-MAX_VALUE, MAX_VALUE)
    forces[:] = np.nan_to_num(forces).clip(-MAX_VALUE, MAX_VALUE)
    return undefined
