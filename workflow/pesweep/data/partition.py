"""Random splits of a dataset, shared by every architecture that is fitted to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pesweep.errors import PesweepError


class Partition(NamedTuple):
    train: NDArray[np.int64]
    validation: NDArray[np.int64]
    test: NDArray[np.int64]


def partition(frames: int, train: int, validation: int, seed: int, index: int) -> Partition:
    if train + validation >= frames:
        raise PesweepError(
            f"train ({train:,}) and validation ({validation:,}) leave none of the "
            f"{frames:,} points to test on"
        )
    order = np.random.default_rng([seed, index]).permutation(frames)
    return Partition(*np.split(order, [train, train + validation]))
