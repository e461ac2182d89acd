"""A fitted surface as an ASE calculator."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator, PropertyNotImplementedError
from typing_extensions import override

from pesweep.data.pairs import Pairs
from pesweep.errors import PesweepError
from pesweep.potentials.potential import uncertainty_in
from pesweep.units import ANGSTROM_PER_BOHR

if TYPE_CHECKING:
    from pesweep.exporting.surface import Surface

WANTED = "forces", "variance"


class OutsideRangeWarning(UserWarning):
    """A geometry lies where the fit had no data."""


class SurfaceCalculator(Calculator):
    """Energies in eV and forces in eV/Å. `results` holds only properties that ASE knows."""

    name = "pesweep"
    implemented_properties = ["energy", "free_energy", "forces"]  # noqa: RUF012

    def __init__(self, surface: Surface) -> None:
        super().__init__()
        self.surface = surface
        self._orders: dict[bytes, Any] = {}
        self._uncertainty = np.nan
        self._in_range = True
        self._warned = False

    def get_uncertainty(self, atoms: Atoms | None = None) -> float:
        """The standard deviation of the ensemble's energies, in eV. A single model gives NaN."""
        self.get_property("energy", atoms)
        return self._uncertainty

    def is_in_range(self, atoms: Atoms | None = None) -> bool:
        """Whether the distances and the energy are within those of the training data."""
        self.get_property("energy", atoms)
        return self._in_range

    # ASE's own comparison and copy of the atoms take longer than the network does.
    @override
    def check_state(self, atoms: Atoms, tol: float = 0) -> list[str]:
        names = ["numbers", "positions", "pbc"]
        if self.atoms is None:
            return names
        return [n for n in names if getattr(atoms, n).tobytes() != getattr(self.atoms, n).tobytes()]

    @override
    def get_property(self, name: str, atoms: Any = None, allow_calculation: bool = True) -> Any:
        if name not in self.implemented_properties:
            raise PropertyNotImplementedError(f"{name} property not implemented")
        if name not in self.results or (atoms is not None and self.check_state(atoms)):
            if not allow_calculation:
                return None
            self.calculate(atoms)
        if name == "forces":
            return self.results[name].copy()
        return self.results[name]

    @override
    def calculate(self, atoms: Any = None, properties: Any = (), system_changes: Any = ()) -> None:
        self.results = {}
        if atoms is None:
            atoms = self.atoms
        if atoms is None:
            raise PesweepError("this calculator has not been given any atoms")
        if atoms.pbc.any():
            raise PesweepError("this surface is of an isolated molecule; set atoms.pbc = False")
        key = atoms.numbers.tobytes()
        if key not in self._orders:
            self._orders[key] = self.surface.order_of(atoms.numbers)[0]
        order = self._orders[key]
        frame = Pairs(atoms.positions[None, order] / ANGSTROM_PER_BOHR)
        if not 0 < frame.distances.min() < np.inf:
            raise PesweepError("positions should be finite, with no two atoms in one place")

        potential = self.surface.potential
        outputs = potential.evaluate(frame, WANTED)
        energy = outputs["energy"].item()
        forces = np.empty((len(order), 3))
        forces[order] = outputs["forces"][0] / ANGSTROM_PER_BOHR
        self._uncertainty = uncertainty_in(outputs).item()
        self._in_range = bool(potential.domain.holds(frame.distances, energy)[0])

        if self.atoms is None or self.atoms.numbers.tobytes() != key or self.atoms.pbc.any():
            self.atoms = atoms.copy()
        self.atoms.positions[:] = atoms.positions
        self.results = {"energy": energy, "free_energy": energy, "forces": forces}
        if not self._in_range and not self._warned:
            self._warned = True
            message = "Outside the training range. From now on, only is_in_range() will say so."
            warnings.warn(message, OutsideRangeWarning, stacklevel=2)
