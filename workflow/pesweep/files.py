"""Stored results: written whole or not at all, and read without running anything in them."""

import csv
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from pesweep.errors import PesweepError

PACKAGE = Path(__file__).parent
# The workflow, configs and resources: inside an installed package, or around it in a checkout.
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
RESOURCES = SHIPPED / "resources"
FORMAT = 2
MAX_BYTES = 2**30
DAMAGE = ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error


class DamagedFileError(PesweepError):
    """A stored result cannot be read."""


class TooLargeError(PesweepError):
    """A file is past the limit on size."""

    def __init__(self) -> None:
        super().__init__(f"it holds more than the limit of {MAX_BYTES // 2**30} GiB, unpacked")


def check_unpacked_size(archive: Path | IO[bytes]) -> None:
    """A zip file gives no more than its directory says, so this is quick and cannot be cheated."""
    with zipfile.ZipFile(archive) as opened:
        if sum(member.file_size for member in opened.infolist()) > MAX_BYTES:
            raise TooLargeError


@contextmanager
def atomic(path: Path, durable: bool = True) -> Iterator[Path]:
    """A temporary name to write to. It takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield temporary
        if durable:
            with temporary.open("rb") as file:
                os.fsync(file.fileno())  # network file systems may report a full disk only here
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str, durable: bool = True) -> None:
    """Write UTF-8, whole or not at all. If `durable`, it is synced before it takes its name."""
    with atomic(path, durable) as temporary:
        temporary.write_text(text, encoding="utf-8")


def json_text(record: Mapping[str, Any], indent: int | None = 2) -> str:
    """A record as JSON, with the number of the format."""
    return json.dumps({"format": FORMAT, **record}, indent=indent, ensure_ascii=False) + "\n"


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    """Write a record, whole or not at all."""
    write_text(path, json_text(record))


def read_json(path: Path) -> dict[str, Any]:
    """The record that `write_json` wrote."""
    with _reading(path):
        return _checked(path, json.loads(path.read_bytes()))


def write_arrays(path: Path, record: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """An `.npz` file of `arrays`, with `record` as JSON text in the array named `json`."""
    with atomic(path) as temporary, temporary.open("wb") as file:  # given a name, it adds a suffix
        np.savez(file, allow_pickle=False, json=json_text(record).encode(), **arrays)


def read_arrays(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The record and the arrays that `write_arrays` wrote."""
    with _reading(path), path.open("rb") as file:
        check_unpacked_size(file)
        file.seek(0)
        arrays = dict(np.load(file, allow_pickle=False))
        return _checked(path, json.loads(arrays.pop("json").item())), arrays


def read_record(path: Path) -> dict[str, Any]:
    """The JSON of either kind of file. All of the file is read, so that damage shows."""
    return read_arrays(path)[0] if path.suffix == ".npz" else read_json(path)


def read_rows(path: Path) -> list[dict[str, str]]:
    """The rows of one of our own CSV files, as text, where pandas would take too long to import."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays with `prefix/` before each name."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): x for name, x in arrays.items() if name.startswith(start)}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, TooLargeError) as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from error


def _checked(path: Path, record: dict[str, Any]) -> dict[str, Any]:
    if record["format"] > FORMAT:
        raise PesweepError(f"{path} has format {record['format']}, which needs a newer pesweep")
    return record
