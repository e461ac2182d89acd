"""Random splits of a dataset, shared by every architecture that is fitted to it."""

from typing import NamedTuple

import numpy as np

from pesweep.data.dataset import Ints
from pesweep.errors import PesweepError


class Partition(NamedTuple):
    train: Ints
    validation: Ints
    test: Ints


def points_of(size: float, frames: int) -> int:
    """A size below 1 is a share of the frames."""
    return int(size) if size >= 1 else max(1, round(size * frames))


def partition(
    frames: int, train: float, validation: float, seed: int, index: int, groups: Ints | None = None
) -> Partition:
    """Frames of one group stay together, so the sizes are then as near as the groups allow."""
    train, validation = points_of(train, frames), points_of(validation, frames)
    if train + validation >= frames or train < 2:
        raise PesweepError(
            f"train ({train:,}) and validation ({validation:,}) leave none of the "
            f"{frames:,} points to test on"
        )
    rng = np.random.default_rng([seed, index])
    if groups is None:
        return Partition(*np.split(rng.permutation(frames), [train, train + validation]))
    _, kinds, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 3:
        raise PesweepError(
            f"the frames fall into {len(sizes)} group(s), and training, validation and test "
            "need one each"
        )
    order = rng.permutation(len(sizes))
    ends = np.cumsum(sizes[order])
    first = min(int(abs(ends - train).argmin()), len(sizes) - 3)
    second = int(np.clip(abs(ends - train - validation).argmin(), first + 1, len(sizes) - 2))
    part = np.searchsorted([first, second], np.argsort(order))[kinds]
    return Partition(*(rng.permutation(np.flatnonzero(part == kind)) for kind in range(3)))
