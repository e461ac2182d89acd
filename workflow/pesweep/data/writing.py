"""Frames in Å, with their values, as extended XYZ, a NumPy archive or a CSV."""

import csv
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import ElectronicState, Floats, Ints
from pesweep.data.elements import symbols
from pesweep.errors import PesweepError
from pesweep.files import atomic

SUFFIXES = ".extxyz", ".xyz", ".npz", ".csv"
Scalars = Mapping[str, NDArray[Any]]


def check_suffix(path: Path) -> None:
    """Raise unless `write_frames` knows the format that the path's suffix names."""
    if path.suffix.lower() not in SUFFIXES:
        raise PesweepError(f"{path} should end in one of {', '.join(SUFFIXES)}")


def write_frames(
    path: Path,
    numbers: Ints,
    positions: Floats,
    scalars: Scalars,
    forces: Floats | None = None,
    *,
    masses: Floats | None = None,
    state: ElectronicState | None = None,
) -> None:
    """Write the whole file or nothing. Every digit is kept, which ASE's writer does not do.

    Args:
        path: Its suffix chooses the format. A CSV gets only `scalars` and `forces`.
        numbers: (frames, atoms).
        positions: (frames, atoms, 3), in Å.
        scalars: (frames,) under each name. Real numbers are in eV.
        forces: (frames, atoms, 3), in eV/Å.
        masses: (frames, atoms), in u.
        state: The charge and spin of every frame.
    """
    suffix = path.suffix.lower()
    stated = asdict(state) if state and suffix != ".csv" else {}
    scalars = dict(scalars)
    scalars |= {name: np.full(len(numbers), x) for name, x in stated.items() if x is not None}
    with atomic(path) as temporary:
        if suffix == ".npz":
            _write_archive(temporary, numbers, positions, scalars, forces, masses)
            return
        with temporary.open("w", newline="", encoding="utf-8") as file:
            if suffix == ".csv":
                _write_table(file, scalars, forces)
            else:
                _write_xyz(file, numbers, positions, scalars, forces, masses)


def _write_archive(
    path: Path,
    numbers: Ints,
    positions: Floats,
    scalars: Scalars,
    forces: Floats | None,
    masses: Floats | None,
) -> None:
    """In PhysNet's layout."""
    names = {"energy": "E", "charge": "Q"}
    arrays: dict[str, Any] = {"Z": numbers, "N": np.count_nonzero(numbers, 1), "R": positions}
    arrays |= {names.get(name, name): values for name, values in scalars.items()}
    if forces is not None:
        arrays["F"] = forces
    if masses is not None:
        arrays["masses"] = masses
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _write_table(file: IO[str], scalars: Scalars, forces: Floats | None) -> None:
    columns = {}
    for name, values in scalars.items():
        columns[f"{name}_ev" if values.dtype.kind == "f" else name] = values.tolist()
    if forces is not None:
        for atom, axis in np.ndindex(forces.shape[1:]):
            columns[f"f{atom}{'xyz'[axis]}_ev_angstrom"] = forces[:, atom, axis].tolist()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))


def _write_xyz(
    file: IO[str],
    numbers: Ints,
    positions: Floats,
    scalars: Scalars,
    forces: Floats | None,
    masses: Floats | None,
) -> None:
    properties = {"species:S:1:pos:R:3": positions}
    if forces is not None:
        properties["forces:R:3"] = forces
    if masses is not None:
        properties["masses:R:1"] = masses[..., None]
    columns = np.concatenate(list(properties.values()), 2)
    values = "".join(f" {name}={{}}" for name in scalars)
    head = f'{numbers.shape[1]}\nProperties={":".join(properties)}{values} pbc="F F F"\n'
    rows = zip(*(x.tolist() for x in scalars.values()), strict=True)
    templates: dict[bytes, str] = {}  # one for each order of the atoms
    for atoms, frame, row in zip(numbers, columns, rows, strict=True):
        if (key := atoms.tobytes()) not in templates:
            lines = (f"{name:<2}{' {}' * frame.shape[1]}\n" for name in symbols(atoms).split())
            templates[key] = head + "".join(lines)
        file.write(templates[key].format(*row, *frame.ravel().tolist()))
