"""From a user's frames to the dataset that a fit splits. The command and campaigns share it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pesweep.data.audit.report import audit
from pesweep.data.dataset import Dataset, concatenate
from pesweep.data.elements import symbols
from pesweep.data.grouping import for_splitting
from pesweep.data.reading.labelled import Labelled, read_labelled
from pesweep.data.reading.options import Reading
from pesweep.data.repeats import found_among
from pesweep.errors import PesweepError
from pesweep.fitting.continuing import check_continues, lost_frames_note
from pesweep.fitting.start import Start


def prepare(
    read: Labelled,
    reading: Reading,
    test_paths: Sequence[Path] = (),
    start: Start | None = None,
    group: bool = True,
) -> tuple[Dataset, list[str]]:
    """Group the frames so that no split leaks, and join a given test set to them.

    Args:
        read: The frames to fit, which have passed the audit.
        reading: The options that they were read with, which hold for the test files too.
        test_paths: The files of a given test set.
        start: The model that the fit goes on from. The frames must agree with it.
        group: Whether to keep repeats, and a trajectory's neighbours, in one part of a split.

    Returns:
        The dataset, and a sentence for each thing about it that the user should know.
    """
    data, note = for_splitting(read.data) if group else (read.data, None)
    notes = [note]
    if start is not None:
        check_continues(read, start)
        notes.append(lost_frames_note(data, start))
    if test_paths:
        test, test_notes = _read_test_set(test_paths, reading, data, start)
        repeated = found_among(data, test.positions)
        if repeated.any():
            test_notes.append(f"{repeated.sum():,} frame(s) repeat a test frame, and are left out.")
        data = _with_test_set(data[~repeated], test)
        notes += test_notes
    return data, [note for note in notes if note]


def _read_test_set(
    paths: Sequence[Path], reading: Reading, data: Dataset, start: Start | None
) -> tuple[Dataset, list[str]]:
    # These three options are about the frames of the other files.
    changes: dict[str, Any] = {"drop": (), "group_by": None, "ceiling_ev": None}
    changes["atoms"] = symbols(data.numbers)
    if data.forces is None:
        changes["forces"] = False
    read = read_labelled(paths, reading.model_copy(update=changes))
    audit(read).require()
    test = read.data
    if test.targets.keys() != data.targets.keys():
        raise PesweepError(
            f"{read.path} has no forces to test on. Give --no-forces to fit energies alone."
        )
    if test.state.contradicts(data.state):
        raise PesweepError(f"{read.path} has {test.state}, and the frames to fit {data.state}")
    if start is not None and found_among(test, start.potential.domain.examples_bohr).any():
        raise PesweepError(f"{start.path} was trained on frames of {read.path}, so that is no test")

    notes = []
    if read.dropped.get("failed_calculation"):
        places = ", ".join(read.place(frame) for frame in read.failed[:20])
        notes.append(
            f"The test set's {len(read.failed):,} failed calculation(s) are left out: {places}."
        )
    if reading.ceiling_ev is not None:
        low = test.energies <= data.energies.min() + reading.ceiling_ev
        if not low.any():
            raise PesweepError(f"every frame of {read.path} lies above the ceiling")
        if not low.all():
            notes.append(f"{(~low).sum():,} test frame(s) lie above the ceiling, and are left out.")
        test = test[low]
    return test, notes


def _with_test_set(data: Dataset, test: Dataset) -> Dataset:
    if not len(data):
        raise PesweepError("every frame to fit repeats one of the test set")
    groups = None
    if data.groups is not None:
        groups = np.append(data.groups, data.groups.max() + 1 + np.arange(len(test)))
    is_test = np.arange(len(data) + len(test)) >= len(data)
    return replace(concatenate([data, test]), groups=groups, is_test=is_test)
