"""QM-22 archives: plain XYZ in ångström, with a bare energy in hartree as each comment line."""

import io
import zipfile
from pathlib import Path

import numpy as np
from ase.data import chemical_symbols

from pesweep.data.dataset import Dataset
from pesweep.errors import PesweepError
from pesweep.units import ANGSTROM_PER_BOHR, EV_PER_HARTREE


def read_archive(path: Path, numbers: tuple[int, ...]) -> Dataset:
    lines = _numbered_lines(path)
    symbols, length = [chemical_symbols[z] for z in numbers], len(numbers) + 2
    if not lines or len(lines) % length:
        raise PesweepError(f"{path}: frame {len(lines) // length} is incomplete")
    # What each line of a frame starts with, and how many numbers follow.
    pattern = [([str(len(numbers))], 0), ([], 1), *(([symbol], 3) for symbol in symbols)]
    values: list[float] = []
    for index, (number, line) in enumerate(lines):
        (start, count), words = pattern[index % length], line.split()
        try:
            found = [float(word) for word in words[len(start) :]]
        except ValueError:
            found = [np.nan]
        if words[: len(start)] != start or len(found) != count or not np.isfinite(sum(found)):
            expected = " ".join([*start, *["<number>"] * count])
            raise PesweepError(
                f"{path}, line {number} (frame {index // length}): "
                f"expected '{expected}', found '{line.strip()}'"
            )
        values += found
    frames = np.reshape(values, (len(lines) // length, -1))
    positions = frames[:, 1:].reshape(len(frames), -1, 3) / ANGSTROM_PER_BOHR
    return Dataset(numbers, positions, frames[:, 0] * EV_PER_HARTREE)


def _numbered_lines(path: Path) -> list[tuple[int, str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            # Archives made on a Mac hold a hidden twin of each file.
            names = [n for n in archive.namelist() if n.endswith(".xyz") and "__MACOSX" not in n]
            if len(names) != 1:
                raise PesweepError(f"{path} should hold one .xyz file, not {len(names)}")
            with io.TextIOWrapper(archive.open(names[0]), encoding="utf-8-sig") as text:
                return [(n, line) for n, line in enumerate(text, 1) if line.strip()]
    except (zipfile.BadZipFile, UnicodeDecodeError) as error:
        raise PesweepError(f"{path}: {error}") from error
