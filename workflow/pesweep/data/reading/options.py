"""How to read a user's data file. The command line, Python and the config share these."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from pesweep.errors import PesweepError
from pesweep.settings import Index, Nullable, Positive, Strict, Text, Values, plain_errors
from pesweep.units import ENERGY_UNITS, LENGTH_UNITS, force_unit, unit_named

MAX_ATOMS = 30


def atomic_numbers(atoms: str) -> tuple[int, ...]:
    from ase.symbols import symbols2numbers  # slow to import, and the built-in systems do without

    return tuple(symbols2numbers(atoms.replace(" ", "")))


def _joined(value: Any) -> Any:
    value = "".join(map(str, value)) if isinstance(value, list | tuple) else value
    return re.sub(r"[\s,]", "", value) if isinstance(value, str) else value


def _molecule(atoms: str) -> str:
    try:
        numbers = () if re.search(r"\d{3}", atoms) else atomic_numbers(atoms)
    except (ValueError, KeyError):
        numbers = ()
    if not 2 <= len(numbers) <= MAX_ATOMS or 0 in numbers:
        raise ValueError(f"should be 2 to {MAX_ATOMS} chemical symbols in order, such as OHH")
    return atoms


def _known(units: dict[str, float]) -> AfterValidator:
    def check(text: str) -> str:
        if (name := unit_named(text, units)) is None:
            raise ValueError(f"should be one of {', '.join(units)}")
        return name

    return AfterValidator(check)


def _force_unit(text: str) -> str:
    if (name := force_unit(text)) is None:
        raise ValueError("should be an energy unit over a length unit, such as hartree/bohr")
    return name


Atoms = Annotated[str, BeforeValidator(_joined), AfterValidator(_molecule)]


class Reading(Strict):
    """None leaves a choice to the file, which must then make it."""

    energy_unit: Annotated[Annotated[str, _known(ENERGY_UNITS)] | None, Nullable] = None
    length_unit: Annotated[Annotated[str, _known(LENGTH_UNITS)] | None, Nullable] = None
    force_unit: Annotated[Annotated[str, AfterValidator(_force_unit)] | None, Nullable] = None
    energy_key: Text = None
    forces_key: Text = None
    forces: Annotated[bool | None, Nullable] = None
    gradients: bool = False
    atoms: Annotated[Atoms | None, Nullable] = None
    group_by: Text = None
    ceiling_ev: Annotated[Positive | None, Nullable] = None  # above the lowest energy
    drop: Values[Index] = ()
    despite: Values[Literal["lengths", "energies", "forces"]] = ()


def reading_from(options: dict[str, Any]) -> Reading:
    if unknown := [name for name in options if name not in Reading.model_fields]:
        raise PesweepError(f"{unknown[0]} is not an option; see `pesweep fit --help`")
    with plain_errors("these options"):
        return Reading(**options)
