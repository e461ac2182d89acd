"""Stored results: written whole or not at all, and read without running anything in them."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pesweep.errors import PesweepError

RESOURCES = Path(__file__).parents[2] / "resources"
FORMAT = 1


class DamagedFileError(PesweepError):
    pass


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
    with atomic(path, durable) as temporary:
        temporary.write_text(text, encoding="utf-8")


def json_text(record: Mapping[str, Any], indent: int | None = 2) -> str:
    return json.dumps({"format": FORMAT, **record}, indent=indent, ensure_ascii=False) + "\n"


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    write_text(path, json_text(record))


def read_json(path: Path) -> dict[str, Any]:
    with _reading(path):
        return _checked(path, json.loads(path.read_bytes()))


def write_arrays(path: Path, record: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """An `.npz` file of `arrays`, with `record` as JSON text in the array named `json`."""
    with atomic(path) as temporary:
        np.savez(temporary, allow_pickle=False, json=json_text(record).encode(), **arrays)


def read_arrays(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with _reading(path), path.open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
        return _checked(path, json.loads(arrays.pop("json").item())), arrays


def read_record(path: Path) -> dict[str, Any]:
    """The JSON of either kind of file. All of the file is read, so that damage shows."""
    return read_arrays(path)[0] if path.suffix == ".npz" else read_json(path)


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): x for name, x in arrays.items() if name.startswith(start)}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from error


def _checked(path: Path, record: dict[str, Any]) -> dict[str, Any]:
    if record["format"] > FORMAT:
        raise PesweepError(f"{path} has format {record['format']}, which needs a newer pesweep")
    return record
