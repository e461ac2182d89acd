"""Triatomics in two bonds and an angle: Sobol points, their label tables, and the filters."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import qmc

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.geometry import cartesian, third_distance
from pesweep.errors import PesweepError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pesweep.config.systems import Triatomic

FORCE_COLUMNS = [f"f{atom}{axis}_ev_bohr" for atom in range(3) for axis in "xyz"]


def draw(system: Triatomic) -> tuple[NDArray[np.int64], Floats]:
    """Each point's region and (first bond, second bond, angle), all from one Sobol sequence."""
    sequence = qmc.Sobol(d=3, scramble=False).fast_forward(1)  # the first point is a corner
    points = [
        qmc.scale(
            sequence.random(r.points), *np.transpose([r.first_bohr, r.second_bohr, (0, np.pi)])
        )
        for r in system.regions
    ]
    regions = np.repeat(np.arange(len(points)), [len(block) for block in points])
    return regions, np.concatenate(points)


def read_labels(path: Path, system: Triatomic, coordinates: Floats) -> Dataset:
    """The labels of `coordinates`, from a table whose columns 2 to 4 must repeat them."""
    try:
        table = pd.read_csv(path, float_precision="round_trip")
        names = [*table.columns[1:4], "energy_ev", *FORCE_COLUMNS * system.has_forces]
        values = table[names].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    except (OSError, EOFError, ValueError, KeyError) as error:
        raise PesweepError(f"{path}: cannot read the labels: {error}") from error
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise PesweepError(f"{path}, row {row + 1}: {names[column]} is not a finite number")
    advice = "The table must label the points that `regions` draws; h3 has `labels: compile`."
    if len(values) != len(coordinates):
        raise PesweepError(f"{path} has {len(values)} rows for {len(coordinates)} points. {advice}")
    for row, column in np.argwhere(abs(values[:, :3] - coordinates) > 1e-8)[:1]:
        raise PesweepError(
            f"{path}, row {row + 1}: {names[column]} is {values[row, column]}, "
            f"not {coordinates[row, column]}. {advice}"
        )
    forces = values[:, 4:].reshape(-1, 3, 3) if system.has_forces else None
    return Dataset(system.numbers, cartesian(coordinates), values[:, 3], forces)


def build(system: Triatomic, labels: Path) -> tuple[Dataset, dict[str, int]]:
    """The points that pass the filters, and how many each filter dropped in turn."""
    regions, coordinates = draw(system)
    drawn = read_labels(labels, system, coordinates)
    short = third_distance(coordinates) < system.shortest_third_bohr
    high = ~short & (drawn.energies > system.minimum_ev + system.ceiling_ev)
    kept, crowded = ~(short | high), np.zeros_like(short)
    flattened = drawn.positions.reshape(len(drawn), -1)
    for index, region in enumerate(system.regions):
        if region.spacing_bohr:
            inside = regions == index
            nearest, _ = KDTree(flattened[kept & ~inside]).query(flattened[kept & inside])
            crowded[kept & inside] = nearest < region.spacing_bohr
    dropped = {"short_third_distance": short, "energy": high, "near_duplicate": crowded}
    return drawn[kept & ~crowded], {name: int(mask.sum()) for name, mask in dropped.items()}
