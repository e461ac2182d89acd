"""What a file holds, before any label or unit is chosen, and how messages point into it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pesweep.data.dataset import Bools, Floats, Ints
from pesweep.data.elements import formula
from pesweep.data.reading.options import MAX_ATOMS
from pesweep.errors import PesweepError

MAX_FRAMES = 1_000_000
MAX_RANGES_SHOWN = 4


class DataError(PesweepError):
    """The place and the cause. Whoever opened the file puts its name in front."""


class IsolatedAtom(NamedTuple):
    """A frame of one atom, which gives a reference energy and is no point of the surface."""

    frame: int
    number: int
    scalars: dict[str, Any]


@dataclass(frozen=True)
class Frames:
    """A file's frames, in its own units. A "row" is an index into these arrays.

    Attributes:
        format: The kind of file, in words.
        numbers: (rows, atoms). They are zero for a table that does not name its atoms.
        positions: (rows, atoms, 3).
        indices: (rows,). Each row's frame number in the file, where isolated atoms count too.
        scalars: Each key's value in each row, or None where a frame lacks the key.
        vectors: (rows, atoms, 3) under each key, with NaN where absent or unreadable.
        per_atom: (rows, atoms) under each name of `keys.per_atom_name`, with NaN where absent.
        metadata: Values that hold for the whole file.
        cells: (rows, 3, 3), with a lattice vector in each row, if any frame is periodic.
        pbc: (rows, 3). Whether a frame is periodic along each lattice vector.
        lines: (rows,). Where each frame starts, in a text file.
        isolated_atoms: The frames of one atom.
        usual_energy_unit: The format's convention, which a statement or an option overrides.
        usual_length_unit: Likewise.
        groups: (rows,). The groups that pesweep stored with a dataset.
        nan_is_unlabelled: NaN marks a point that was never labelled, and is no damage.
    """

    format: str
    numbers: Ints
    positions: Floats
    indices: Ints
    scalars: dict[str, Sequence[Any]]
    vectors: dict[str, Floats] = field(default_factory=dict)
    per_atom: dict[str, Floats] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    cells: Floats | None = None
    pbc: Bools | None = None
    lines: Ints | None = None
    isolated_atoms: Sequence[IsolatedAtom] = ()
    usual_energy_unit: str | None = None
    usual_length_unit: str | None = None
    groups: Ints | None = None
    nan_is_unlabelled: bool = False

    def __len__(self) -> int:
        return len(self.positions)

    def place(self, row: int) -> str:
        """A row as a message names it."""
        return place(self.indices[row], None if self.lines is None else self.lines[row])

    def where(self, keep: Bools) -> "Frames":
        """The rows that a mask keeps."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep).tolist()
        changes: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(
            self,
            scalars={key: [column[row] for row in rows] for key, column in self.scalars.items()},
            vectors={key: values[rows] for key, values in self.vectors.items()},
            per_atom={key: values[rows] for key, values in self.per_atom.items()},
            **changes,
        )


def first_true(mask: Bools) -> int | None:
    """The first index at which `mask` is true, or None."""
    return int(mask.argmax()) if mask.any() else None


def place(frame: int, line: int | None = None) -> str:
    """A frame as a message names it, with its line if the file is text."""
    return f"frame {frame}" if line is None else f"frame {frame} (line {line})"


def frame_ranges(frames: Ints) -> str:
    """Ascending frame numbers in few words: "frames 0-39, 52"."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1)[:MAX_RANGES_SHOWN] + 1)
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    if len(runs) > MAX_RANGES_SHOWN:
        shown[-1] = f"and {len(runs[-1]):,} more"
    return f"{'frames' if len(frames) > 1 else 'frame'} {', '.join(shown)}"


def other_composition(
    where: str, numbers: Iterable[int], first_frame: int, first_numbers: Iterable[int]
) -> DataError:
    """The error for the frame at `where`, whose atoms are not those of the first."""
    return DataError(
        f"{where} is {formula(numbers)}, but frame {first_frame} is {formula(first_numbers)}. "
        "A fit is of one composition: put each in a file of its own."
    )


def check_atom_count(atoms: int, frame: int = 0) -> None:
    """Raise unless a molecule may have this many atoms."""
    if not 2 <= atoms <= MAX_ATOMS:
        raise DataError(
            f"frame {frame} has {atoms:,} atom(s); a molecule may have 2 to {MAX_ATOMS}"
        )


def check_frame_count(frames: int) -> None:
    """Raise if there are more frames than the limit."""
    if frames > MAX_FRAMES:
        raise DataError(f"there are at least {frames:,} frames; the limit is {MAX_FRAMES:,}")
