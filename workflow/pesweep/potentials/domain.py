"""Where a fit had data: the range of its distances and energies, and some of its frames."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs
from pesweep.data.symmetry import pair_kinds, ranked_distances

EXAMPLES = 1000
MIN_WELL_EV = 0.05
MARGIN = 0.02  # so that a point drawn like the training points is hardly ever outside


@dataclass(frozen=True)
class Domain:
    """Distances are ranked among their like, so the range holds in any atom order."""

    numbers: tuple[int, ...]
    distances_bohr: Floats  # (2, pairs): the shortest and the longest of each rank
    energies_ev: Floats  # the lowest and the highest
    examples_bohr: Floats  # the lowest frame, then others at random
    example_energies_ev: Floats

    @classmethod
    def of(cls, data: Dataset) -> Self:
        ranked = ranked_distances(data.numbers, Pairs(data.positions).distances)
        data = data[data.bulk()]
        drawn = np.random.default_rng(0).permutation(len(data))[:EXAMPLES]
        examples = data[np.append(data.energies.argmin(), drawn)]
        distances, energies = (np.array([x.min(0), x.max(0)]) for x in (ranked, data.energies))
        return cls(data.numbers, distances, energies, examples.positions, examples.energies)

    def pair_range(self) -> Floats:
        """For each pair, the shortest and the longest distance between its two elements."""
        alike = np.equal.outer(*[pair_kinds(self.numbers)] * 2)
        low, high = self.distances_bohr
        return np.array([np.where(alike, low, np.inf).min(1), np.where(alike, high, 0).max(1)])

    def too_long(self, distances: Floats) -> NDArray[np.bool_]:
        return (ranked_distances(self.numbers, distances) > self._limits[1]).any(1)

    @cached_property
    def _limits(self) -> tuple[Floats, Floats, float, float]:
        (least, most), (lowest, highest) = self.distances_bohr, self.energies_ev.tolist()
        # No sample reaches the bottom of a well, and one at a fixed temperature stays far above.
        energies = lowest - self.well_margin(), highest + MARGIN * (highest - lowest)
        return (1 - MARGIN) * least, (1 + MARGIN) * most, *energies

    def well_margin(self) -> float:
        """How far the true minimum may lie below the lowest frame. It grows with the dimension."""
        motions, typical = 3 * len(self.numbers) - 6, np.median(self.example_energies_ev)
        return float(MIN_WELL_EV + (typical - self.energies_ev[0]) * min(1, max(1, motions) / 30))

    def holds(self, distances: Floats, energies: Floats | float) -> NDArray[np.bool_]:
        """Whether each frame, with its fitted energy, is within the range."""
        least, most, lowest, highest = self._limits
        ranked = ranked_distances(self.numbers, distances)
        inside = ((least <= ranked) & (ranked <= most)).all(1)
        return inside & ((lowest <= energies) & (energies <= highest))
