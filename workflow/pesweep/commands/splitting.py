"""The partition of a single fit: drawn afresh, or carried over from an earlier model."""

from pathlib import Path

import numpy as np

from pesweep.data.dataset import Dataset, Ints
from pesweep.data.partition import Partition, partition
from pesweep.data.repeats import found_among
from pesweep.errors import PesweepError
from pesweep.files import read_arrays
from pesweep.models.potential import Potential

FEWEST_FRAMES, HELD_SHARE, MOST_HELD = 20, 0.1, 5000
OTHER_ZERO_EV = 0.5


def first_partition(file: Path, data: Dataset, seed: int) -> Partition:
    if len(data) < FEWEST_FRAMES:
        raise PesweepError(f"{file} has {len(data)} frames, and a fit needs {FEWEST_FRAMES}")
    held = min(round(HELD_SHARE * len(data)), MOST_HELD)
    try:
        return partition(len(data), len(data) - 2 * held, held, seed, 0, data.groups)
    except PesweepError as error:
        raise PesweepError(f"{file}: {error}") from None


def continued_partition(file: Path, data: Dataset, model: Path, earlier: Potential) -> Partition:
    """Frames that the earlier model held out stay so, with their groups. The rest train."""
    assert data.groups is not None
    if data.numbers != earlier.numbers:
        raise PesweepError(f"{model} has other atoms than {file}, or has them in another order")
    arrays, parts = read_arrays(model)[1], np.zeros(len(data), int)
    for part, name in enumerate(("validation", "test"), 1):
        found = found_among(data, arrays[f"held_out/{name}"])
        parts[np.isin(data.groups, data.groups[found])] = part
    frames = Partition(*(np.flatnonzero(parts == part) for part in range(3)))
    if not all(map(len, frames)):
        raise PesweepError(
            f"{file} should hold the frames that {model} was fitted to as well as the new ones, "
            "so that its test set can be kept"
        )
    test = data[frames.test]
    if (
        abs(shift := np.median(test.energies - earlier.predict(test.positions, False)[0]))
        > OTHER_ZERO_EV
    ):
        raise PesweepError(
            f"{file} lies {shift:.3g} eV from {model}: is it on another energy zero?"
        )
    return frames._replace(train=np.random.default_rng(0).permutation(frames.train))


def worst_fitted(earlier: Potential, data: Dataset, frames: Partition) -> Ints:
    """The training frames that the earlier model misses most, which new ones are among."""
    train = data[frames.train]
    errors = abs(earlier.predict(train.positions, False)[0] - train.energies)
    return frames.train[np.argsort(-errors)[: 1 + len(frames.validation) // 10]]
