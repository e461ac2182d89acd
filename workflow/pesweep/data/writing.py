"""Frames in Å, with their values, as extended XYZ, a NumPy archive or a CSV."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Floats, Ints
from pesweep.data.elements import symbols
from pesweep.errors import PesweepError
from pesweep.files import atomic

SUFFIXES = ".extxyz", ".xyz", ".npz", ".csv"
Scalars = Mapping[str, NDArray[Any]]


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise PesweepError(f"{path} should end in one of {', '.join(SUFFIXES)}")


def write_frames(
    path: Path, numbers: Ints, positions: Floats, scalars: Scalars, forces: Floats | None = None
) -> None:
    """Every digit is kept, which ASE's writer does not do."""
    with atomic(path) as temporary:
        if path.suffix.lower() == ".npz":
            arrays = {"Z": numbers, "N": np.count_nonzero(numbers, 1), "R": positions, **scalars}
            arrays |= {"E": arrays.pop("energy"), "F": forces}
            with temporary.open("wb") as archive:
                np.savez(archive, allow_pickle=False, **arrays)
            return
        with temporary.open("w", newline="", encoding="utf-8") as file:
            if path.suffix.lower() == ".csv":
                _write_table(file, scalars, forces)
            else:
                _write_xyz(file, numbers, positions, scalars, forces)


def _write_table(file: IO[str], scalars: Scalars, forces: Floats | None) -> None:
    columns = {name + "_ev" * (x.dtype.kind == "f"): x.tolist() for name, x in scalars.items()}
    for atom, axis in np.ndindex(forces.shape[1:]) if forces is not None else ():
        columns[f"f{atom}{'xyz'[axis]}_ev_angstrom"] = forces[:, atom, axis].tolist()  # type: ignore[index]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))


def _write_xyz(
    file: IO[str], numbers: Ints, positions: Floats, scalars: Scalars, forces: Floats | None
) -> None:
    columns = positions if forces is None else np.concatenate([positions, forces], 2)
    properties = "species:S:1:pos:R:3" + ":forces:R:3" * (forces is not None)
    values = "".join(f" {name}={{}}" for name in scalars)
    head = f'{numbers.shape[1]}\nProperties={properties}{values} pbc="F F F"\n'
    rows = zip(*(x.tolist() for x in scalars.values()), strict=True)
    templates: dict[bytes, str] = {}  # one for each order of the atoms
    for atoms, frame, row in zip(numbers, columns, rows, strict=True):
        if (key := atoms.tobytes()) not in templates:
            lines = (f"{name:<2}{' {}' * frame.shape[1]}\n" for name in symbols(atoms).split())
            templates[key] = head + "".join(lines)
        file.write(templates[key].format(*row, *frame.ravel().tolist()))
