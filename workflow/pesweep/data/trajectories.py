"""Find the stretches of a dataset whose frames follow one another, as those of a trajectory do.

A scan or a grid has near-copies side by side too, but holding out a block of one would test
extrapolation. They are told apart by their paths: a scan goes straight on, and a grid holds a
distance fixed while it steps another, whereas a trajectory keeps turning.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from pesweep.data.dataset import Dataset, Floats, Ints
from pesweep.data.neighbours import inverse_distances, sample

MIN_FRAMES = 40
# A near-copy is nearer than this share of the distance to a frame some tens of places on.
NEAR = 0.6
MIN_LAG, MAX_LAG = 10, 50
WINDOW = 41  # frames over which steps are smoothed
JUMP = 4.0  # a step this many times the usual one starts another trajectory
SAME_SHAPE = 1e-7  # in 1/bohr
MIN_SHARE = 0.1  # of the frames that must lie in trajectories
# The angle in radians through which a path must turn: a short one of many, and a long one.
MIN_TURNING_SHORT, MIN_TURNING_LONG = 2.0, 15.0
# A block should be this many times the run of near-copies, and yet one of many.
CORRELATION_LENGTHS = 20
USUAL_BLOCKS, MIN_BLOCKS = 50, 20


class Blocks(NamedTuple):
    """Runs of consecutive frames that a split should keep together.

    Attributes:
        labels: (frames,). The frames of one block share a number. Any other frame has its own.
        length: The frames that a block has at most, but for rounding.
        frames: How many frames are in trajectories.
    """

    labels: Ints
    length: int
    frames: int

    def __str__(self) -> str:
        which = "The" if self.frames == len(self.labels) else f"{self.frames:,} of the"
        return (
            f"{which} frames are near-copies of their neighbours, as in a trajectory, so they are "
            f"split in blocks of up to {self.length:,} consecutive frames."
        )


def trajectory_blocks(data: Dataset) -> Blocks | None:
    """The blocks of the data's trajectories, or None if it has none."""
    # Two atoms have one coordinate, so every test frame lies between training frames anyway.
    if len(data.numbers) < 3 or len(data) < MIN_FRAMES:
        return None
    shapes = inverse_distances(data.positions)
    # A rejected Monte Carlo move repeats its frame, and is no step of the path.
    moved = np.append(True, _apart(shapes[1:], shapes[:-1]) > SAME_SHAPE)
    path = shapes[moved]
    if len(path) < MIN_FRAMES:
        return None
    runs = [run for run in _runs(path) if _keeps_turning(path[run.start : run.stop], len(path))]
    if sum(map(len, runs)) < MIN_SHARE * len(path) or _is_grid(path, runs):
        return None

    length = _block_length(path, runs)
    labels = np.arange(len(path))
    in_runs = np.zeros(len(path), bool)
    for run in runs:
        in_runs[run.start : run.stop] = True
        for block in np.array_split(run, -(-len(run) // length)):
            labels[block] = block[0]
    step_of_frame = np.cumsum(moved) - 1
    labels = labels[step_of_frame]
    return Blocks(labels, int(np.bincount(labels).max()), int(in_runs[step_of_frame].sum()))


def _apart(first: Floats, second: Floats) -> Floats:
    return np.linalg.norm(first - second, axis=-1)


def _runs(path: Floats) -> list[range]:
    """The stretches in which each frame is a near-copy of the one before."""
    steps = _apart(path[1:], path[:-1])
    starts = np.arange(len(steps))
    # Against frames a little further on, and not against all: data that are only ordered by
    # region have those as near as the next one.
    lags = MIN_LAG + starts * 17 % (min(MAX_LAG, len(path) // 2) - MIN_LAG + 1)
    partners = np.where(starts + lags < len(path), starts + lags, starts - lags)
    usual_step = median_filter(steps, WINDOW, mode="mirror")
    usual_far = median_filter(_apart(path[starts], path[partners]), WINDOW, mode="mirror")
    follows = (usual_step < NEAR * usual_far) & (steps < JUMP * usual_step)
    edges = [0, *(np.flatnonzero(~follows) + 1).tolist(), len(path)]
    runs = [range(start, stop) for start, stop in pairwise(edges) if stop - start > 3]
    return [run for run in runs if _moves_on(path[run.start : run.stop])]


def _moves_on(run: Floats) -> bool:
    """Whether three steps lead further than one, as they do not among unrelated frames."""
    return bool(np.median(_apart(run[3:], run[:-3])) > 1.3 * np.median(_apart(run[1:], run[:-1])))


def _keeps_turning(run: Floats, total: int) -> bool:
    # Long strides pass over the jitter of a relaxed scan.
    steps = np.diff(run[:: max(1, len(run) // 50)], axis=0)
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True).clip(SAME_SHAPE)
    turning = np.arccos((directions[1:] * directions[:-1]).sum(1).clip(-1, 1)).sum()
    needed = np.interp(len(run) / total, [0.05, 0.2], [MIN_TURNING_SHORT, MIN_TURNING_LONG])
    return bool(turning > needed)


def _is_grid(path: Floats, runs: list[range]) -> bool:
    """Whether some distance stands still in most steps, and yet takes different values."""
    starts = sample(np.concatenate([run[:-1] for run in runs]))
    distances = 1 / path[starts]
    changes = abs(1 / path[starts + 1] - distances)
    largest = changes.max(1, keepdims=True)
    still = (changes < 0.003 * largest).mean(0) > 0.6
    # A bond that is constrained throughout a trajectory takes one value.
    varies = np.ptp(distances, axis=0) > 0.1 * np.median(largest)
    return bool((still & varies).any())


def _block_length(path: Floats, runs: list[range]) -> int:
    frames = sample(np.concatenate(runs), 2000)
    unrelated = np.median(_apart(path[frames], path[np.roll(frames, 1)]))
    # The correlation length: how many frames on a frame stops being a near-copy.
    lag = 1
    while lag < len(path) / MIN_BLOCKS:
        later = np.minimum(frames + lag, len(path) - 1)
        if np.median(_apart(path[frames], path[later])) > NEAR * unrelated:
            break
        lag += 1 + lag // 4
    wanted = CORRELATION_LENGTHS * lag
    # A short trajectory makes do with fewer blocks, before it makes do with very short ones.
    longest = np.clip(wanted / 2, len(path) / USUAL_BLOCKS, len(path) / MIN_BLOCKS)
    return int(min(wanted, longest))
