"""Tables of pair distances and energies, as spreadsheets and scripts save them."""

import csv
import re
from collections.abc import Sequence
from itertools import combinations
from math import comb, isnan
from typing import Any

import numpy as np
from ase.data import atomic_numbers

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs, pair_atoms
from pesweep.data.reading.frames import (
    DataError,
    Frames,
    check_size,
    is_cut_short,
    number,
    numbers_in,
    option,
    place,
)
from pesweep.data.reading.keys import is_label
from pesweep.units import ENERGY_UNITS, LENGTH_UNITS, unit_named

DELIMITERS = ";", "\t", "|", ",", " "  # a comma may be a decimal one, so it comes late
# r12, R_1_2, d(1,2), or with the elements: r_H1_Cl3, H1-Cl3.
PAIR = re.compile(
    r"(?:[rRdD]|dist|distance)[ _(]*(?P<i>\d+)[ _,-]*(?P<j>\d+)\)?"
    r"|(?:[rRdD][ _(]+)?(?P<a>[A-Z][a-z]?)(?P<m>\d+)[ _,–-]*(?P<b>[A-Z][a-z]?)(?P<n>\d+)\)?"
)
COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$|#*$)|#$")  # and not a spreadsheet's error
ROUNDING = 2e-3  # how far, as a share, rounded distances may be from any geometry's
Row = tuple[int, list[str]]


def read_table(content: bytes, numbers: tuple[int, ...] | None) -> Frames:
    check_size(content.count(b"\n") - 10, 2)
    header, rows, decimal_commas = _rows(content.decode("utf-8-sig", "replace"))
    for frame, (line, cells) in enumerate(rows):
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise DataError(f"{place(frame, line)} has {len(cells)} cells, not {len(header)}")
    lines, table = zip(*rows, strict=True)
    if not content[-1:].isspace() and is_cut_short([cells[-1] for cells in table[-20:]]):
        raise DataError(f"{place(len(rows) - 1, lines[-1])}: its last number is cut short")
    columns: dict[str, Sequence[Any]] = {}
    lengths: dict[str, str | None] = {}
    energies: dict[str, str] = {}
    for title, column in zip(header, zip(*table, strict=False), strict=False):
        name, length, energy = _without_unit(title)
        name = title if name in columns else name
        if name and name in columns:
            raise DataError(f"two columns are named {title}")
        columns[name] = [x.replace(",", ".") for x in column] if decimal_commas else column
        lengths[name] = length
        energies |= {name: energy} if energy else {}
    columns.pop("", None)  # a row index, or an empty margin
    names, numbers = _distance_columns(list(columns), numbers)
    distances = np.transpose([numbers_in(columns[name]) for name in names])
    for frame, pair in np.argwhere(~(np.isfinite(distances) & (distances > 0)))[:1]:
        found = columns[names[pair]][frame]
        raise DataError(f"{place(frame, lines[frame])}: {names[pair]} is '{found}', not a distance")
    if len(units := {lengths[name] for name in names} - {None}) > 1:
        raise DataError("its distances are in different units")
    positions = _positions(distances, len(numbers))
    misfit = abs(Pairs(positions).distances - distances).max(1) / distances.max(1)
    for frame in np.flatnonzero(misfit > ROUNDING)[:1]:
        raise DataError(
            f"{place(frame, lines[frame])}: no geometry has the distances "
            f"{distances[frame].tolist()}. Is one of {', '.join(names)} an angle?"
        )
    labels = {name: column for name, column in columns.items() if name not in names}
    each, unit = np.tile(numbers, (len(rows), 1)), next(iter(units), None)
    return Frames("table of distances", each, positions, labels, {}, None, unit, lines, energies)


def _rows(text: str) -> tuple[list[str], list[Row], bool]:
    """The header, the numbered rows under it, and whether a comma in them is a decimal point."""
    lines = [(n, x.strip(" ")) for n, x in enumerate(text.splitlines(), 1) if x.strip(' \t,;|"')]
    middle = lines[(len(lines) - 1) * 3 // 4][1] if lines else ""
    delimiter = next((mark for mark in DELIMITERS if mark in middle), ",")
    reader = csv.reader((x for _, x in lines), delimiter=delimiter, skipinitialspace=True)
    rows = [(lines[reader.line_num - 1][0], [cell.strip() for cell in row]) for row in reader]
    width = len(rows[(len(rows) - 1) * 3 // 4][1]) if rows else 0

    def numeric(cells: list[str]) -> int:
        return sum(not isnan(number(cell.replace(",", "."))) for cell in cells)

    # A title may hold a number too, but not in most of the table's columns.
    first = next((i for i, (_, x) in enumerate(rows) if 2 * numeric(x) >= max(width, 2)), None)
    if first is None:
        raise DataError("it is neither XYZ nor a table of numbers, in UTF-8 or plain text")
    above = [_uncommented(cells) for _, cells in rows[:first]]
    full = [index for index, cells in enumerate(above) if len(cells) >= width]
    named = [index for index in full if any(is_label(_without_unit(x)[0]) for x in above[index])]
    if not full:
        raise DataError(
            f"line {rows[first][0]}: no header stands above the numbers. Add one that names the "
            "pairs and the energy, such as r12,r13,r23,energy"
        )
    top = (named or full)[-1]
    body = [
        row
        for index, row in enumerate(rows)
        if index > top
        and (index >= first or numeric(row[1]))  # a row of units may follow the header
        and not COMMENT.match(row[1][0])
        and _uncommented(row[1]) != above[top]  # as where two files were joined
    ]
    if not body:
        raise DataError("it holds no frames")
    # Beside decimal points, a comma would be one between thousands.
    points = any(re.match(r"-?\d*\.\d", cell) for _, cells in body[:100] for cell in cells)
    return above[top], body, delimiter != "," and not points


def _uncommented(cells: list[str]) -> list[str]:
    return cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]


def _without_unit(title: str) -> tuple[str, str | None, str | None]:
    """A column's name, and the unit of length or of energy that ends it: r12_bohr, E (eV)."""
    for mark in re.finditer(r"[ _/(\[]+", title):
        rest = title[mark.end() :]
        units = unit_named(rest, LENGTH_UNITS), unit_named(rest, ENERGY_UNITS)
        if any(units):
            return title[: mark.start()], *units
    return title, None, None


def _distance_columns(
    names: list[str], numbers: tuple[int, ...] | None
) -> tuple[list[str], tuple[int, ...]]:
    """The columns in the order of the pairs, and the atoms."""
    pairs: dict[tuple[int, int], str] = {}
    elements: dict[int, str] = {}
    for name in names:
        if found := PAIR.fullmatch(name):
            first, second = int(found["i"] or found["m"]), int(found["j"] or found["n"])
            pairs[min(first, second), max(first, second)] = name
            if found["a"]:
                elements |= {first: found["a"], second: found["b"]}
    if not numbers:
        numbers = tuple(atomic_numbers.get(elements[atom], 0) for atom in sorted(elements))
        if not numbers or 0 in numbers:
            raise DataError(
                f"its columns {names} do not say which atoms it is of. Give them in order with "
                f"{option('atoms')}, such as OHH, or name the columns like O1-H2."
            )
    check_size(1, len(numbers))
    start = int(all(0 not in pair for pair in pairs))
    wanted = list(combinations(range(start, start + len(numbers)), 2))
    if set(pairs) == set(wanted):
        return [pairs[pair] for pair in wanted], numbers
    rest = [name for name in names if not is_label(name)]
    alike = len(numbers) == 2 or (len(numbers) == 3 and len(set(numbers)) == 1)
    lengths = [name for name in rest if re.match(r"r|d(?!eg)|bond", name, re.I)]
    if alike and len(lengths) == comb(len(numbers), 2):  # their order cannot matter
        return lengths, numbers
    example = ", ".join(f"r{i + 1}_{j + 1}" for i, j in pair_atoms(len(numbers)).T[:6])
    raise DataError(
        f"cannot tell which pair each of the columns {rest} is. {len(numbers)} atoms need "
        f"{len(wanted)} distance(s), named by their atoms: {example}"
    )


def _positions(distances: Floats, atoms: int) -> Floats:
    """Classical scaling: the three leading axes of the centred Gram matrix."""
    (first, second), squares = pair_atoms(atoms), np.zeros((len(distances), atoms, atoms))
    squares[:, first, second] = squares[:, second, first] = distances**2
    centring = np.eye(atoms) - 1 / atoms
    sizes, axes = np.linalg.eigh(-centring @ squares @ centring / 2)
    positions, kept = np.zeros((len(distances), atoms, 3)), min(3, atoms - 1)
    positions[..., :kept] = (axes * np.sqrt(sizes.clip(0))[:, None])[..., ::-1][..., :kept]
    return positions
