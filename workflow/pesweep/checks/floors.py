"""The lowest energies that the training data make credible. Anything lower is a hole."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.elements import bond_lengths
from pesweep.potentials.domain import Domain

SQUEEZED = 0.75  # a pair is squeezed under this share of its contact distance
SQUEEZE_VIBRATIONS = 20  # squeezing a pair costs at least the thermal energy of so many modes


def contact_distances(domain: Domain) -> Floats:
    """For each pair, the distance under which its atoms surely repel: (pairs,) in bohr.

    It is the shortest in training, unless that is too long to tell. Atoms that never meet in the
    data may do so in another conformer, so a squeezed pair must also be shorter than a usual bond.
    """
    bonds = bond_lengths(domain.numbers, loose=True)
    return np.minimum(domain.pair_range()[0], bonds / SQUEEZED)


@dataclass(frozen=True)
class Floors:
    """The floors of one fit.

    Attributes:
        anywhere_ev: The lowest training energy, less the depth that its well may have.
        squeezed_ev: The higher floor of a frame with a squeezed pair.
        contacts_bohr: Each pair's contact distance, (pairs,).
    """

    anywhere_ev: float
    squeezed_ev: float
    contacts_bohr: Floats

    @classmethod
    def of(cls, domain: Domain) -> Self:
        """The floors that the training range `domain` implies."""
        anywhere = float(domain.energies_ev[0]) - domain.well_margin()
        median = float(np.median(domain.example_energies_ev))
        # A small molecule with a squeezed pair lies above the data's median. A large one need not,
        # since it can shed more than that by relaxing all its other modes.
        share = min(1, SQUEEZE_VIBRATIONS / domain.vibrations)
        return cls(anywhere, anywhere + share * (median - anywhere), contact_distances(domain))

    def closeness(self, distances: Floats) -> Floats:
        """Each frame's least ratio of a distance to its contact distance, (frames,).

        `distances` are in bohr, (frames, pairs).
        """
        return (distances / self.contacts_bohr).min(1)

    def at(self, closeness: Floats) -> Floats:
        """The floor in eV of each frame, given its `closeness`."""
        return np.where(closeness < SQUEEZED, self.squeezed_ev, self.anywhere_ev)
