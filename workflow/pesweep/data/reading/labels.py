"""Choose a file's energies and forces among its keys."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.reading import keys
from pesweep.data.reading.frames import Frames, first_true
from pesweep.data.reading.options import Reading, option
from pesweep.data.reading.stated_units import unit_in_name
from pesweep.data.reading.values import quantity
from pesweep.units import energy_unit

MAX_DROPS_ADVISED = 20
WITHOUT_FORCES = "--no-forces (forces: false) fits energies alone."


class Quantities(NamedTuple):
    """A key's numbers (rows,), with NaN for what is not one, and the unit after each, or None."""

    values: Floats
    units: Sequence[str | None]


def quantities(column: Sequence[Any]) -> Quantities:
    """The numbers and units of a column of `Frames.scalars`."""
    if not {bool, np.bool_} & set(map(type, column)):
        try:
            return Quantities(np.array(column, float), ())
        except (ValueError, TypeError):
            pass  # some have a unit, are spelt as Fortran does, or are no numbers
    values, units = zip(*map(quantity, column), strict=True)
    return Quantities(np.array(values), units)


def choose_energy_key(frames: Frames, wanted: str | None, problems: list[str]) -> str | None:
    """The key of the energies: `wanted`, or the only likely one. Doubts go to `problems`."""
    if wanted:
        return required_key(wanted, frames.scalars, "energy_key", problems)
    candidates = list(filter(keys.is_energy, frames.scalars))
    if frames.format == "plain XYZ":
        candidates = _likeliest_in_comment(frames, candidates)
    if not candidates:
        problem = f"{frames.place(0)} has no energy, and nor has any other."
        if frames.scalars:
            problem += f" If it is one of {list(frames.scalars)}, give {option('energy_key')}."
        problems.append(problem)
        return None
    return _the_only(candidates, lambda x: quantities(frames.scalars[x]).values, "energy", problems)


def choose_forces_key(frames: Frames, reading: Reading, problems: list[str]) -> str | None:
    """The key of the forces, or None for a fit without. Doubts go to `problems`."""
    if reading.forces is False:
        return None
    if reading.forces_key:
        return required_key(reading.forces_key, frames.vectors, "forces_key", problems)
    if candidates := list(filter(keys.is_force, frames.vectors)):
        return _the_only(candidates, frames.vectors.__getitem__, "forces", problems)
    if reading.forces or reading.gradients or reading.force_unit:
        problems.append(
            f"forces are asked for, but {frames.place(0)} has none, and nor has any other. If "
            f"they are one of {list(frames.vectors)}, name it with {option('forces_key')}."
        )
    return None


def required_key(
    wanted: str, available: Mapping[str, Any], setting: str, problems: list[str]
) -> str | None:
    """The key that the option `setting` names. If there is none, that goes to `problems`."""
    key = keys.named(wanted, available)
    if key is None:
        problems.append(
            f"frame 0 has no '{wanted}', which {option(setting)} names, and nor has any other. "
            f"The keys of that shape are: {', '.join(available) or 'none'}"
        )
    return key


def _likeliest_in_comment(frames: Frames, candidates: list[str]) -> list[str]:
    """A number that is called an energy, else one in a unit of energy, else a bare one."""
    bare = list(filter(keys.UNNAMED_NUMBER.fullmatch, candidates))
    if named := [key for key in candidates if key not in bare]:
        return [key for key in named if not _counts_frames(frames.scalars[key])]

    with_unit, without_unit = [], []
    for key, column in frames.scalars.items():
        value, unit = quantity(column[0])
        if np.isnan(value) or keys.is_statement(key) or _counts_frames(column):
            continue
        if "dipole" in key.lower():  # whose atomic unit would pass for a hartree
            continue
        if energy_unit(unit or "") or unit_in_name(key):
            with_unit.append(key)
        elif unit is None:
            without_unit.append(key)
    if bare_with_unit := [key for key in with_unit if key in bare]:
        return bare_with_unit
    if not with_unit:
        return [key for key in without_unit if key in bare]
    # A named number may as well be a gap, so any other that is not whole is a rival.
    rivals = [key for key in without_unit if (quantities(frames.scalars[key]).values % 1).any()]
    return rivals + with_unit


def _counts_frames(column: Sequence[Any]) -> bool:
    """Whether a column goes up in equal steps, as a time or a frame's number does."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(quantities(column).values)
        if len(steps) < 4 or not (typical := np.median(steps)) > 0:
            return False
        return bool(np.mean(abs(steps - typical) < 1e-6 * typical) > 0.75)


def _the_only(
    candidates: list[str], values: Callable[[str], Floats], matter: str, problems: list[str]
) -> str:
    """Several candidates are one, if they hold the same values."""
    # ASE writes a free energy beside the energy, and revised MD17 the labels that it replaced.
    usual = [key for key in candidates if key != "free_energy" and not key.startswith("old_")]
    first, *others = usual or candidates
    if not all(np.array_equal(values(first), values(key), equal_nan=True) for key in others):
        problems.append(
            f"{' and '.join([first, *others])} could each be the {matter}, and they differ. "
            f"Choose one with {option(f'{matter}_key')}."
        )
    return first


def check_energies(
    frames: Frames, key: str, energies: Floats, offset: int, problems: list[str]
) -> None:
    """Add to `problems` if an energy is not finite. `--drop` calls the file's frame 0 `offset`."""
    if (row := first_true(~np.isfinite(energies))) is None:
        return
    found = frames.scalars[key][row]
    if found is None or found == "":
        cause = f"is missing. {_how_to_drop(frames, energies, offset)}"
    elif "," in str(found):
        cause = (
            f"is '{found}', not a plain number: its comma could be a separator of thousands or of "
            "decimals. Write the numbers without one."
        )
    else:
        cause = f"is '{found}', not a finite number. {_how_to_drop(frames, energies, offset)}"
    problems.append(f"{frames.place(row)}: {key} {cause}")


def check_forces(frames: Frames, key: str, offset: int, problems: list[str]) -> None:
    """Add to `problems` if a force is not finite. `--drop` calls the file's frame 0 `offset`."""
    forces = frames.vectors[key]
    largest = abs(forces).max((1, 2))
    if (row := first_true(~np.isfinite(largest))) is not None:
        cause = "missing" if np.isnan(forces[row]).all() else "not all finite numbers"
        problems.append(
            f"{frames.place(row)}: the forces ({key}) are {cause}. "
            f"{_how_to_drop(frames, largest, offset)} Or {WITHOUT_FORCES}"
        )


def _how_to_drop(frames: Frames, values: Floats, offset: int) -> str:
    bad = frames.indices[~np.isfinite(values)] + offset
    if len(bad) > min(MAX_DROPS_ADVISED, len(frames) / 2):
        return f"{len(bad):,} of the {len(frames):,} frames are like that."
    return f"--drop {','.join(map(str, bad))} leaves out every such frame."
