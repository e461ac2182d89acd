"""One file as a dataset: its labels chosen and converted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pesweep.data.dataset import Dataset, Floats, Ints, named_targets
from pesweep.data.elements import formula, symbols
from pesweep.data.reading import keys, labels
from pesweep.data.reading.frames import Frames, first_true
from pesweep.data.reading.geometries import settle_positions
from pesweep.data.reading.options import Reading, option
from pesweep.data.reading.stated_level import Level, settle_level
from pesweep.data.reading.stated_state import settle_state
from pesweep.data.reading.stated_units import stated_energy_unit, stated_force_unit
from pesweep.data.reading.values import quantity
from pesweep.data.symmetry import matching_order
from pesweep.units import ENERGY_UNITS, ev_per_bohr


@dataclass(frozen=True)
class Opened:
    """A file that has been read, but not yet interpreted.

    Attributes:
        path: Where it is.
        frames: Its frames, less those that the user drops.
        numbering: The numbers that all its frames have, counted through all the files.
    """

    path: Path
    frames: Frames
    numbering: range


@dataclass(frozen=True)
class Source:
    """How one file was read.

    Attributes:
        path: Where it is.
        format: Its kind, in words.
        numbering: The numbers that all its frames have, counted through all the files.
        used: The options, with every choice that the file made filled in.
        level: The level of theory that it states.
        atom_energies: The energy in eV of each element that it has as an isolated atom.
        boxed: Whether it has the molecule in a periodic box of vacuum.
    """

    path: Path
    format: str
    numbering: range
    used: Reading
    level: Level
    atom_energies: dict[str, float]
    boxed: bool


@dataclass(frozen=True)
class Interpreted:
    """One file's part of a dataset.

    Attributes:
        source: How it was read.
        data: Its frames.
        frames: The number of each, counted through all the files.
        group_names: Each frame's value of the key to group by, if there is one.
    """

    source: Source
    data: Dataset
    frames: Ints
    group_names: list[str] | None


def interpret(
    file: Opened, reading: Reading, numbers: tuple[int, ...], problems: list[str]
) -> Interpreted | None:
    """A file in eV and bohr, with its atoms in the order of `numbers`.

    All that stands in the way goes to `problems`, so that one message can name it. The result is
    then None.
    """
    frames, offset = file.frames, file.numbering.start
    if frames.numbers.any() and all(numbers) and sorted(numbers) != sorted(frames.numbers[0]):
        problems.append(f"it is of {formula(frames.numbers[0])}, not of {formula(numbers)}")
    length_unit, positions = settle_positions(frames, reading, problems)
    used = reading.model_copy(update={"length_unit": length_unit})
    energies, used = _energies(frames, used, offset, problems)
    forces, used = _forces(frames, used, offset, problems)
    state = settle_state(frames, reading, problems)
    level = settle_level(frames, [] if "level" in reading.despite else problems)
    group_names = _group_names(frames, reading.group_by, problems)
    if problems or energies is None:
        return None

    order = matching_order(frames.numbers, numbers)[..., None]
    positions = np.take_along_axis(positions, order, 1)
    if forces is not None:
        forces = np.take_along_axis(forces, order, 1)
    data = Dataset(numbers, positions, named_targets(energies, forces), frames.groups, state=state)
    used = used.model_copy(update={"charge": state.charge, "multiplicity": state.multiplicity})
    source = Source(
        path=file.path,
        format=frames.format,
        numbering=file.numbering,
        used=used,
        level=level,
        atom_energies=_atom_energies(frames, used),
        boxed=frames.pbc is not None and bool(frames.pbc.any()),
    )
    return Interpreted(source, data, frames.indices + offset, group_names)


def _energies(
    frames: Frames, reading: Reading, offset: int, problems: list[str]
) -> tuple[Floats | None, Reading]:
    key = labels.choose_energy_key(frames, reading.energy_key, problems)
    if key is None:
        if frames.scalars:  # so that the user who names the key is not then asked for its unit
            stated_energy_unit(frames, "energy", ()).settle(frames, reading.energy_unit, problems)
        return None, reading
    values, units = labels.quantities(frames.scalars[key])
    labels.check_energies(frames, key, values, offset, problems)
    unit = stated_energy_unit(frames, key, units).settle(frames, reading.energy_unit, problems)
    if unit is None:
        return None, reading
    used = reading.model_copy(update={"energy_key": key, "energy_unit": unit})
    return values * ENERGY_UNITS[unit], used


def _forces(
    frames: Frames, reading: Reading, offset: int, problems: list[str]
) -> tuple[Floats | None, Reading]:
    key = labels.choose_forces_key(frames, reading, problems)
    if key is None:
        return None, reading.model_copy(update={"forces": False})
    labels.check_forces(frames, key, offset, problems)
    # While another unit is open there is a problem already, and any will do in its place.
    energy, length = reading.energy_unit or "hartree", reading.length_unit or "angstrom"
    stated = stated_force_unit(frames, key, energy, length)
    unit = stated.settle(frames, reading.force_unit, problems)
    if key == keys.UNNAMED_COLUMNS:
        questions = []
        if not reading.forces and not reading.gradients:
            questions.append("--gradients or --forces")
        if unit == "hartree/angstrom" and not reading.force_unit and not stated.claims:
            when = "" if reading.energy_unit else ", if the energies are in hartree"
            questions.append(
                f"{option('force_unit')}{when}: hartree/bohr as in MSA's files, or {unit}"
            )
        if questions:
            problems.append(
                f"plain XYZ does not say what {key} are. Give {', and '.join(questions)}. "
                f"Or {labels.WITHOUT_FORCES}"
            )
    if unit is None:
        return None, reading
    gradients = reading.gradients or keys.is_gradient(key)
    chosen = {"forces": True, "forces_key": key, "force_unit": unit, "gradients": gradients}
    forces = frames.vectors[key] * ev_per_bohr(unit)
    return -forces if gradients else forces, reading.model_copy(update=chosen)


def _group_names(frames: Frames, wanted: str | None, problems: list[str]) -> list[str] | None:
    key = wanted and labels.required_key(wanted, frames.scalars, "group_by", problems)
    if not key:
        return None
    column = frames.scalars[key]
    if (row := first_true(np.array([x is None or x == "" for x in column]))) is not None:
        problems.append(f"{frames.place(row)} has no {key} to be grouped by")
    return list(map(str, column))


def _atom_energies(frames: Frames, used: Reading) -> dict[str, float]:
    assert used.energy_key and used.energy_unit
    energies: dict[str, Any] = {}
    for atom in frames.isolated_atoms:
        energy = quantity(atom.scalars.get(used.energy_key))[0] * ENERGY_UNITS[used.energy_unit]
        if np.isfinite(energy):
            energies[symbols([atom.number])] = energy
    return energies
