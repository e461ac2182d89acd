"""The built-in triatomics: Sobol points in two bonds and an angle, labelled from a table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pesweep.data.dataset import Dataset, Floats, named_targets
from pesweep.data.geometry import cartesian
from pesweep.errors import PesweepError
from pesweep.learning.sampling import draw, thinned, too_close

if TYPE_CHECKING:
    from pesweep.studies.schnet.systems import Triatomic

FORCE_COLUMNS = [f"f{atom}{axis}_ev_bohr" for atom in range(3) for axis in "xyz"]


def read_labels(path: Path, system: Triatomic, coordinates: Floats) -> Dataset:
    """The labels of `coordinates`, from a table whose columns 2 to 4 must repeat them."""
    try:
        table = pd.read_csv(path, float_precision="round_trip")
        names = [*table.columns[1:4], "energy_ev"]
        if system.has_forces:
            names += FORCE_COLUMNS
        values = table[names].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    except (OSError, EOFError, ValueError, KeyError) as error:
        raise PesweepError(f"{path}: cannot read the labels: {error}") from error
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise PesweepError(f"{path}, row {row + 1}: {names[column]} is not a finite number")
    advice = "The table must label the points that `regions` draws; h3 has `labels: compile`."
    if len(values) != len(coordinates):
        raise PesweepError(f"{path} has {len(values)} rows for {len(coordinates)} points. {advice}")
    differs = abs(values[:, :3] - coordinates) > 1e-8
    if differs.any():
        row, column = np.argwhere(differs)[0]
        raise PesweepError(
            f"{path}, row {row + 1}: {names[column]} is {values[row, column]}, "
            f"not {coordinates[row, column]}. {advice}"
        )
    forces = values[:, 4:].reshape(-1, 3, 3) if system.has_forces else None
    return Dataset(system.numbers, cartesian(coordinates), named_targets(values[:, 3], forces))


def build(system: Triatomic, labels: Path) -> tuple[Dataset, dict[str, int]]:
    """The points that pass the filters, and how many each filter dropped in turn."""
    places, coordinates = draw(system.regions)
    drawn = read_labels(labels, system, coordinates)
    filters = {
        "short_third_distance": too_close(drawn.positions, (), system.shortest_third_bohr),
        "energy": drawn.energies > system.minimum_ev + system.ceiling_ev,
    }
    return thinned(drawn, system.regions, places, filters)
