"""Plain and extended XYZ.

ASE's file reader is not used, since that stops without a word at a blank line, and cannot say
where a file is broken.
"""

import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from pesweep.data.reading import comments, keys
from pesweep.data.reading.atom_labels import LabelError, read_labels
from pesweep.data.reading.cells import Box
from pesweep.data.reading.collector import Collector
from pesweep.data.reading.extended import EXTENDED, Layout, read_extended
from pesweep.data.reading.frames import (
    DataError,
    Frames,
    check_atom_count,
    check_frame_count,
    place,
)
from pesweep.data.reading.options import MAX_ATOMS
from pesweep.data.reading.values import NUMBER, is_cut_short, numbers_in

ATOM_LINE = re.compile(rf"\s*\w+(\s+{NUMBER}){{3}}", re.I)
ATOM_COUNT = re.compile(r"[1-9][0-9]{0,8}")
POSITIONS_ALONE = Layout(4, 0, {"pos": slice(1, 4)}, {})
WITH_FORCES = Layout(7, 0, {"pos": slice(1, 4), keys.UNNAMED_COLUMNS: slice(4, 7)}, {})


class _Block(NamedTuple):
    start: int  # the number of the frame's first line
    comment: str
    atom_lines: list[tuple[int, str]]  # each with its number
    remarks: dict[str, Any]  # what the `#` lines before it have stated


def read_xyz(content: bytes) -> Frames:
    """The frames of an XYZ file, which is plain throughout or extended throughout."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace")
    lines = ((index, line) for index, line in enumerate(text, 1) if not line.isspace())
    collector = Collector()
    extended = None
    last_words: deque[str] = deque(maxlen=20)
    for frame, block in enumerate(_blocks(lines)):
        if frame == 0:
            extended = bool(EXTENDED.search(block.comment))
            _refuse_far_too_many(content, len(block.atom_lines))
        elif bool(EXTENDED.search(block.comment)) != extended:
            raise DataError(f"{place(frame, block.start)}: plain and extended XYZ are mixed here")
        rows = [line.split() for _, line in block.atom_lines]
        scalars, box, layout = _read_comment(frame, block, bool(extended), len(rows[0]))
        numbers, masses = _read_elements(frame, block, rows, layout)
        vectors = {
            key: numbers_in([word for row in rows for word in row[columns]])
            for key, columns in layout.vectors.items()
        }
        per_atom: dict[str, Iterable[float]] = {"masses": masses} if masses else {}
        for key, column in layout.per_atom.items():
            per_atom[key] = numbers_in([row[column] for row in rows])
        positions = vectors.pop("pos")
        scalars = block.remarks | scalars
        collector.add(numbers, positions, scalars, vectors, per_atom, box, block.start)
        last_words.extend([row[-1] for row in rows])
    if extended:
        frames = collector.frames("extended XYZ", "eV")
    else:
        frames = collector.frames("plain XYZ", None)
    if not content[-1:].isspace() and is_cut_short(last_words):
        raise DataError(f"{frames.place(len(frames) - 1)}: its last number is cut short")
    return frames


def _refuse_far_too_many(content: bytes, atoms: int) -> None:
    """Spare the wait, where there would be too many frames even if every other line were blank."""
    if atoms > 1:
        check_frame_count(content.count(b"\n") // (2 * (atoms + 2)))


def _blocks(lines: Iterator[tuple[int, str]]) -> Iterator[_Block]:
    frame = 0
    remarks: dict[str, Any] = {}
    for start, line in lines:
        first = line.strip()
        if first.startswith("#"):
            remarks = remarks | comments.statements(first)
            continue
        if not ATOM_COUNT.fullmatch(first):
            raise DataError(
                f"{place(frame, start)}: expected the number of atoms, found '{first[:100]}'"
            )
        atoms = int(first)
        if atoms > MAX_ATOMS:
            check_atom_count(atoms, frame)
        following = list(islice(lines, 1))
        comment = ""
        # Blank lines are skipped, so after an empty comment this is already the first atom.
        if following and not (following[0][0] > start + 1 and ATOM_LINE.match(following[0][1])):
            comment = following.pop()[1]
        atom_lines = following + list(islice(lines, atoms - len(following)))
        if len(atom_lines) < atoms:
            raise DataError(
                f"{place(frame, start)} is cut short: it has {len(atom_lines)} of its {atoms} atoms"
            )
        yield _Block(start, comment, atom_lines, remarks)
        frame += 1


def _read_comment(
    frame: int, block: _Block, extended: bool, width: int
) -> tuple[dict[str, Any], Box | None, Layout]:
    try:
        if extended:
            return read_extended(block.comment)
        scalars, box = comments.read_comment(block.comment)
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        where = place(frame, block.start)
        raise DataError(f"{where}: cannot read the comment line: {error}") from None
    if width == 5:  # one more number for each atom, such as its partial charge
        return scalars, box, POSITIONS_ALONE._replace(width=5)
    return scalars, box, POSITIONS_ALONE if width <= 4 else WITH_FORCES


def _read_elements(
    frame: int, block: _Block, rows: list[list[str]], layout: Layout
) -> tuple[tuple[int, ...], tuple[float, ...] | None]:
    for row, (index, line) in zip(rows, block.atom_lines, strict=True):
        if len(row) != layout.width:
            hint = " Is the frame cut short?" if len(row) < layout.width else ""
            raise DataError(
                f"{place(frame, index)}: expected an element and {layout.width - 1} more columns, "
                f"found '{line.strip()[:100]}'.{hint}"
            )
    try:
        return read_labels(tuple([row[layout.element] for row in rows]))
    except LabelError as error:
        where = place(frame, block.atom_lines[error.atom][0])
        raise DataError(f"{where}: {error}. Write the atom's chemical symbol.") from None
