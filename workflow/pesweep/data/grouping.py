"""The groups of frames that a split must keep together, so that the test set tests something."""

from dataclasses import replace

import numpy as np

from pesweep.data.dataset import Dataset
from pesweep.data.repeats import with_repeats_grouped
from pesweep.data.trajectories import trajectory_blocks


def for_splitting(data: Dataset) -> tuple[Dataset, str | None]:
    """The data with the groups that a default split respects, and a sentence if it has blocks.

    Repeats are always together. So are the groups that the data have, or else the blocks of any
    trajectories among the frames.
    """
    blocks = trajectory_blocks(data) if data.groups is None else None
    grouped = with_repeats_grouped(data)
    if blocks is None:
        return grouped, None
    assert grouped.groups is not None
    # A repeat moves to the block of its first occurrence. Joining the two blocks instead could
    # chain them all, where a trajectory passes through the same shapes again.
    first_occurrence = np.unique(grouped.groups, return_index=True)[1][grouped.groups]
    groups = np.unique(blocks.labels[first_occurrence], return_inverse=True)[1]
    return replace(data, groups=groups), str(blocks)
