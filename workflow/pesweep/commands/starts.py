"""Read the geometries that `learn` and `propose` begin from."""

from pathlib import Path

import numpy as np

from pesweep.data.dataset import ElectronicState, Floats
from pesweep.data.reading.geometries import read_geometries
from pesweep.data.reading.options import Reading
from pesweep.data.symmetry import matching_order
from pesweep.errors import PesweepError


def read_starts(
    paths: list[Path], reading: Reading
) -> tuple[tuple[int, ...], Floats, ElectronicState]:
    """The first frame's atoms, all frames in that order in bohr, and the state that they share."""
    files = {path: read_geometries(path, reading) for path in paths}
    numbers = tuple(files[paths[0]].numbers[0].tolist())
    if len(numbers) < 3:
        raise PesweepError(f"{paths[0]} has {len(numbers)} atoms, and should have 3 or more")
    starts, state = [], ElectronicState()
    for path, read in files.items():
        if sorted(read.numbers[0]) != sorted(numbers):
            raise PesweepError(f"{path} has other atoms than {paths[0]}")
        if read.state.contradicts(state):
            raise PesweepError(f"{path} has {read.state}, but an earlier file has {state}")
        state = state.completed_by(read.state)
        order = matching_order(read.numbers, numbers)
        starts.append(np.take_along_axis(read.positions, order[..., None], 1))
    return numbers, np.concatenate(starts), state
