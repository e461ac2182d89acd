"""What a file holds, before any label or unit is chosen."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Any

import numpy as np

from pesweep.data.dataset import Floats, Ints
from pesweep.data.elements import formula
from pesweep.data.reading.options import MAX_ATOMS
from pesweep.errors import PesweepError

MAX_FRAMES = 1_000_000
FORTRAN_AND_TYPESET = str.maketrans("Dd−", "ee-")


class DataError(PesweepError):
    """The place and the cause. Whoever opened the file puts its name in front."""


@dataclass
class Frames:
    format: str
    numbers: Ints  # (frames, atoms)
    positions: Floats
    scalars: dict[str, Sequence[Any]]  # None where a frame lacks the key
    vectors: dict[str, Floats]  # (frames, atoms, 3), with NaN where absent or unreadable
    energy_unit: str | None = None  # as far as the file or its format fixes them
    length_unit: str | None = None
    lines: Sequence[int] = ()  # where each frame starts, in a text file
    key_units: dict[str, str] = field(default_factory=dict)  # an energy unit for one key

    def place(self, frame: int) -> str:
        return place(frame, self.lines[frame] if len(self.lines) else None)


def place(frame: int, line: int | None = None) -> str:
    return f"frame {frame}" + f" (line {line})" * (line is not None)


def option(name: str) -> str:
    return f"--{name.replace('_', '-')}" + f" ({name} in Python or a config)" * ("_" in name)


def mixed(where: str, numbers: Iterable[int], first: Iterable[int]) -> DataError:
    return DataError(
        f"{where} is {formula(numbers)}, but frame 0 is {formula(first)}. A fit is of one "
        "composition: put each in a file of its own, and leave out isolated atoms."
    )


def periodic(where: str) -> DataError:
    return DataError(
        f"{where} has a periodic cell, and pesweep fits isolated molecules. If the cell is only a "
        'box around one, make the molecule whole and save it with pbc="F F F".'
    )


def check_size(frames: int, atoms: int) -> None:
    if not 2 <= atoms <= MAX_ATOMS:
        raise DataError(f"frame 0 has {atoms:,} atom(s); a molecule may have 2 to {MAX_ATOMS}")
    if frames > MAX_FRAMES:
        raise DataError(f"it has about {frames:,} frames; the limit is {MAX_FRAMES:,}")


def number(value: Any) -> float:
    """NaN if it is not one."""
    try:
        text = value.translate(FORTRAN_AND_TYPESET) if isinstance(value, str) else value
        return nan if isinstance(value, bool) else float(text)
    except (ValueError, TypeError):
        return nan


def numbers_in(words: Sequence[Any]) -> list[float]:
    try:
        return list(map(float, words))
    except (ValueError, TypeError):
        return list(map(number, words))


def is_cut_short(last_words: Sequence[str]) -> bool:
    """Whether a column's last number has lost some of the decimals that those before it have."""
    *earlier, last = (len(word.partition(".")[2]) for word in last_words)
    return len(earlier) >= 5 and len(set(earlier)) == 1 and last < earlier[0] > 3


class Collector:
    """Gathers the frames of formats that give them one at a time."""

    def __init__(self) -> None:
        self.numbers: list[Sequence[int]] = []
        self.lines: list[int] = []
        self._positions = array("d")
        self._scalars: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        self._vectors: defaultdict[str, tuple[list[int], array[float]]]
        self._vectors = defaultdict(lambda: ([], array("d")))

    def add(
        self,
        numbers: Sequence[int],
        positions: Iterable[float],
        scalars: Mapping[str, Any],
        vectors: Mapping[str, Iterable[float]],
        line: int | None = None,
    ) -> None:
        frame = len(self.numbers)
        if frame and len(numbers) != len(self.numbers[0]):
            raise mixed(place(frame, line), numbers, self.numbers[0])
        check_size(frame + 1, len(numbers))
        self.numbers.append(numbers)
        self.lines += [line] if line else []
        self._positions.extend(positions)
        for key, value in scalars.items():
            self._scalars[key][frame] = value
        for key, values in vectors.items():
            self._vectors[key][0].append(frame)
            self._vectors[key][1].extend(values)

    def frames(self, kind: str, energy_unit: str | None) -> Frames:
        if not self.numbers:
            raise DataError("it holds no frames")
        shape = len(self.numbers), len(self.numbers[0]), 3
        vectors = {key: np.full(shape, nan) for key in self._vectors}
        for key, (frames, values) in self._vectors.items():
            vectors[key][frames] = np.reshape(values, (-1, *shape[1:]))
        scalars = {key: [*map(given.get, range(shape[0]))] for key, given in self._scalars.items()}
        geometry = np.array(self.numbers), np.reshape(self._positions, shape)
        return Frames(kind, *geometry, {**scalars}, vectors, energy_unit, "angstrom", self.lines)
