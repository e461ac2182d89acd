"""A model file as users call it: in eV and Å, with the atoms in any order."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pesweep.data.dataset import Bools, Floats
from pesweep.data.elements import formula
from pesweep.data.pairs import Outputs, Pairs, evaluate_in_parts
from pesweep.data.symmetry import matching_order
from pesweep.errors import PesweepError
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.potential import uncertainty_in
from pesweep.units import ANGSTROM_PER_BOHR

if TYPE_CHECKING:
    from pesweep.exporting.calculator import SurfaceCalculator


ELEMENTS = 119


class Predicted(NamedTuple):
    """What `Surface.predict` gives."""

    energies: Floats  # (frames,) in eV, on the zero of the data that were fitted
    forces: Floats  # (frames, atoms, 3) in eV/Å


@dataclass(frozen=True)
class Surface:
    """A fitted potential, for frames as users have them.

    In every method, `numbers` are atomic numbers: (atoms,) for all frames, or (frames, atoms).
    `positions` are in Å: (frames, atoms, 3), or (atoms, 3) for a lone frame, whose results then
    have no axis of frames either.
    """

    potential: FittedPotential

    @property
    def numbers(self) -> tuple[int, ...]:
        """The atoms, in the order of the data that were fitted."""
        return self.potential.numbers

    @property
    def charge(self) -> int | None:
        """The total charge in e, or None if the data did not state it."""
        return self.potential.state.charge

    @property
    def multiplicity(self) -> int | None:
        """The spin multiplicity 2S + 1, or None if the data did not state it."""
        return self.potential.state.multiplicity

    def predict(self, numbers: ArrayLike, positions: ArrayLike) -> Predicted:
        """The energies in eV, and the forces in eV/Å."""
        outputs = self.outputs(numbers, positions, ["forces"])
        return Predicted(outputs["energy"], outputs["forces"])

    def uncertainty(self, numbers: ArrayLike, positions: ArrayLike) -> Floats:
        """The standard deviation of the ensemble's energies, in eV. A single model gives NaN."""
        return self.outputs(numbers, positions, ["uncertainty"])["uncertainty"]

    def in_range(self, numbers: ArrayLike, positions: ArrayLike) -> Bools:
        """Whether each frame's distances and energy are within those of the training data."""
        return self.outputs(numbers, positions, ["in_range"])["in_range"]

    def outputs(
        self, numbers: ArrayLike, positions: ArrayLike, wanted: list[str]
    ) -> dict[str, NDArray[Any]]:
        """The "energy", and any `wanted` of "forces", "uncertainty" and "in_range", in one pass."""
        order = self.order_of(numbers)[..., None]
        given = np.asarray(positions, float)
        frames = given[None] if given.ndim == 2 else given
        atoms = len(self.numbers)
        if frames.shape[1:] != (atoms, 3) or len(order) not in (1, len(frames)):
            raise PesweepError(
                f"positions should have the shape (frames, {atoms}, 3), and numbers one row or one "
                f"for each frame; they have {frames.shape} and {np.shape(numbers)}"
            )
        in_fitted_order = np.take_along_axis(frames, order, 1) / ANGSTROM_PER_BOHR
        outputs = evaluate_in_parts(
            lambda part: self._evaluate(part, wanted), atoms, in_fitted_order
        )
        if "forces" in outputs:
            forces = np.empty_like(in_fitted_order)
            np.put_along_axis(forces, order, outputs["forces"] / ANGSTROM_PER_BOHR, 1)
            outputs["forces"] = forces
        if given.ndim == 2:
            return {name: values[0] for name, values in outputs.items()}
        return outputs

    def _evaluate(self, frames: Pairs, wanted: list[str]) -> Outputs:
        needed = ["variance" if name == "uncertainty" else name for name in wanted]
        outputs: dict[str, Any] = self.potential.evaluate(frames, needed)
        if "uncertainty" in wanted:
            outputs["uncertainty"] = uncertainty_in(outputs)
            outputs.pop("variance", None)
        if "in_range" in wanted:
            outputs["in_range"] = self.potential.domain.holds(frames.distances, outputs["energy"])
        return outputs

    def calculator(self) -> SurfaceCalculator:
        """A new ASE calculator of this surface."""
        from pesweep.exporting.calculator import SurfaceCalculator  # it is slow to import

        return SurfaceCalculator(self)

    def order_of(self, numbers: ArrayLike) -> NDArray[np.intp]:
        """Which of these atoms goes in each of the model's places: (1 or frames, atoms)."""
        given = np.atleast_2d(numbers)
        are_whole = given.dtype.kind in "iuf" and given.ndim == 2 and (given % 1 == 0).all()
        if not are_whole or ((given < 0) | (given >= ELEMENTS)).any():
            raise PesweepError("numbers should be atomic numbers, such as [8, 1, 1]")
        differs = np.ones(len(given), bool)
        if given.shape[1] == len(self.numbers):
            differs = (np.sort(given) != sorted(self.numbers)).any(1)
        if differs.any():
            frame = differs.argmax()
            raise PesweepError(
                f"the model is of {formula(self.numbers)}, but frame {frame} is "
                f"{formula(given[frame].astype(int))}"
            )
        return matching_order(given, self.numbers)


def load(model: str | PathLike[str]) -> Surface:
    """Open a model file that `fit` or a campaign has saved. Nothing in the file is run."""
    return Surface(FittedPotential.load(Path(model)))
