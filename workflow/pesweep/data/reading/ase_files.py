"""ASE's trajectories and databases, SchNetPack's among them. Neither kind holds a pickle."""

import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from ase import Atoms
from ase.db import connect
from ase.io.trajectory import TrajectoryReader

from pesweep.data.reading import keys
from pesweep.data.reading.cells import box_of
from pesweep.data.reading.collector import Collector, scalars_in
from pesweep.data.reading.frames import DataError, Frames, check_frame_count, place

DAMAGE = OSError, ValueError, LookupError, TypeError, AssertionError, sqlite3.Error


def read_ase(content: bytes, suffix: str) -> Frames:
    """The frames of a file whose name ended in `suffix`: ".traj", ".db" or ".json"."""
    kind = "trajectory" if suffix == ".traj" else "database"
    read = _read_trajectory if suffix == ".traj" else _read_database
    collector = Collector()
    # A copy, since ASE needs a file, and would write to a database that it finds empty or old.
    with TemporaryDirectory() as folder:
        path = Path(folder, f"data{suffix}")
        path.write_bytes(content)
        try:
            metadata = read(path, collector)
        except DAMAGE as error:
            raise DataError(
                f"{place(collector.count)}: ASE cannot read this {kind} ({error!r}). "
                "Is it cut short?"
            ) from None
    return replace(collector.frames(f"ASE {kind}", "eV"), metadata=scalars_in(metadata))


def _read_trajectory(path: Path, collector: Collector) -> Mapping[str, Any]:
    with TrajectoryReader(str(path)) as trajectory:
        check_frame_count(len(trajectory))
        for index in range(len(trajectory)):
            atoms = trajectory[index]
            _add(collector, atoms, atoms.info, atoms.calc.parameters if atoms.calc else {})
    return {}


def _read_database(path: Path, collector: Collector) -> Mapping[str, Any]:
    database = connect(path, use_lock_file=False)
    check_frame_count(database.count())
    for row in database.select():
        info = dict(row.data) | row.key_value_pairs
        _add(collector, row.toatoms(), info, row.get("calculator_parameters") or {})
    return database.metadata


def _add(
    collector: Collector, atoms: Atoms, info: Mapping[str, Any], parameters: Mapping[str, Any]
) -> None:
    given = {**atoms.arrays, **info}
    del given["positions"]
    if atoms.calc:
        given |= atoms.calc.results
    scalars = scalars_in(given)
    # A calculator's own units are not those of its results, which ASE has converted.
    for key, value in scalars_in(parameters).items():
        if keys.describes_surface(key):
            scalars[f"calculator.{key}"] = value
    if atoms.calc and not atoms.calc.name.lower().startswith("singlepoint"):
        scalars["calculator"] = atoms.calc.name

    vectors, per_atom = {}, {}
    for key, value in given.items():
        if not isinstance(value, list | np.ndarray):
            continue
        name = keys.per_atom_name(key)
        if name and np.shape(value) == (len(atoms),):
            per_atom[name] = np.asarray(value, float)
        elif _is_vector_per_atom(value, len(atoms)):
            vectors[key] = np.ravel(value).astype(float)
    box = box_of(atoms.cell.array, atoms.pbc)
    collector.add(atoms.numbers.tolist(), atoms.positions.ravel(), scalars, vectors, per_atom, box)


def _is_vector_per_atom(value: Any, atoms: int) -> bool:
    return np.asarray(value, object).shape in ((atoms, 3), (1, atoms, 3))
