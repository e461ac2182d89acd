"""What a file says of one matter, such as its charge, under any key and in any frame."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pesweep.data.dataset import Ints
from pesweep.data.reading.frames import Frames, frame_ranges
from pesweep.data.reading.values import is_blank

MAX_SHOWN = 4


class Claim(NamedTuple):
    """One thing that some frames say.

    Attributes:
        value: What it means, or None if that is not understood.
        text: How the file puts it, such as "charge=-1".
        frames: The numbers of the frames that say so.
    """

    value: Any
    text: str
    frames: Ints


def frames_by_value(frames: Frames, column: Iterable[Hashable]) -> dict[Any, Ints]:
    """The numbers of the frames that have each value of a column. Blank values are left out."""
    rows = defaultdict(list)
    for row, value in enumerate(column):
        rows[value].append(row)
    return {value: frames.indices[x] for value, x in rows.items() if not is_blank(value)}


def claims_under(
    frames: Frames, is_key: Callable[[str], bool], meaning: Callable[[Any], Any]
) -> list[Claim]:
    """The claims under the keys that `is_key` picks, in the metadata and in the frames."""
    claims = []
    for key, value in frames.metadata.items():
        if is_key(key) and not is_blank(value):
            claims.append(Claim(meaning(value), f"{key}={value}", frames.indices))
    for key in filter(is_key, frames.scalars):
        for value, where in frames_by_value(frames, frames.scalars[key]).items():
            claims.append(Claim(meaning(value), f"{key}={value}", where))
    return claims


def differ(claims: Sequence[Claim]) -> bool:
    """Whether the claims mean different things. Those not understood are compared as text."""
    return len({claim.text if claim.value is None else claim.value for claim in claims}) > 1


def silent_frames(frames: Frames, claims: Sequence[Claim]) -> Ints:
    """The numbers of the frames that make none of one or more claims."""
    if any(len(claim.frames) == len(frames) for claim in claims):
        return frames.indices[:0]
    return np.setdiff1d(frames.indices, np.concatenate([claim.frames for claim in claims]))


def described(claims: Sequence[Claim]) -> str:
    """The claims for a message: "charge=0 in frames 0-39; charge=-1 in frames 40-59"."""
    shown = [f"{claim.text} in {frame_ranges(claim.frames)}" for claim in claims[:MAX_SHOWN]]
    if len(claims) > MAX_SHOWN:
        shown.append(f"and {len(claims) - MAX_SHOWN:,} more values")
    return "; ".join(shown)
