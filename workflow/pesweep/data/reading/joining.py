"""Several files as one dataset: whom the options speak for, and what the files must share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from pesweep.data.dataset import Dataset, ElectronicState, Ints, concatenate
from pesweep.data.reading import keys, labels, stated_level
from pesweep.data.reading.frames import Frames
from pesweep.data.reading.options import Reading
from pesweep.data.reading.source import Interpreted
from pesweep.data.reading.stated_state import lowest_multiplicity
from pesweep.data.reading.stated_units import (
    stated_energy_unit,
    stated_force_unit,
    stated_length_unit,
)
from pesweep.errors import PesweepError


def readings_for(files: Sequence[Frames], reading: Reading) -> list[Reading]:
    """The options for each file.

    An option that some of the files need is for those alone, so that a file in eV can be given
    with one that needs `--energy-unit hartree`. One that no file needs is for them all.
    """
    readings = [reading] * len(files)
    if len(files) == 1:
        return readings
    for setting, needs in NEEDS.items():
        if not getattr(reading, setting):
            continue
        needed = [needs(frames, own) for frames, own in zip(files, readings, strict=True)]
        if any(needed):
            unset = {setting: Reading.model_fields[setting].default}
            readings = [
                own if is_needed else own.model_copy(update=unset)
                for own, is_needed in zip(readings, needed, strict=True)
            ]
    return readings


def _has_energy_key(frames: Frames, reading: Reading) -> bool:
    return keys.named(reading.energy_key or "", frames.scalars) is not None


def _has_forces_key(frames: Frames, reading: Reading) -> bool:
    return keys.named(reading.forces_key or "", frames.vectors) is not None


def _needs_length_unit(frames: Frames, reading: Reading) -> bool:
    return stated_length_unit(frames).is_open(frames)


def _needs_energy_unit(frames: Frames, reading: Reading) -> bool:
    key = labels.choose_energy_key(frames, reading.energy_key, [])
    if key is None:
        return False
    units = labels.quantities(frames.scalars[key]).units
    return stated_energy_unit(frames, key, units).is_open(frames)


def _has_unnamed_forces(frames: Frames, reading: Reading) -> bool:
    return keys.UNNAMED_COLUMNS in frames.vectors


def _needs_force_unit(frames: Frames, reading: Reading) -> bool:
    key = labels.choose_forces_key(frames, reading, [])
    if key is None:
        return False
    stated = stated_force_unit(frames, key, "eV", "angstrom")
    return stated.is_open(frames) or (key == keys.UNNAMED_COLUMNS and not stated.claims)


# The keys come first, since a unit is that of a key.
NEEDS: dict[str, Callable[[Frames, Reading], bool]] = {
    "energy_key": _has_energy_key,
    "forces_key": _has_forces_key,
    "length_unit": _needs_length_unit,
    "energy_unit": _needs_energy_unit,
    "force_unit": _needs_force_unit,
    "gradients": _has_unnamed_forces,
}


def joined(parts: Sequence[Interpreted], reading: Reading) -> Dataset:
    """The files' frames end to end, or one error that names all that the files do not share."""
    problems: list[str] = []
    charge = _shared(parts, "charge", 0, problems)
    electrons = sum(parts[0].data.numbers) - (charge or 0)
    multiplicity = _shared(parts, "multiplicity", lowest_multiplicity(electrons), problems)
    if "level" not in reading.despite:
        _check_levels(parts, problems)
    with_forces = [part.source.path for part in parts if part.data.forces is not None]
    without = [part.source.path for part in parts if part.data.forces is None]
    if with_forces and without:
        problems.append(
            f"{with_forces[0]} has forces, and {without[0]} has none. {labels.WITHOUT_FORCES}"
        )
    if problems:
        raise PesweepError("\n".join(problems))
    data = concatenate([part.data for part in parts])
    return replace(data, groups=_groups(parts), state=ElectronicState(charge, multiplicity))


def _shared(
    parts: Sequence[Interpreted], setting: str, usual: int, problems: list[str]
) -> int | None:
    """The files' charge or multiplicity. One that says nothing agrees only with the `usual`."""
    paths: dict[Any, Any] = {}
    for part in parts:
        paths.setdefault(getattr(part.data.state, setting), part.source.path)
    silent = paths.pop(None, None)
    if not paths:
        return None
    stated = " and ".join(f"{path} has {setting} {value}" for value, path in paths.items())
    value = next(iter(paths))
    if len(paths) > 1:
        problems.append(f"{stated}. Each is a surface of its own, and needs a fit of its own.")
    elif silent and value != usual:
        problems.append(
            f"{stated}, but {silent} states none. If they are alike, give --{setting} {value}."
        )
    return value


def _check_levels(parts: Sequence[Interpreted], problems: list[str]) -> None:
    distinct = list({str(part.source.level): part.source for part in parts}.values())
    for first, second in combinations(distinct, 2):
        if first.level.contradicts(second.level):
            problems.append(
                f"{first.path} ({first.level}) and {second.path} ({second.level}) differ in their "
                f"level of theory. {stated_level.ADVICE}"
            )
            return


def _groups(parts: Sequence[Interpreted]) -> Ints | None:
    """By the key that the user named, or else those that pesweep stored in every file."""
    if parts[0].group_names is not None:
        names = [name for part in parts for name in part.group_names or ()]
        return np.unique(names, return_inverse=True)[1]
    stored = []
    unused = 0
    for part in parts:
        if part.data.groups is None:
            return None
        stored.append(part.data.groups + unused)
        unused = int(stored[-1].max()) + 1
    return np.concatenate(stored)
