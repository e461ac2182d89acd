"""The lowest energies that the training data make credible. Anything lower is a hole."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.potentials.domain import Domain

SQUEEZED = 0.75  # a pair is squeezed under this share of its shortest training distance
SQUEEZE_VIBRATIONS = 20  # squeezing a pair costs at least the thermal energy of so many modes


@dataclass(frozen=True)
class Floors:
    """The floors of one fit.

    Attributes:
        anywhere_ev: The lowest training energy, less the depth that its well may have.
        squeezed_ev: The higher floor of a frame with a squeezed pair.
        shortest_bohr: The shortest training distance between each pair's elements, (pairs,).
    """

    anywhere_ev: float
    squeezed_ev: float
    shortest_bohr: Floats

    @classmethod
    def of(cls, domain: Domain) -> Self:
        """The floors that the training range `domain` implies."""
        anywhere = float(domain.energies_ev[0]) - domain.well_margin()
        median = float(np.median(domain.example_energies_ev))
        # A small molecule with a squeezed pair lies above the data's median. A large one need not,
        # since it can shed more than that by relaxing all its other modes.
        share = min(1, SQUEEZE_VIBRATIONS / domain.vibrations)
        return cls(anywhere, anywhere + share * (median - anywhere), domain.pair_range()[0])

    def closeness(self, distances: Floats) -> Floats:
        """Each frame's least ratio of a distance to the shortest in training, (frames,).

        `distances` are in bohr, (frames, pairs).
        """
        return (distances / self.shortest_bohr).min(1)

    def at(self, closeness: Floats) -> Floats:
        """The floor in eV of each frame, given its `closeness`."""
        return np.where(closeness < SQUEEZED, self.squeezed_ev, self.anywhere_ev)
