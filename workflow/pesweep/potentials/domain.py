"""Where a fit had data: the range of its distances and energies, and some of its frames."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs
from pesweep.data.symmetry import pair_kinds, ranked_distances

MAX_EXAMPLES = 1000
MARGIN = 0.02  # so that a point drawn like the training points is hardly ever outside
MIN_WELL_EV = 0.05
MIN_WELL_SHARE = 0.1  # of the median's height above the lowest frame
WELL_RISK = 0.01  # the chance that a sample stays further above its minimum than is allowed for
MAX_QUANTILE = 0.35  # a handful of frames would otherwise allow a well of any depth


@dataclass(frozen=True)
class Domain:
    """The training range of a fit.

    Distances are ranked among those between the same two elements, so the range holds in any
    order of like atoms.

    Attributes:
        numbers: The atomic numbers.
        distances_bohr: The shortest and the longest distance of each rank, (2, pairs).
        energies_ev: The lowest and the highest energy, (2,).
        examples_bohr: The lowest training frame, then others at random, (examples, atoms, 3).
        example_energies_ev: Their true energies, (examples,).
    """

    numbers: tuple[int, ...]
    distances_bohr: Floats
    energies_ev: Floats
    examples_bohr: Floats
    example_energies_ev: Floats

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """The range of the training set `data`. Energies far from all the rest are left out."""
        ranked = ranked_distances(data.numbers, Pairs(data.positions).distances)
        distances = np.array([ranked.min(0), ranked.max(0)])
        bulk = data[data.bulk()]
        energies = np.array([bulk.energies.min(), bulk.energies.max()])
        drawn = np.random.default_rng(0).permutation(len(bulk))[:MAX_EXAMPLES]
        examples = bulk[np.append(bulk.energies.argmin(), drawn)]
        return cls(data.numbers, distances, energies, examples.positions, examples.energies)

    @property
    def vibrations(self) -> int:
        """The number of internal coordinates."""
        return max(1, 3 * len(self.numbers) - 6)

    def pair_range(self) -> Floats:
        """The shortest and the longest distance between each pair's elements: (2, pairs), bohr."""
        kinds = pair_kinds(self.numbers)
        alike = np.equal.outer(kinds, kinds)
        shortest = np.where(alike, self.distances_bohr[0], np.inf).min(1)
        longest = np.where(alike, self.distances_bohr[1], 0).max(1)
        return np.array([shortest, longest])

    def well_margin(self) -> float:
        """How far the true minimum may lie below the lowest training frame, in eV.

        No sample reaches the bottom of a well. The more atoms and the fewer frames, the further
        above it they stay, and furthest if they come from a run at constant energy. In a harmonic
        well, the potential's share of that energy has a beta distribution with a median of a half.
        So the gap between the lowest frame and the median tells how far below the bottom is.
        """
        from scipy.special import betaincinv  # slow to import, and loading a model needs none

        # All but certainly, the lowest frame is under this quantile.
        quantile = min(1 - WELL_RISK ** (1 / len(self.example_energies_ev)), MAX_QUANTILE)
        lowest_share = betaincinv(self.vibrations / 2, self.vibrations / 2, quantile)
        ratio = max(lowest_share / (0.5 - lowest_share), MIN_WELL_SHARE)
        gap = np.median(self.example_energies_ev) - self.energies_ev[0]
        return float(MIN_WELL_EV + ratio * gap)

    def too_long(self, distances: Floats) -> NDArray[np.bool_]:
        """Whether each frame of `distances`, (frames, pairs) in bohr, has one beyond the range."""
        longest = (1 + MARGIN) * self.distances_bohr[1]
        return (ranked_distances(self.numbers, distances) > longest).any(1)

    def holds(self, distances: Floats, energies: Floats | float) -> NDArray[np.bool_]:
        """Whether each frame is within the range.

        Args:
            distances: In bohr, (frames, pairs).
            energies: The fitted energies in eV, (frames,), or one for all.
        """
        shortest, longest = self._distance_limits
        lowest, highest = self._energy_limits
        ranked = ranked_distances(self.numbers, distances)
        inside = ((shortest <= ranked) & (ranked <= longest)).all(1)
        return inside & ((lowest <= energies) & (energies <= highest))

    @cached_property
    def _distance_limits(self) -> tuple[Floats, Floats]:
        shortest, longest = self.distances_bohr
        return (1 - MARGIN) * shortest, (1 + MARGIN) * longest

    @cached_property
    def _energy_limits(self) -> tuple[float, float]:
        lowest, highest = self.energies_ev.tolist()
        return lowest - self.well_margin(), highest + MARGIN * (highest - lowest)
