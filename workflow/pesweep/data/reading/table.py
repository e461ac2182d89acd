"""Tables of pair distances and energies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs, pair_atoms
from pesweep.data.reading import keys
from pesweep.data.reading.frames import DataError, Frames, first_true, place
from pesweep.data.reading.table_pairs import distance_columns
from pesweep.data.reading.table_rows import Table, read_rows
from pesweep.data.reading.values import numbers_in, quantity
from pesweep.units import energy_unit, length_unit

MAX_ROUNDING = 2e-3  # how far, as a share, rounded distances may be from any geometry's


def read_table(content: bytes, numbers: tuple[int, ...] | None) -> Frames:
    """The frames of a table. `numbers` are its atoms, if its columns do not name them."""
    table = read_rows(content)
    columns, units = _named_columns(table)
    names, numbers = distance_columns(units, numbers)
    distances = np.empty((len(table.lines), len(names)))
    length_units = {units.pop(name) for name in names}
    for pair, name in enumerate(names):
        distances[:, pair], in_cells = _distances(name, columns.pop(name), table.lines)
        length_units |= in_cells
    length_units = {length_unit(text) or text for text in length_units if text}
    if len(length_units) > 1:
        raise DataError(f"its distances are in different units: {', '.join(sorted(length_units))}")

    positions = _positions(distances, len(numbers))
    misfit = abs(Pairs(positions).distances - distances).max(1) / distances.max(1)
    if (row := first_true(misfit > MAX_ROUNDING)) is not None:
        raise DataError(
            f"{place(row, table.lines[row])}: no geometry has the distances "
            f"{distances[row].tolist()}. Is one of {', '.join(names)} an angle?"
        )
    # Another column's unit, such as that of an R beside the distances, says nothing of theirs.
    metadata = {
        f"{name} unit": unit
        for name, unit in units.items()
        if unit and not keys.matches(keys.UNIT_SUBJECTS["length_unit"], name)
    }
    if length_units:
        metadata["distance unit"] = length_units.pop()
    return Frames(
        format="table of distances",
        numbers=np.tile(numbers, (len(positions), 1)),
        positions=positions,
        indices=np.arange(len(positions)),
        scalars={**table.remarks, **columns},
        metadata=metadata,
        lines=np.array(table.lines),
    )


def _named_columns(table: Table) -> tuple[dict[str, Sequence[Any]], dict[str, str]]:
    """Each column's cells and its unit or "", under its title less that unit."""
    columns: dict[str, Sequence[Any]] = {}
    units = {}
    for title, unit_below, cells in zip(table.titles, table.units, table.columns, strict=True):
        if not title:  # a row index, or an empty margin
            continue
        name, unit = keys.split_unit(title, lambda text: energy_unit(text) or length_unit(text))
        bracketed = keys.BRACKETED.fullmatch(title)
        if unit is None and bracketed and title[bracketed.end(1)] == " ":
            name, unit = bracketed.groups()  # a unit that is not known, or a remark
            if keys.is_label(title):
                name, unit = title, None
        if name in columns:
            name = title
        if name in columns:
            raise DataError(f"two columns are named {title}")
        columns[name] = cells
        units[name] = unit or unit_below.strip("()[]")
    return columns, units


def _distances(name: str, cells: Sequence[str], lines: list[int]) -> tuple[Floats, set[str]]:
    """A column's distances, and the units that follow them in their cells."""
    distances = np.array(numbers_in(cells))
    units = set()
    for row in np.flatnonzero(np.isnan(distances)).tolist():
        value, unit = quantity(cells[row])
        if unit and length_unit(unit):
            distances[row] = value
            units.add(unit)
    if (bad := first_true(~(np.isfinite(distances) & (distances > 0)))) is not None:
        raise DataError(f"{place(bad, lines[bad])}: {name} is '{cells[bad]}', not a distance")
    return distances, units


def _positions(distances: Floats, atoms: int) -> Floats:
    """Classical scaling: the three leading axes of the centred Gram matrix."""
    first, second = pair_atoms(atoms)
    squares = np.zeros((len(distances), atoms, atoms))
    squares[:, first, second] = squares[:, second, first] = distances**2
    centring = np.eye(atoms) - 1 / atoms
    sizes, axes = np.linalg.eigh(-centring @ squares @ centring / 2)
    largest_first = (axes * np.sqrt(sizes.clip(0))[:, None])[..., ::-1]
    dimensions = min(3, atoms - 1)
    positions = np.zeros((len(distances), atoms, 3))
    positions[..., :dimensions] = largest_first[..., :dimensions]
    return positions
