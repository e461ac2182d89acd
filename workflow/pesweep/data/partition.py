"""Random splits of a dataset, shared by every architecture that is fitted to it."""

from typing import NamedTuple

import numpy as np

from pesweep.data.dataset import Ints
from pesweep.errors import PesweepError


class Partition(NamedTuple):
    """The indices of the frames in each part, in random order."""

    train: Ints
    validation: Ints
    test: Ints


def points_of(size: float, frames: int) -> int:
    """How many of `frames` a size means: it is a count, or below 1 a share."""
    return int(size) if size >= 1 else max(1, round(size * frames))


def partition(
    frames: int, train: float, validation: float, seed: int, index: int, groups: Ints | None = None
) -> Partition:
    """Split frames at random into a training, a validation and a test set.

    Args:
        frames: How many there are.
        train: The size of the training set, as `points_of` reads it.
        validation: Likewise. The test set has the rest.
        seed: With `index`, it fixes the draw.
        index: Which of a seed's partitions to give.
        groups: (frames,). Frames with one number stay together, so the sizes are then as near as
            the groups allow.
    """
    train, validation = points_of(train, frames), points_of(validation, frames)
    if train + validation >= frames or train < 2:
        raise PesweepError(
            f"train ({train:,}) and validation ({validation:,}) leave none of the "
            f"{frames:,} points to test on"
        )
    rng = np.random.default_rng([seed, index])
    if groups is None:
        return Partition(*np.split(rng.permutation(frames), [train, train + validation]))
    _, group_of_frame, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 3:
        raise PesweepError(
            f"the frames fall into {len(sizes)} group(s), and training, validation and test "
            "need one each"
        )
    # The groups are lined up at random, and the line is cut twice. Each part gets at least one.
    order = rng.permutation(len(sizes))
    ends = np.cumsum(sizes[order])
    last_train = min(int(abs(ends - train).argmin()), len(sizes) - 3)
    last_validation = int(abs(ends - train - validation).argmin())
    last_validation = min(max(last_validation, last_train + 1), len(sizes) - 2)
    part_of_group = np.searchsorted([last_train, last_validation], np.argsort(order))
    part_of_frame = part_of_group[group_of_frame]
    return Partition(*(rng.permutation(np.flatnonzero(part_of_frame == part)) for part in range(3)))
