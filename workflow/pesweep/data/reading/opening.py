"""From a path to its frames: unpack it, and hand it to the reader of its format."""

import bz2
import csv
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from pesweep.data.reading.frames import DataError, Frames, mixed, option
from pesweep.data.reading.options import Reading, atomic_numbers
from pesweep.errors import PesweepError
from pesweep.files import MAX_BYTES, TooLargeError, check_unpacked_size
from pesweep.units import LENGTH_UNITS

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, csv.Error, NotImplementedError


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a file into one message that names it."""
    try:
        yield
    except (DataError, TooLargeError) as error:
        raise PesweepError(f"{path}: {error}") from None
    except OSError as error:
        raise PesweepError(f"{path}: {error.strerror or error}") from None
    except DAMAGE as error:
        raise PesweepError(f"{path} is damaged or cut short: {error}") from None


def _unpack(path: Path) -> tuple[bytes, str]:
    """The content, and the suffix that it had before it was compressed."""
    suffix = path.suffix.lower()
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError
    if suffix == ".zip":
        check_unpacked_size(path)
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not re.search(r"/$|__MACOSX|(^|/)\.", n)]
            if len(names) != 1:
                raise DataError(f"it should hold one file, but holds {names[:10]}")
            return archive.read(names[0]), PurePath(names[0]).suffix.lower()
    if suffix not in OPENERS:
        return path.read_bytes(), suffix
    with OPENERS[suffix](path) as file:
        if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise TooLargeError
    return content, PurePath(path.stem).suffix.lower()


def _parse(content: bytes, suffix: str, reading: Reading) -> Frames:
    from pesweep.data.reading import npz, table, xyz

    if suffix == ".npz":
        if not content.startswith(b"PK"):
            raise DataError("it is not a NumPy archive")
        return npz.read_npz(content)
    if suffix in (".traj", ".db", ".json"):
        from pesweep.data.reading.ase_files import read_ase

        return read_ase(content, suffix)
    if b"\0" in content[:1000]:
        raise DataError(
            "it is not UTF-8 text. Save it so, or name it .npz, .traj or .db if it is one of those."
        )
    # MSA's files are XYZ under any suffix. A table never starts with a lone whole number.
    counted = suffix != ".csv" and re.match(rb"(\xef\xbb\xbf)?\s*\d+[ \t]*[\r\n]", content)
    if suffix in (".xyz", ".extxyz") or counted:
        return xyz.read_xyz(content)
    return table.read_table(content, atomic_numbers(reading.atoms) if reading.atoms else None)


def read_frames(path: Path, reading: Reading) -> Frames:
    """Frames of one composition, with finite positions in bohr. Call it within `naming`."""
    frames = _parse(*_unpack(path), reading)
    ordered = np.sort(frames.numbers, 1)
    for frame in np.flatnonzero((ordered != ordered[0]).any(1))[:1]:
        raise mixed(frames.place(frame), ordered[frame], ordered[0])
    for frame, atom, _ in np.argwhere(~np.isfinite(frames.positions))[:1]:
        raise DataError(
            f"{frames.place(frame)}: atom {atom}'s position is not three finite numbers"
        )
    frames.length_unit = reading.length_unit or frames.length_unit
    if frames.length_unit is None:
        also = f", and perhaps {option('energy_unit')}" * (frames.energy_unit is None)
        raise DataError(
            f"this {frames.format} does not say what unit its lengths are in. Give "
            f"{option('length_unit')}: {' or '.join(LENGTH_UNITS)}{also}."
        )
    frames.positions = frames.positions * LENGTH_UNITS[frames.length_unit]
    return frames
