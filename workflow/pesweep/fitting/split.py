"""Which frames a fit trains, validates and tests on."""

from math import ceil
from typing import NamedTuple

import numpy as np

from pesweep.data.dataset import Bools, Dataset, Floats, Ints
from pesweep.data.partition import Partition, partition, points_of
from pesweep.errors import PesweepError
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.start import Start

MIN_FRAMES = 20
HELD_SHARE = 0.1
MAX_HELD = 5000
# A larger molecule's frames are so slow to evaluate that scoring them all would rival the training.
MAX_SMALL_ATOMS = 5
MAX_HELD_ATOMS = 9000  # over all the frames of one part


class Split(NamedTuple):
    """A fit's frames, as indices into its dataset."""

    frames: Partition  # the training frames that matter most come first
    deciding: Ints  # the frames that choose which weights to keep


def split(data: Dataset, spec: FitSpec, start: Start | None = None) -> Split:
    """A smaller training set is the start of the whole one, with the same held-out frames."""
    if start is None:
        frames = _drawn(data, spec)
        deciding = frames.validation
    else:
        frames, deciding = _as_before(data, start)
    if spec.train_size and spec.train_size > len(frames.train):
        raise PesweepError(
            f"train_size: there are {len(frames.train):,} training frames, not {spec.train_size:,}"
        )
    return Split(frames._replace(train=frames.train[: spec.train_size]), deciding)


def max_held(atoms: int) -> int:
    """The most frames that a fit holds out to validate, or to test, unless it is told how many."""
    return MAX_HELD if atoms <= MAX_SMALL_ATOMS else MAX_HELD_ATOMS // atoms


def scored_training_frames(data: Dataset, frames: Partition) -> Ints:
    """Those that give a fit's training errors: all, or for a large molecule an even sample."""
    if len(data.numbers) <= MAX_SMALL_ATOMS:
        return frames.train
    return frames.train[:: ceil(len(frames.train) / max_held(len(data.numbers)))]


def _drawn(data: Dataset, spec: FitSpec) -> Partition:
    is_test = _given_test_set(data)
    free = np.flatnonzero(~is_test)
    if spec.train is None and len(free) < MIN_FRAMES:
        raise PesweepError(f"it has {len(free)} frames, and a fit needs {MIN_FRAMES}")
    usual = min(round(HELD_SHARE * len(free)), max_held(len(data.numbers)))
    validation = points_of(spec.validation or usual, len(free))
    groups = None if data.groups is None else data.groups[free]
    if not is_test.any():
        train = spec.train or max(1, len(free) - validation - usual)
        return partition(len(free), train, validation, spec.seed, spec.partition, groups)

    # Two of the three parts together are the validation set.
    validation = max(2, validation)
    train = max(1, len(free) - validation)
    drawn = partition(len(free), train, validation // 2, spec.seed, spec.partition, groups)
    training = drawn.train[: points_of(spec.train, len(free))] if spec.train else drawn.train
    held = np.append(drawn.validation, drawn.test)
    return Partition(free[training], free[held], np.flatnonzero(is_test))


def _given_test_set(data: Dataset) -> Bools:
    return np.zeros(len(data), bool) if data.is_test is None else data.is_test


def _as_before(data: Dataset, start: Start) -> Split:
    """Frames that the model held out stay so, with their groups. The rest are trained on."""
    is_test = _given_test_set(data)
    is_validation = _with_groups(data, start.held_out.get("validation"))
    was_test = _with_groups(data, start.held_out.get("test"))
    if is_test.any():
        is_validation |= was_test
    else:
        is_test = was_test
    train = np.flatnonzero(~is_validation & ~is_test)
    validation = np.flatnonzero(is_validation & ~is_test)
    test = np.flatnonzero(is_test)
    if not (len(train) and len(validation) and len(test)):
        raise PesweepError(
            f"it should hold the frames that {start.path} was fitted to as well as the new ones, "
            "so that the test set can be kept"
        )
    # Validation alone would keep the earlier weights, before they have learnt the new points. So
    # the training frames that those miss most have a say too.
    errors = data.energies[train] - start.potential.predict(data.positions[train], False)[0]
    worst, rest = np.split(train[np.argsort(-abs(errors))], [1 + len(validation) // 10])
    train = np.append(worst, np.random.default_rng(0).permutation(rest))
    return Split(Partition(train, validation, test), np.append(validation, worst))


def _with_groups(data: Dataset, positions: Floats | None) -> Bools:
    """Which frames repeat one of `positions`, or share a group with one that does."""
    from pesweep.data.repeats import found_among  # it imports SciPy, which few jobs need

    if positions is None:
        return np.zeros(len(data), bool)
    found = found_among(data, positions)
    return found if data.groups is None else np.isin(data.groups, data.groups[found])
