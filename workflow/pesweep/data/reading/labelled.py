"""A file as a dataset: its labels chosen and converted, and its atoms in one order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pesweep.data.dataset import Dataset, Floats, Ints, named_targets
from pesweep.data.elements import formula
from pesweep.data.reading import keys
from pesweep.data.reading.frames import DataError, Frames, number, option
from pesweep.data.reading.opening import naming, read_frames
from pesweep.data.reading.options import Reading, atomic_numbers
from pesweep.data.reading.xyz import UNNAMED
from pesweep.data.symmetry import matching_order
from pesweep.units import ENERGY_UNITS, ev_per_bohr


@dataclass(frozen=True)
class Labelled:
    path: Path
    format: str
    data: Dataset
    frames: Ints  # the place of each in the file
    dropped: dict[str, int]
    used: Reading  # with every choice that the file made filled in


def read_labelled(path: Path, reading: Reading) -> Labelled:
    with naming(path):
        frames = read_frames(path, reading)
        if (beyond := max(reading.drop, default=0)) >= len(frames.numbers):
            raise DataError(f"cannot drop frame {beyond}: there are {len(frames.numbers)}, from 0")
        kept = np.setdiff1d(np.arange(len(frames.numbers)), reading.drop)
        if not len(kept):
            raise DataError("every frame is dropped")
        energies, reading = _energies(frames, reading, kept)
        low = energies - energies.min() <= (reading.ceiling_ev or np.inf)
        kept, energies = kept[low], energies[low]
        forces, reading = _forces(frames, reading, kept)
        numbers = atomic_numbers(reading.atoms) if reading.atoms else frames.numbers[0].tolist()
        if sorted(numbers) != sorted(frames.numbers[0]):
            raise DataError(f"it is of {formula(frames.numbers[0])}, not of {formula(numbers)}")
        order = matching_order(frames.numbers[kept], tuple(numbers))[..., None]
        positions = np.take_along_axis(frames.positions[kept], order, 1)
        forces = forces if forces is None else np.take_along_axis(forces, order, 1)
        data = Dataset(
            tuple(numbers),
            positions,
            named_targets(energies, forces),
            _groups(frames, reading, kept),
        )
    dropped = {"by_request": len(reading.drop), "energy": int((~low).sum())}
    used = reading.model_copy(update={"length_unit": frames.length_unit})
    return Labelled(path, frames.format, data, kept, {k: n for k, n in dropped.items() if n}, used)


def _energies(frames: Frames, reading: Reading, kept: Ints) -> tuple[Floats, Reading]:
    def values(key: str) -> Floats:
        return np.array([number(x) for x in frames.scalars[key]])

    def same(first: str, second: str) -> bool:
        return np.array_equal(values(first), values(second), equal_nan=True)

    if reading.energy_key:
        key = keys.named(reading.energy_key, frames.scalars, "energy_key")
    elif candidates := list(filter(keys.is_energy, frames.scalars)):
        # ASE writes a free energy beside the energy.
        usual = [key for key in candidates if key != "free_energy"] or candidates
        key = keys.the_only(usual, same, "energy_key")
    else:
        raise DataError(
            f"{frames.place(0)} has no energy, and nor has any other. If it is one of "
            f"{list(frames.scalars)}, name it with {option('energy_key')}."
        )
    energies = values(key)[kept]
    for frame in kept[~np.isfinite(energies)][:1]:
        found = frames.scalars[key][frame]
        cause = "is missing" if found in (None, "") else f"is '{found}', not a finite number"
        raise DataError(f"{frames.place(frame)}: {key} {cause}. {_to_drop(kept, energies)}")
    unit = reading.energy_unit or frames.key_units.get(key) or frames.energy_unit
    if unit is None:
        raise DataError(
            f"this {frames.format} does not say what unit its energies are in (the first is "
            f"{energies[0]}). Give {option('energy_unit')}: {', '.join(ENERGY_UNITS)}."
        )
    chosen = {"energy_key": key, "energy_unit": unit}
    return energies * ENERGY_UNITS[unit], reading.model_copy(update=chosen)


def _forces(frames: Frames, reading: Reading, kept: Ints) -> tuple[Floats | None, Reading]:
    def same(first: str, second: str) -> bool:
        return np.array_equal(frames.vectors[first], frames.vectors[second], equal_nan=True)

    candidates = list(filter(keys.is_force, frames.vectors))
    asked = reading.forces or reading.gradients or reading.forces_key or reading.force_unit
    if reading.forces is False or not (candidates or asked):
        return None, reading.model_copy(update={"forces": False})
    if reading.forces_key:
        key = keys.named(reading.forces_key, frames.vectors, "forces_key")
    elif candidates:
        key = keys.the_only(candidates, same, "forces_key")
    else:
        raise DataError(
            f"forces are asked for, but {frames.place(0)} has none, and nor has any other. If "
            f"they are one of {list(frames.vectors)}, name it with {option('forces_key')}."
        )
    forces, without = frames.vectors[key][kept], "--no-forces (forces: false) fits energies alone."
    for frame in kept[~np.isfinite(forces).all((1, 2))][:1]:
        cause = (
            "missing" if np.isnan(frames.vectors[key][frame]).all() else "not all finite numbers"
        )
        raise DataError(
            f"{frames.place(frame)}: the forces ({key}) are {cause}. "
            f"{_to_drop(kept, forces.sum((1, 2)))} Or {without}"
        )
    unit = (
        reading.force_unit or f"{reading.energy_unit}/{reading.length_unit or frames.length_unit}"
    )
    if key == UNNAMED:
        questions = ["--gradients or --forces"] * (not reading.forces and not reading.gradients)
        if unit == "hartree/angstrom" and not reading.force_unit:
            questions.append(f"{option('force_unit')}: hartree/bohr as in MSA's files, or {unit}")
        if questions:
            raise DataError(
                f"plain XYZ does not say what {key} are. Give {', and '.join(questions)}. "
                f"Or {without}"
            )
    gradients = reading.gradients or keys.is_gradient(key)
    chosen = {"forces": True, "forces_key": key, "force_unit": unit, "gradients": gradients}
    return forces * ev_per_bohr(unit) * (-1 if gradients else 1), reading.model_copy(update=chosen)


def _to_drop(kept: Ints, values: Floats) -> str:
    bad = kept[~np.isfinite(values)]
    if len(bad) > min(20, len(kept) / 2):
        return f"{len(bad):,} of the {len(kept):,} frames are like that."
    return f"--drop {','.join(map(str, bad))} leaves out every such frame."


def _groups(frames: Frames, reading: Reading, kept: Ints) -> Ints | None:
    if reading.group_by is None:
        return None
    key = keys.named(reading.group_by, frames.scalars, "group_by")
    values = [frames.scalars[key][frame] for frame in kept]
    for frame in kept[[value in (None, "") for value in values]][:1]:
        raise DataError(f"{frames.place(frame)} has no {key} to be grouped by")
    return np.unique(list(map(str, values)), return_inverse=True)[1]
