"""ASE's trajectories and databases. Both are in eV and Å, and neither holds a pickle."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from ase import Atoms
from ase.db import connect
from ase.io.trajectory import TrajectoryReader

from pesweep.data.reading.frames import Collector, DataError, Frames, check_size, periodic, place

Entries = Iterator[tuple[Atoms, dict[str, Any]]]


def _trajectory(path: Path) -> Entries:
    with TrajectoryReader(str(path)) as trajectory:
        for index in range(len(trajectory)):
            atoms = trajectory[index]
            check_size(len(trajectory), max(2, len(atoms)))
            yield atoms, atoms.info


def _database(path: Path) -> Entries:
    database = connect(path, use_lock_file=False)
    check_size(database.count(), 2)
    for row in database.select():
        yield row.toatoms(), dict(row.data) | row.key_value_pairs


def read_ase(content: bytes, suffix: str) -> Frames:
    kind, entries = ("trajectory", _trajectory) if suffix == ".traj" else ("database", _database)
    collector = Collector()
    # A copy, since ASE needs a file, and would write to a database that it finds empty or old.
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"data{suffix}")).write_bytes(content)
        try:
            for atoms, extras in entries(path):
                if atoms.pbc.any():
                    raise periodic(place(len(collector.numbers)))
                given = extras | (atoms.calc.results if atoms.calc else {})
                scalars = {key: x for key, x in given.items() if np.isscalar(x)}
                vectors = {
                    key: np.ravel(x).astype(float)
                    for key, x in given.items()
                    if isinstance(x, list | np.ndarray) and np.shape(x) == atoms.positions.shape
                }
                collector.add(atoms.numbers.tolist(), atoms.positions.ravel(), scalars, vectors)
        except (OSError, ValueError, LookupError, AssertionError, sqlite3.Error) as error:
            raise DataError(
                f"{place(len(collector.numbers))}: ASE cannot read this {kind} ({error!r}). "
                "Is it cut short?"
            ) from None
    return collector.frames(f"ASE {kind}", "eV")
