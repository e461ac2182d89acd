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

from pesweep.data.reading.frames import DataError, Frames, first_true, other_composition
from pesweep.data.reading.options import atomic_numbers
from pesweep.errors import PesweepError
from pesweep.files import MAX_BYTES, TooLargeError, check_unpacked_size

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, csv.Error, NotImplementedError
# MSA's files are XYZ under any suffix. A table never starts with a lone whole number.
STARTS_WITH_COUNT = re.compile(rb"(\xef\xbb\xbf)?\s*\d+[ \t]*[\r\n]")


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


def _parse(content: bytes, suffix: str, atoms: str | None) -> Frames:
    from pesweep.data.reading import npz, table, xyz

    is_archive = content.startswith(b"PK")
    # A model may have any suffix, and should be called one if it is given as data.
    if suffix == ".npz" or (is_archive and b"json.npy" in content[:100]):
        if not is_archive:
            raise DataError("it is not a NumPy archive")
        return npz.read_npz(content)
    if suffix in (".traj", ".db", ".json"):
        from pesweep.data.reading.ase_files import read_ase

        return read_ase(content, suffix)
    if b"\0" in content[:1000]:
        raise DataError(
            "it is not UTF-8 text. Save it so, or name it .npz, .traj or .db if it is one of those."
        )
    if suffix in (".xyz", ".extxyz") or (suffix != ".csv" and STARTS_WITH_COUNT.match(content)):
        return xyz.read_xyz(content)
    return table.read_table(content, atomic_numbers(atoms) if atoms else None)


def read_frames(path: Path, atoms: str | None) -> Frames:
    """A file's frames, all of one composition. Call it within `naming`.

    Args:
        path: A file in any of the formats, perhaps compressed.
        atoms: Chemical symbols in order, for a table whose columns do not name them.
    """
    content, suffix = _unpack(path)
    frames = _parse(content, suffix, atoms)
    ordered = np.sort(frames.numbers, 1)
    if (row := first_true((ordered != ordered[0]).any(1))) is not None:
        raise other_composition(frames.place(row), ordered[row], frames.indices[0], ordered[0])
    return frames
