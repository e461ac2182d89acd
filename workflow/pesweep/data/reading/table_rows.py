"""Find the header and the rows of a table, as spreadsheets and scripts save it."""

import csv
import io
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from math import isnan
from typing import Any, NamedTuple

from pesweep.data.reading import comments, frames, keys
from pesweep.data.reading.frames import DataError, check_frame_count, place
from pesweep.data.reading.values import is_cut_short, quantity

DELIMITERS = ";", "\t", "|", ",", " "  # a comma may be a decimal one, so it comes late
COMMENT = re.compile(r'"?#(?!(N/A|[A-Z/0]+[!?]|#+)($|[\s,;|"]))')  # and not a spreadsheet's error
MAX_LINES_TO_HEADER = 2000
GROUPED = re.compile(
    r"[-+−]?[1-9]\d{0,2}([,.' ’\u00a0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?"
)
SEPARATORS = frozenset(",' ’\u00a0\u202f")
DECIMAL_POINT = re.compile(r"[-+−]?\d*\.\d+([eEdD][-+]?\d+)?")
Line = tuple[int, str]  # with its number


class Table(NamedTuple):
    """A table's text, cell by cell.

    Attributes:
        titles: Each column's title.
        units: Each column's entry in the row of units, or "" if there is none.
        columns: The cells of each column, with decimal points and no other separators.
        lines: The line of each row.
        remarks: For each key that a title or a comment states, its value in each row.
    """

    titles: list[str]
    units: list[str]
    columns: list[Sequence[str]]
    lines: list[int]
    remarks: dict[str, list[Any]]


def read_rows(content: bytes) -> Table:
    """Split a file into a `Table`."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace")
    lines = ((n, line.strip(" \n")) for n, line in enumerate(text, 1) if line.strip(' \t\n,;|"'))
    opening = list(islice(lines, MAX_LINES_TO_HEADER))
    delimiter = _delimiter(opening)
    rows = [_cells(line, delimiter) for _, line in opening]
    top, first = _find_header(opening, rows)
    titles = _uncommented(rows[top])
    units = [""] * len(titles)
    remarks = opening[:top]
    for index in range(top + 1, first):
        cells = _uncommented(rows[index])
        if len(cells) >= len(titles) and not any(units):
            units = cells[: len(titles)]
        else:
            remarks.append(opening[index])

    # Lines are counted before they are split, so that too many are refused quickly.
    rest = _data_lines(chain(opening[first:], lines), opening[top:first], remarks)
    body = list(islice(rest, frames.MAX_FRAMES + 1))
    check_frame_count(len(body))
    numbers, cells_by_row = _split(body, delimiter, len(titles))
    if not content[-1:].isspace() and is_cut_short([row[-1] for row in cells_by_row[-20:]]):
        raise DataError(f"{place(len(numbers) - 1, numbers[-1])}: its last number is cut short")
    columns = _with_plain_numbers(list(zip(*cells_by_row, strict=False))[: len(titles)])
    return Table(titles, units, columns, numbers, _stated_by_row(remarks, numbers))


def _delimiter(opening: list[Line]) -> str:
    uncommented = [line for _, line in opening if not COMMENT.match(line)]
    typical = uncommented[len(uncommented) * 3 // 4] if uncommented else ""
    unquoted = re.sub(r'"[^"]*"', "", typical)
    # Between columns of spaces, a comma with a digit on each side is within a number.
    if re.search(r"\d +[-+]?\d", unquoted) and not re.search(r"[;\t|]|\D,|,\D|\.\d+,", unquoted):
        return " "
    return next((mark for mark in DELIMITERS if mark in unquoted), ",")


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    cells: list[str] = []
    for cell in map(str.strip, row):
        # Between columns of spaces, a unit in brackets belongs to the title before it.
        follows_title = delimiter == " " and bool(cells) and cells[-1][-1:].isalnum()
        if follows_title and cell.startswith(("(", "[")):
            cells[-1] += f" {cell}"
        else:
            cells.append(cell)
    return cells


def _count_numbers(cells: list[str]) -> int:
    return sum(not isnan(quantity(_plain_number(cell, True))[0]) for cell in cells)


def _find_header(opening: list[Line], rows: list[list[str]]) -> tuple[int, int]:
    """Which of the rows is the header, and which is the first frame."""
    plain = [index for index, (_, line) in enumerate(opening) if not COMMENT.match(line)]
    width = len(rows[plain[len(plain) * 3 // 4]]) if plain else 0
    # A title may hold a number too, but not in most of the table's columns.
    enough = min(max(width, 2) / 2, 3)
    first = next((index for index in plain if _count_numbers(rows[index]) >= enough), None)
    if first is None:
        raise DataError("it is neither XYZ nor a table of numbers, in UTF-8 or plain text")
    full = [index for index in range(first) if len(_uncommented(rows[index])) >= width]
    if not full:
        raise DataError(
            f"line {opening[first][0]}: no header stands above the numbers. Add one that names "
            "the pairs and the energy, such as r12,r13,r23,energy"
        )
    named = [index for index in full if any(map(keys.is_label, _uncommented(rows[index])))]
    top = (named or full)[-1]
    # A frame with few numbers left in it is still a frame, whose fault is then reported.
    return top, next(index for index in plain if index > top and _count_numbers(rows[index]))


def _uncommented(cells: list[str]) -> list[str]:
    return cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]


def _data_lines(lines: Iterator[Line], heading: list[Line], remarks: list[Line]) -> Iterator[Line]:
    """The lines that are frames. Comments among them are added to `remarks`."""
    repeated = {line for _, line in heading}  # as where two files were joined
    for index, line in lines:
        if "#" in line and COMMENT.match(line):
            remarks.append((index, line))
        elif line.lstrip("\ufeff") not in repeated:
            yield index, line


def _split(body: list[Line], delimiter: str, width: int) -> tuple[list[int], list[list[str]]]:
    reader = csv.reader((line for _, line in body), delimiter=delimiter, skipinitialspace=True)
    numbers: list[int] = []
    rows: list[list[str]] = []
    for cells in reader:
        line = body[reader.line_num - 1][0]
        if len(cells) < width or "".join(cells[width:]).strip():
            hint = ""
            if len(cells) > width and delimiter in ", ":
                hint = f". Is a number split by a '{delimiter}' between its thousands or decimals?"
            raise DataError(f"{place(len(rows), line)} has {len(cells)} cells, not {width}{hint}")
        numbers.append(line)
        rows.append([cell.strip() for cell in cells])
    return numbers, rows


def _with_plain_numbers(columns: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    marked = [not SEPARATORS.isdisjoint("".join(column)) for column in columns]
    if not any(marked):
        return list(columns)
    # Beside decimal points, a lone comma could as well be one between thousands.
    decimal_commas = not any(map(DECIMAL_POINT.fullmatch, chain.from_iterable(columns)))
    return [
        [_plain_number(cell, decimal_commas) for cell in column] if has_marks else column
        for column, has_marks in zip(columns, marked, strict=True)
    ]


def _plain_number(cell: str, decimal_commas: bool) -> str:
    """The cell without separators of thousands and with a decimal point, if it leaves no doubt."""
    if grouped := GROUPED.fullmatch(cell):
        thousands, decimal = grouped.groups()
        if decimal or thousands not in ",." or cell.count(thousands) > 1:
            return cell.replace(thousands, "").replace(",", ".")
    if decimal_commas and cell.count(",") == 1:
        return re.sub(r"^([-+−]?\d*),(?=\d)", r"\1.", cell)
    return cell


def _stated_by_row(remarks: list[Line], lines: list[int]) -> dict[str, list[Any]]:
    """What a remark states holds for the rows under it."""
    columns: dict[str, list[Any]] = {}
    for index, remark in remarks:
        for key, value in comments.statements(remark.replace('"', " ")).items():
            column = columns.setdefault(key, [None] * len(lines))
            start = bisect(lines, index)
            if key == "units" and start == 0 and column[0]:  # one line may give each unit
                value = f"{column[0]} {value}"
            column[start:] = [value] * (len(lines) - start)
    return columns
