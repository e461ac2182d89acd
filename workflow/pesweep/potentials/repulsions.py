"""Repulsions beside the models: exact ones that a fit leaves out, and a wall where data end."""

from collections.abc import Collection
from pathlib import Path
from typing import Self

import numpy as np
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Outputs, Pairs, pair_atoms
from pesweep.models.interface import CTemplate
from pesweep.potentials.domain import Domain
from pesweep.potentials.potential import Arrays, Record, Term
from pesweep.units import EV_PER_HARTREE

# Each screens Z Z' / r by Σ share · exp(-rate · r / length). These are the shares and rates. ZBL's
# are those of Ziegler, Biersack and Littmark's universal potential.
SCREENINGS = {
    "coulomb": [(1.0, 0.0)],
    "zbl": [(0.18175, 3.19980), (0.50986, 0.94229), (0.28022, 0.40290), (0.02817, 0.20162)],
}
WALL_STIFFNESS = 200  # in spans of the training energies
INNER_WALL_START, INNER_WALL_STIFFNESS = 0.85, 50  # as multiples of the outer one's


class NuclearRepulsion(Term):
    """The repulsion of the nuclei, with one of the `SCREENINGS`.

    Attributes:
        sizes: (terms, pairs), in eV bohr. Each has the energy size / r · exp(-rate · r).
        rates: (terms, pairs), in 1/bohr.
    """

    kind = "nuclear_repulsion"

    def __init__(self, numbers: tuple[int, ...], screening: str) -> None:
        self._numbers = numbers
        self.screening = screening
        first, second = np.array(numbers)[pair_atoms(len(numbers))]
        shares, rates = np.transpose(SCREENINGS[screening])
        lengths = 0.8854 / (first**0.23 + second**0.23)
        self.sizes = EV_PER_HARTREE * np.outer(shares, first * second)
        self.rates = np.outer(rates, 1 / lengths)

    @property
    @override
    def numbers(self) -> tuple[int, ...]:
        return self._numbers

    @override
    def evaluate(self, frames: Pairs, wanted: Collection[str]) -> Outputs:
        r = frames.distances[:, None]
        terms = self.sizes / r * np.exp(-self.rates * r)
        outputs = {"energy": terms.sum((1, 2))}
        if "forces" in wanted:
            outputs["forces"] = frames.forces(-(terms * (1 / r + self.rates)).sum(1))
        return outputs

    @override
    def stored(self) -> tuple[Record, Arrays]:
        return {"screening": self.screening}, {}

    @classmethod
    @override
    def restored(cls, numbers: tuple[int, ...], record: Record, arrays: Arrays) -> Self:
        return cls(numbers, record["screening"])

    @override
    def c_template(self) -> CTemplate:
        source = Path(__file__).with_name("nuclear_repulsion.c.jinja").read_text()
        return CTemplate(source, {"sizes": self.sizes, "rates": self.rates})


class Wall(Term):
    """A repulsive core: height · (start / r - 1)³, for each pair that is closer than its start.

    A network levels off, or dives, where it has seen no data. This is zero wherever it has, joins
    on with two continuous derivatives, and outgrows any dive.
    """

    kind = "wall"

    def __init__(self, numbers: tuple[int, ...], starts_bohr: Floats, height_ev: float) -> None:
        self._numbers = numbers
        self.starts_bohr = starts_bohr  # (pairs,)
        self.height_ev = height_ev

    @classmethod
    def around(cls, domain: Domain, share: float) -> Self:
        """The wall that starts at this share of the shortest training distances."""
        height_ev = WALL_STIFFNESS * float(np.ptp(domain.energies_ev))
        return cls(domain.numbers, share * domain.pair_range()[0], height_ev)

    def inner(self) -> Self:
        """A much stiffer wall that starts further in, for a model that can dive past this one."""
        starts_bohr = INNER_WALL_START * self.starts_bohr
        return type(self)(self.numbers, starts_bohr, INNER_WALL_STIFFNESS * self.height_ev)

    @property
    @override
    def numbers(self) -> tuple[int, ...]:
        return self._numbers

    @override
    def evaluate(self, frames: Pairs, wanted: Collection[str]) -> Outputs:
        r = frames.distances
        if not np.count_nonzero(r < self.starts_bohr):  # as in nearly every step of dynamics
            outputs = {"energy": np.zeros(len(r))}
            if "forces" in wanted:
                outputs["forces"] = np.zeros(frames.positions.shape)
            return outputs
        depth = np.maximum(self.starts_bohr / r - 1, 0)
        steep = self.height_ev * depth * depth
        outputs = {"energy": (steep * depth).sum(1)}
        if "forces" in wanted:
            outputs["forces"] = frames.forces(-3 * steep * self.starts_bohr / r**2)
        return outputs

    @override
    def stored(self) -> tuple[Record, Arrays]:
        return {"starts_bohr": self.starts_bohr.tolist(), "height_ev": self.height_ev}, {}

    @classmethod
    @override
    def restored(cls, numbers: tuple[int, ...], record: Record, arrays: Arrays) -> Self:
        starts = np.array(record["starts_bohr"], float).reshape(pair_atoms(len(numbers)).shape[1])
        return cls(numbers, starts, float(record["height_ev"]))

    @override
    def c_template(self) -> CTemplate:
        source = Path(__file__).with_name("wall.c.jinja").read_text()
        return CTemplate(source, {"starts": self.starts_bohr, "height": self.height_ev})
