"""How to read a user's data file. The command line, Python and the config share these."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from pesweep.errors import PesweepError
from pesweep.settings import (
    Count,
    Index,
    Nullable,
    Numeric,
    Positive,
    Strict,
    Text,
    Values,
    plain_errors,
)
from pesweep.units import ENERGY_UNITS, LENGTH_UNITS, energy_unit, force_unit, length_unit

MAX_ATOMS = 30
Check = Literal["lengths", "energies", "forces", "outliers", "level", "zeros"]


def option(name: str) -> str:
    """A field of `Reading` as a message names it: for the command line, and for Python."""
    if "_" in name:
        return f"--{name.replace('_', '-')} ({name} in Python or a config)"
    return f"--{name}"


def atomic_numbers(atoms: str) -> tuple[int, ...]:
    """The atomic numbers of chemical symbols in order, such as "OHH" or "OH2"."""
    from ase.symbols import symbols2numbers  # slow to import, and the built-in systems do without

    return tuple(symbols2numbers(atoms.replace(" ", "")))


def _joined(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = "".join(map(str, value))
    return re.sub(r"[\s,]", "", value) if isinstance(value, str) else value


def _molecule(atoms: str) -> str:
    try:
        numbers = () if re.search(r"\d{3}", atoms) else atomic_numbers(atoms)
    except (ValueError, KeyError):
        numbers = ()
    if not 2 <= len(numbers) <= MAX_ATOMS or 0 in numbers:
        raise ValueError(f"should be 2 to {MAX_ATOMS} chemical symbols in order, such as OHH")
    return atoms


def _unit(named: Callable[[str], str | None], expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if (name := named(text)) is None:
            raise ValueError(f"should be {expected}")
        return name

    return AfterValidator(check)


Atoms = Annotated[str, BeforeValidator(_joined), AfterValidator(_molecule)]
EnergyUnit = Annotated[str, _unit(energy_unit, f"one of {', '.join(ENERGY_UNITS)}")]
LengthUnit = Annotated[str, _unit(length_unit, f"one of {', '.join(LENGTH_UNITS)}")]
ForceUnit = Annotated[
    str, _unit(force_unit, "an energy unit over a length unit, such as hartree/bohr")
]


class Reading(Strict):
    """What the user says about a file. None leaves a choice to the file, which must then make it.

    Attributes:
        energy_unit: The unit of the energies.
        length_unit: The unit of the positions or distances.
        force_unit: The unit of the forces, if it is not the energy's over the length's.
        energy_key: The name of the energies.
        forces_key: The name of the forces.
        forces: True insists on forces, and False ignores them.
        gradients: The force columns hold gradients.
        atoms: Chemical symbols, in the order that the dataset is to have.
        charge: The total charge, in e.
        multiplicity: The spin multiplicity, 2S + 1.
        group_by: A key whose frames stay in one part of a partition.
        ceiling_ev: Frames more than this above the lowest energy are left out.
        drop: Frames to leave out, counted from 0 through all the files.
        despite: Checks to overrule.
    """

    energy_unit: Annotated[EnergyUnit | None, Nullable] = None
    length_unit: Annotated[LengthUnit | None, Nullable] = None
    force_unit: Annotated[ForceUnit | None, Nullable] = None
    energy_key: Text = None
    forces_key: Text = None
    forces: Annotated[bool | None, Nullable] = None
    gradients: bool = False
    atoms: Annotated[Atoms | None, Nullable] = None
    charge: Annotated[Annotated[int, Numeric] | None, Nullable] = None
    multiplicity: Annotated[Count | None, Nullable] = None
    group_by: Text = None
    ceiling_ev: Annotated[Positive | None, Nullable] = None
    drop: Values[Index] = ()
    despite: Values[Check] = ()


def reading_from(options: dict[str, Any]) -> Reading:
    """A `Reading` from keyword arguments, or a `PesweepError` that names each bad one."""
    if unknown := [name for name in options if name not in Reading.model_fields]:
        raise PesweepError(f"{unknown[0]} is not an option; see `pesweep fit --help`")
    with plain_errors("these options"):
        return Reading(**options)
