"""Whether some frames continue those that an earlier model was fitted to."""

import numpy as np
from scipy.spatial import KDTree

from pesweep.data.dataset import Bools, Dataset, Floats
from pesweep.data.reading.labelled import Labelled
from pesweep.data.repeats import found_among, shapes
from pesweep.errors import PesweepError
from pesweep.fitting.start import Start

OTHER_ZERO_EV = 0.5  # of the old frames, which may have been labelled again at another level
MIN_OFFSET_EV = 0.05  # of the new frames
MIN_WITNESSES = 3
MAX_COMPARED = 20_000
NAMED = 20


def _known_positions(start: Start) -> Floats:
    """Those that the model file holds: some of its training frames, and all held-out ones."""
    return np.concatenate([start.potential.domain.examples_bohr, *start.held_out.values()])


def lost_share(data: Dataset, start: Start) -> float:
    """The share of the model's frames that `data` lack, judged by those that its file holds."""
    known = Dataset(data.numbers, _known_positions(start), {})
    return float(1 - found_among(known, data.positions).mean())


def lost_frames_note(data: Dataset, start: Start) -> str | None:
    """What to tell the user, if frames that the model was fitted to are missing from `data`."""
    share = lost_share(data, start)
    if not share:
        return None
    return (
        f"About {100 * share:.2g}% of the frames that {start.path} was fitted to are missing from "
        "these data. The new model may forget them, and its range and test set are those of the "
        "frames that are left. Name the old file too, to keep them."
    )


def check_continues(read: Labelled, start: Start) -> None:
    """Raise unless the frames have the model's atoms, charge, spin and energy zero."""
    data, earlier = read.data, start.potential
    if data.numbers != earlier.numbers:
        raise PesweepError(
            f"{read.path}: {start.path} has other atoms, or has them in another order"
        )
    if data.state.contradicts(earlier.state):
        raise PesweepError(f"{read.path} has {data.state}, but {start.path} has {earlier.state}")

    errors = data.energies - earlier.predict(data.positions, False)[0]
    is_old = found_among(data, _known_positions(start))
    if not is_old.any():
        return  # the split says what is missing
    shift = float(np.median(errors[is_old]))
    if abs(shift) > OTHER_ZERO_EV:
        raise PesweepError(
            f"{read.path}: it lies {shift:.3g} eV from {start.path}: is it on another energy zero?"
        )
    if "energies" in read.used.despite:
        return
    offset, shifted = _on_another_zero(data, errors - shift, is_old)
    if shifted.any():
        frames = read.frames[shifted]
        places = ", ".join(read.place(frame) for frame in frames[:NAMED])
        if len(frames) > NAMED:
            places += f", and {len(frames) - NAMED:,} more up to {read.place(frames[-1])}"
        raise PesweepError(
            f"{read.path}: {len(frames):,} new frames all lie {offset:+.3g} eV from {start.path}, "
            "also where that had data, so they seem to be on another energy zero, or from another "
            f"level of theory. Frames: {places}. If they are right, give --despite energies."
        )


def _on_another_zero(data: Dataset, errors: Floats, is_old: Bools) -> tuple[float, Bools]:
    """The offset that some new frames share, and which those are.

    A new frame may be far off because the model had no data there. So only those that lie as near
    to the old frames as those do to each other bear witness, and they must agree on one offset.
    """
    nothing = 0.0, np.zeros(len(data), bool)
    noise = float(np.quantile(abs(errors[is_old]), 0.9))
    limit = max(MIN_OFFSET_EV, 10 * noise, 1.5 * abs(errors[is_old]).max())
    far_off = np.flatnonzero(abs(errors) > limit)[:MAX_COMPARED]
    if len(far_off) < MIN_WITNESSES:
        return nothing
    old = shapes(data.numbers, data.positions[is_old])
    tree = KDTree(old)
    spacing = np.quantile(tree.query(old, k=2)[0][:, 1], 0.95)
    is_near = tree.query(shapes(data.numbers, data.positions[far_off]))[0] <= spacing
    witnesses = errors[far_off[is_near]]
    if len(witnesses) < MIN_WITNESSES:
        return nothing
    offset = float(np.median(witnesses))
    tolerance = max(3 * noise, 0.1 * abs(offset))
    if (abs(witnesses - offset) <= tolerance).sum() < max(MIN_WITNESSES, len(witnesses) / 2):
        return nothing
    return offset, abs(errors - offset) <= max(tolerance, abs(offset) / 3)
