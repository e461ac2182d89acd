"""What a potential is, and how potentials add. Lengths are in bohr, and energies in eV."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Outputs, Pairs, Prediction, evaluate_in_parts
from pesweep.errors import PesweepError
from pesweep.models.interface import CTemplate

Record = dict[str, Any]  # what JSON can hold
Arrays = dict[str, Any]


class Potential(ABC):
    """The energy of one molecule as a function of its positions. Potentials add with `+`.

    Every output is additive over the terms of a sum:

    - "energy": (frames,), in eV. It is always given.
    - "forces": (frames, atoms, 3), in eV/bohr.
    - "variance": (frames,), in eV², among the members of an ensemble. Other terms have none.
    """

    @property
    @abstractmethod
    def numbers(self) -> tuple[int, ...]:
        """The atomic numbers, in the order in which it takes positions."""

    @property
    @abstractmethod
    def terms(self) -> tuple["Term", ...]:
        """The potentials that it is the sum of."""

    @abstractmethod
    def evaluate(self, frames: Pairs, wanted: Collection[str]) -> Outputs:
        """The energy of frames that are known to be sound, and those `wanted` outputs it has."""

    def outputs(self, positions: Floats, wanted: Collection[str]) -> Outputs:
        """As `evaluate`, for any number of positions (frames, atoms, 3), which are checked."""
        return evaluate_in_parts(
            partial(self.evaluate, wanted=wanted), len(self.numbers), positions
        )

    def predict(self, positions: Floats, forces: bool) -> Prediction:
        """The energies of positions (frames, atoms, 3), and their forces if asked for."""
        outputs = self.outputs(positions, ["forces"] if forces else [])
        return outputs["energy"], outputs.get("forces")

    def __add__(self, other: "Potential") -> "Potential":
        return Sum((*self.terms, *other.terms))


def uncertainty_in(outputs: Outputs) -> Floats:
    """The ensemble's standard deviation in eV, (frames,). It is NaN without a "variance"."""
    if "variance" not in outputs:
        return np.full(len(outputs["energy"]), np.nan)
    return np.sqrt(outputs["variance"])


class Term(Potential):
    """A potential that is not a sum. It knows how to store itself, and how to write itself in C."""

    kind: ClassVar[str]  # its name in a model file

    @property
    @override
    def terms(self) -> tuple["Term", ...]:
        return (self,)

    @abstractmethod
    def stored(self) -> tuple[Record, Arrays]:
        """What a model file must hold of it."""

    @classmethod
    @abstractmethod
    def restored(cls, numbers: tuple[int, ...], record: Record, arrays: Arrays) -> Self:
        """The term for these atoms, from what `stored` gave."""

    @abstractmethod
    def c_template(self) -> CTemplate:
        """C that defines `static double term_energy(const Frame *frame, Slopes *slopes)`.

        It returns the energy and adds its derivatives to `slopes`: see `pes.c.jinja`.
        """


@dataclass(frozen=True)
class Sum(Potential):
    """The sum of one or more terms, all of the same atoms."""

    addends: tuple[Term, ...]

    def __post_init__(self) -> None:
        if any(term.numbers != self.numbers for term in self.addends):
            raise PesweepError("only potentials of the same atoms, in one order, can be added")

    @property
    @override
    def numbers(self) -> tuple[int, ...]:
        return self.addends[0].numbers

    @property
    @override
    def terms(self) -> tuple[Term, ...]:
        return self.addends

    @override
    def evaluate(self, frames: Pairs, wanted: Collection[str]) -> Outputs:
        total: Outputs = {}
        for term in self.addends:
            for name, values in term.evaluate(frames, wanted).items():
                total[name] = total[name] + values if name in total else values
        return total
