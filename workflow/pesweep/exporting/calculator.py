"""A fitted surface as an ASE calculator."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator, PropertyNotImplementedError

from pesweep.data.pairs import Pairs
from pesweep.errors import PesweepError
from pesweep.units import ANGSTROM_PER_BOHR

if TYPE_CHECKING:
    from pesweep.exporting.surface import Surface


class OutsideRangeWarning(UserWarning):
    """A geometry lies where the fit had no data."""


class SurfaceCalculator(Calculator):
    """Beside the energy and forces, `results` has `uncertainty` in eV, and `in_range`."""

    name = "pesweep"
    implemented_properties = ["energy", "free_energy", "forces", "uncertainty", "in_range"]  # noqa: RUF012

    def __init__(self, surface: Surface) -> None:
        super().__init__()
        self.surface, self._warned = surface, False
        self._orders: dict[bytes, Any] = {}

    def get_uncertainty(self, atoms: Atoms | None = None) -> float:
        """The standard deviation of the averaged fits' energies. A single fit gives NaN."""
        return self.get_property("uncertainty", atoms)

    def is_in_range(self, atoms: Atoms | None = None) -> bool:
        return self.get_property("in_range", atoms)

    # ASE's own comparison and copy of the atoms take longer than the network does.
    def check_state(self, atoms: Atoms, tol: float = 0) -> list[str]:
        names = ["numbers", "positions", "pbc"]
        if self.atoms is None:
            return names
        return [n for n in names if getattr(atoms, n).tobytes() != getattr(self.atoms, n).tobytes()]

    def get_property(self, name: str, atoms: Any = None, allow_calculation: bool = True) -> Any:
        if name not in self.implemented_properties:
            raise PropertyNotImplementedError(f"{name} property not implemented")
        atoms = self.atoms if atoms is None else atoms
        if self.check_state(atoms) or name not in self.results:
            if not allow_calculation:
                return None
            self.calculate(atoms)
        return self.results[name].copy() if name == "forces" else self.results[name]

    def calculate(self, atoms: Any = None, *_: Any, **__: Any) -> None:
        atoms, self.results = self.atoms if atoms is None else atoms, {}
        if atoms.pbc.any():
            raise PesweepError("this surface is of an isolated molecule; set atoms.pbc = False")
        if (key := atoms.numbers.tobytes()) not in self._orders:
            self._orders[key] = self.surface.order_of(atoms.numbers)[0]
        order, potential = self._orders[key], self.surface.potential
        pairs = Pairs(atoms.positions[None, order] / ANGSTROM_PER_BOHR)
        if not 0 < pairs.distances.min() < np.inf:
            raise PesweepError("positions should be finite, with no two atoms in one place")
        each, slopes = potential.by_member(pairs.distances, True)
        assert slopes is not None
        energies, forces = each[:, 0].tolist(), np.empty((len(order), 3))
        energy = sum(energies) / len(energies)
        forces[order] = pairs.forces(slopes)[0] / ANGSTROM_PER_BOHR
        variance = sum((x - energy) ** 2 for x in energies) / (len(energies) - 1 or np.nan)
        inside = bool(potential.domain.holds(pairs.distances, energy)[0])
        if self.atoms is None or self.atoms.numbers.tobytes() != key or self.atoms.pbc.any():
            self.atoms = atoms.copy()
        self.atoms.positions[:] = atoms.positions
        self.results = {"energy": energy, "free_energy": energy, "forces": forces}
        self.results |= {"uncertainty": variance**0.5, "in_range": inside}
        if not inside and not self._warned:
            self._warned = True
            message = "Outside the training range. From now on, only is_in_range() will say so."
            warnings.warn(message, OutsideRangeWarning, stacklevel=2)
