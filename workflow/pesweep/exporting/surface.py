"""A stored fit as users call it: in eV and Å, with the atoms in any order."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pesweep.data.dataset import Floats
from pesweep.data.elements import formula
from pesweep.data.pairs import Pairs, in_parts
from pesweep.data.symmetry import matching_order
from pesweep.errors import PesweepError
from pesweep.potentials.fitted import FittedPotential
from pesweep.units import ANGSTROM_PER_BOHR

if TYPE_CHECKING:
    from pesweep.exporting.calculator import SurfaceCalculator


class Predicted(NamedTuple):
    energies: Floats  # eV, on the zero of the data that were fitted
    forces: Floats  # eV/Å


@dataclass(frozen=True)
class Surface:
    """`numbers` are atomic numbers, for all frames or for each.

    `positions` are in Å, with the shape (frames, atoms, 3), or (atoms, 3) for a lone frame.
    """

    potential: FittedPotential

    @property
    def numbers(self) -> tuple[int, ...]:
        """The atoms, in the order of the data that were fitted."""
        return self.potential.numbers

    def predict(self, numbers: ArrayLike, positions: ArrayLike) -> Predicted:
        frames, order, picked = self._in_fitted_order(numbers, positions)
        energies, fitted_forces = self.potential.predict(frames, True)
        assert fitted_forces is not None
        forces = np.empty_like(fitted_forces)
        np.put_along_axis(forces, order, fitted_forces / ANGSTROM_PER_BOHR, 1)
        return Predicted(energies[picked], forces[picked])

    def uncertainty(self, numbers: ArrayLike, positions: ArrayLike) -> Floats:
        """The standard deviation in eV of the averaged fits' energies. A single fit gives NaN."""
        frames, _, picked = self._in_fitted_order(numbers, positions)
        return self.potential.uncertainty(frames)[picked]

    def in_range(self, numbers: ArrayLike, positions: ArrayLike) -> NDArray[np.bool_]:
        """Whether each frame's distances and energy are within those of the training data."""
        frames, _, picked = self._in_fitted_order(numbers, positions)
        energies, inside = self.potential.predict(frames, False)[0], np.empty(len(frames), bool)
        for part in in_parts(len(frames)):
            inside[part] = self.potential.domain.holds(
                Pairs(frames[part]).distances, energies[part]
            )
        return inside[picked]

    def calculator(self) -> SurfaceCalculator:
        from pesweep.exporting.calculator import SurfaceCalculator  # it imports ASE

        return SurfaceCalculator(self)

    def order_of(self, numbers: ArrayLike) -> NDArray[np.intp]:
        """Which of these atoms goes in each of the fit's places."""
        given = np.atleast_2d(numbers)
        if given.dtype.kind not in "iuf" or given.ndim > 2 or not np.isin(given, range(119)).all():
            raise PesweepError("numbers should be atomic numbers, such as [8, 1, 1]")
        same_size = given.shape[1] == len(self.numbers)
        wrong = (np.sort(given) != sorted(self.numbers)).any(1) if same_size else [True]
        for frame in np.flatnonzero(wrong)[:1]:
            raise PesweepError(
                f"the model is of {formula(self.numbers)}, but frame {frame} is "
                f"{formula(given[frame].astype(int))}"
            )
        return matching_order(given, self.numbers)

    def _in_fitted_order(self, numbers: ArrayLike, positions: ArrayLike) -> tuple[Floats, Any, Any]:
        """The frames in bohr, the order that they were put in, and which of them to return."""
        order, frames = self.order_of(numbers)[..., None], np.asarray(positions, float)
        picked = 0 if frames.ndim == 2 else slice(None)
        frames = frames[None] if frames.ndim == 2 else frames
        if frames.shape[1:] != (len(self.numbers), 3) or len(order) not in (1, len(frames)):
            raise PesweepError(
                f"positions should have the shape (frames, {len(self.numbers)}, 3), and numbers "
                f"one row or one for each frame; they have {frames.shape} and {np.shape(numbers)}"
            )
        return np.take_along_axis(frames, order, 1) / ANGSTROM_PER_BOHR, order, picked


def load(model: str | PathLike[str]) -> Surface:
    """Open a model that `fit` or a campaign has saved. Nothing in the file is run."""
    return Surface(FittedPotential.load(Path(model)))
