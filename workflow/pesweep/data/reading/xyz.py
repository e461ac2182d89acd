"""Plain and extended XYZ.

ASE parses an extended comment line. Its file reader is not used, since that stops without a word
at a blank line, and cannot say where a file is broken.
"""

import io
import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import count, islice
from typing import Any

import numpy as np
from ase.data import atomic_numbers, chemical_symbols

from pesweep.data.reading.frames import (
    Collector,
    DataError,
    Frames,
    check_size,
    is_cut_short,
    number,
    numbers_in,
    periodic,
    place,
)

UNNAMED = "columns 5 to 7"
NUMBER = r"[-+−]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|nan|inf)"
NAMED_NUMBER = re.compile(
    rf"(?:\b([a-z]\w*)\s*[:=\s]\s*)?(?<![^\s:=])({NUMBER})(?![^\s,;]|,\d)", re.I
)
ATOM_LINE = re.compile(rf"\s*\w+(\s+{NUMBER}){{3}}", re.I)
EXTENDED = re.compile(r"\b(properties|lattice)\s*=", re.I)
Layout = tuple[int, int, dict[str, slice]]  # columns in all, the element's, and those of vectors


def read_xyz(content: bytes) -> Frames:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace")
    lines = ((index, line) for index, line in enumerate(text, 1) if not line.isspace())
    collector, kinds = Collector(), set()
    endings: deque[str] = deque(maxlen=20)
    for start, comment, atom_lines in _blocks(lines):
        frame, rows = len(collector.numbers), [line.split() for _, line in atom_lines]
        if not frame:
            check_size(content.count(b"\n") // (2 * len(rows) + 4), len(rows))
        kinds.add(extended := bool(EXTENDED.search(comment)))
        if len(kinds) > 1:
            raise DataError(f"{place(frame, start)}: plain and extended XYZ are mixed here")
        if extended:
            scalars, (width, element, columns) = _extended(comment, place(frame, start))
        else:
            scalars, (width, element, columns) = _plain(comment), _plain_layout(len(rows[0]))
        numbers = [len(row) == width and _element(row[element]) for row in rows]
        if not all(numbers):
            index, line = atom_lines[numbers.index(0)]
            raise DataError(
                f"{place(frame, index)}: expected an element and {width - 1} more columns, "
                f"found '{line.strip()[:100]}'. Is the frame cut short?"
            )
        vectors = {
            key: numbers_in([word for row in rows for word in row[part]])
            for key, part in columns.items()
        }
        collector.add(numbers, vectors.pop("pos"), scalars, vectors, start)
        endings.extend([row[-1] for row in rows])
    frames = collector.frames(*(("extended XYZ", "eV") if True in kinds else ("plain XYZ", None)))
    if not content[-1:].isspace() and is_cut_short(endings):
        raise DataError(f"{frames.place(len(frames.numbers) - 1)}: its last number is cut short")
    return frames


def _blocks(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str, list[tuple[int, str]]]]:
    """Each frame's first line number, its comment, and its numbered atom lines."""
    starts = ((index, line.strip()) for index, line in lines if not line.lstrip().startswith("#"))
    for frame, (start, first) in zip(count(), starts):
        if not re.fullmatch(r"[1-9][0-9]{0,8}", first):
            raise DataError(
                f"{place(frame, start)}: expected the number of atoms, found '{first[:100]}'"
            )
        atoms = int(first)
        if not frame:
            check_size(1, atoms)
        block = list(islice(lines, 1))
        blank = bool(block and block[0][0] > start + 1 and ATOM_LINE.match(block[0][1]))
        comment = "" if blank or not block else block.pop()[1]
        block += islice(lines, atoms - len(block))
        if len(block) < atoms:
            raise DataError(
                f"{place(frame, start)} is cut short: it has {len(block)} of its {atoms} atoms"
            )
        yield start, comment, block


@cache
def _element(word: str) -> int:
    """Its atomic number, or 0. It may be one already, or a label such as CL2."""
    if word.isdecimal():
        return int(word) * (int(word) < len(chemical_symbols))
    symbol = word.rstrip("0123456789").capitalize()
    return 1 if symbol in ("D", "T") else atomic_numbers.get(symbol, 0)


def _plain(comment: str) -> dict[str, Any]:
    """Each number under the word before it. Without one it is `energy`, or `energy_2` if second."""
    found = NAMED_NUMBER.findall(comment)
    if not found and len(words := comment.split()) == 1:
        return {"energy": words[0]}  # so that the message can show it
    unnamed = ["energy"] if len(found) == 1 else [f"energy_{n}" for n in range(1, len(found) + 1)]
    return {name or key: number(text) for (name, text), key in zip(found, unnamed, strict=True)}


@cache
def _plain_layout(width: int) -> Layout:
    if width <= 4:
        return 4, 0, {"pos": slice(1, 4)}
    return 7, 0, {"pos": slice(1, 4), UNNAMED: slice(4, 7)}


def _extended(comment: str, where: str) -> tuple[dict[str, Any], Layout]:
    from ase.io.extxyz import key_val_str_to_dict  # `ase.io` takes long to import

    try:
        info = key_val_str_to_dict(comment)
        named = {key.lower(): key for key in info}
        layout = _layout(info.pop(named.get("properties"), "species:S:1:pos:R:3"))
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise DataError(f"{where}: cannot read the comment line: {error!r}") from None
    if np.any(info.pop(named.get("pbc"), "lattice" in named)):
        raise periodic(where)
    return {key: value for key, value in info.items() if np.isscalar(value)}, layout


@cache
def _layout(properties: str) -> Layout:
    from ase.io.extxyz import parse_properties

    width, starts, columns = 0, {}, {}
    for name, (_, size) in parse_properties(properties)[0].items():
        key = "pos" if name.lower() in ("pos", "positions") else name
        starts[key.lower()] = width
        if size == 3:
            columns[key] = slice(width, width + 3)
        elif re.search("force|grad", name, re.I) and "weight" not in name:
            raise ValueError(f"{name} has {size} columns, not 3")
        width += size
    element = starts["species"] if "species" in starts else starts["z"]
    return width, element, {"pos": columns["pos"]} | columns
