"""Make an ASE calculator from its name, and label one frame with it."""

import inspect
import re
from pkgutil import resolve_name
from typing import Annotated, Any

import numpy as np
from ase import Atoms
from pydantic import AfterValidator, JsonValue

from pesweep.data.dataset import ElectronicState, Floats
from pesweep.errors import PesweepError
from pesweep.settings import Strict
from pesweep.units import ANGSTROM_PER_BOHR

MULTIPLICITY_KEYS = "multiplicity", "mult"
# These take `charge` and `mult` among any keywords. ORCA's ignores the atoms' own.
TAKE_MULT = "ase.calculators.orca", "ase.calculators.gaussian"


class FailedCalculationError(Exception):
    """One frame could not be labelled. Others may still be."""


def _importable(name: str) -> str:
    if not re.fullmatch(r"\w+([.:]\w+)+", name):
        raise ValueError("should be a module and a name in it, such as ase.calculators.emt:EMT")
    return name


class Calculation(Strict):
    """The `calculator` as module:name, its `arguments`, and whether it gives `forces`."""

    calculator: Annotated[str, AfterValidator(_importable)]
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)
    forces: bool = True

    def stated(self) -> ElectronicState:
        """The charge and multiplicity among the arguments, under ASE's usual names."""
        whole = {key: int(x) for key, x in self.arguments.items() if isinstance(x, int)}
        return ElectronicState(whole.get("charge"), whole.get("multiplicity", whole.get("mult")))


class Labeller:
    """A calculator at work on one molecule.

    The charge and spin go to it as arguments, if it is known to take them. The atoms carry them
    too, in both of ASE's ways: as initial charges and magnetic moments, and in `info`.
    """

    def __init__(
        self, calculation: Calculation, numbers: tuple[int, ...], state: ElectronicState
    ) -> None:
        self.calculation = calculation
        self.numbers = numbers
        self.state = state
        try:
            factory = resolve_name(calculation.calculator)
            self.calculator = factory(**_state_arguments(factory, state) | calculation.arguments)
        except Exception as error:
            advice = ""
            if isinstance(error, ImportError):
                advice = " If it needs a package, install it, or name an `environment` that has it."
            raise PesweepError(
                f"Cannot make the calculator {calculation.calculator}: {error}.{advice}"
            ) from error

    def _atoms(self, positions: Floats) -> Atoms:
        atoms = Atoms(self.numbers, positions * ANGSTROM_PER_BOHR)
        on_first_atom = np.eye(len(atoms))[0]
        if self.state.charge is not None:
            atoms.set_initial_charges(self.state.charge * on_first_atom)
            atoms.info["charge"] = self.state.charge
        if self.state.multiplicity is not None:
            atoms.set_initial_magnetic_moments((self.state.multiplicity - 1) * on_first_atom)
            atoms.info["spin"] = self.state.multiplicity
        atoms.calc = self.calculator
        return atoms

    def __call__(self, positions: Floats) -> tuple[float, Floats | None]:
        """The energy in eV and any forces in eV/bohr, at `positions`, (atoms, 3) in bohr.

        Raises:
            FailedCalculationError: If the calculator raises anything, or gives NaN.
            PesweepError: If it lacks forces or energies altogether.
        """
        atoms = self._atoms(positions)
        try:
            forces = atoms.get_forces() * ANGSTROM_PER_BOHR if self.calculation.forces else None
            energy = float(atoms.get_potential_energy())
        except NotImplementedError as error:
            raise PesweepError(
                f"{self.calculation.calculator} cannot label these points: {error!r}. If it lacks "
                "only forces, give --no-forces, or in a config `forces: false`."
            ) from error
        except (Exception, SystemExit) as error:
            raise FailedCalculationError(f"{type(error).__name__}: {error}") from error
        if not np.isfinite(energy) or (forces is not None and not np.isfinite(forces).all()):
            raise FailedCalculationError("it gave a value that is not a finite number")
        return energy, forces


def _state_arguments(factory: Any, state: ElectronicState) -> dict[str, int]:
    """The stated charge and multiplicity, under those names that the calculator takes."""
    if state == ElectronicState():
        return {}
    taken = {*inspect.signature(factory).parameters, *getattr(factory, "default_parameters", ())}
    if getattr(factory, "__module__", "") in TAKE_MULT:
        taken |= {"charge", "mult"}
    values = {"charge": state.charge} | dict.fromkeys(MULTIPLICITY_KEYS, state.multiplicity)
    return {key: value for key, value in values.items() if key in taken and value is not None}
