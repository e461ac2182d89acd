"""Gather `Frames` from the formats that give one frame at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import nan
from typing import Any

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.reading import keys
from pesweep.data.reading.cells import Box
from pesweep.data.reading.frames import (
    DataError,
    Frames,
    IsolatedAtom,
    check_atom_count,
    check_frame_count,
    other_composition,
    place,
)


class _Sparse:
    """Numbers that any of the rows may have, packed as they come."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.values = array("d")

    def add(self, row: int, values: Iterable[float]) -> None:
        """Take one row's numbers."""
        self.rows.append(row)
        self.values.extend(values)

    def dense(self, shape: tuple[int, ...], absent: float = nan) -> Floats:
        """All the rows, with `absent` in those that were never added."""
        result = np.full(shape, absent)
        result[self.rows] = np.reshape(self.values, (-1, *shape[1:]))
        return result


class Collector:
    """Takes frames through `add`, and gives them all through `frames`.

    Attributes:
        count: How many frames it has been given, which is the number of the next.
    """

    def __init__(self) -> None:
        self.count = 0
        self._numbers: list[Sequence[int]] = []
        self._indices: list[int] = []
        self._lines: list[int] = []
        self._positions = array("d")
        self._scalars: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        self._vectors: defaultdict[str, _Sparse] = defaultdict(_Sparse)
        self._per_atom: defaultdict[str, _Sparse] = defaultdict(_Sparse)
        self._cells = _Sparse()
        self._pbc = _Sparse()
        self._isolated_atoms: list[IsolatedAtom] = []

    def add(
        self,
        numbers: Sequence[int],
        positions: Iterable[float],
        scalars: dict[str, Any],
        vectors: Mapping[str, Iterable[float]],
        per_atom: Mapping[str, Iterable[float]],
        box: Box | None,
        line: int | None = None,
    ) -> None:
        """Take the next frame. Its arrays are flat, and `box` is None unless it is periodic."""
        frame = self.count
        row = len(self._numbers)
        check_frame_count(frame + 1)
        if len(numbers) == 1:
            self._isolated_atoms.append(IsolatedAtom(frame, numbers[0], scalars))
            self.count += 1
            return
        if row == 0:
            check_atom_count(len(numbers), frame)
        elif len(numbers) != len(self._numbers[0]):
            raise other_composition(place(frame, line), numbers, self._indices[0], self._numbers[0])
        self._numbers.append(numbers)
        self._indices.append(frame)
        self._positions.extend(positions)
        if line is not None:
            self._lines.append(line)
        for key, value in scalars.items():
            self._scalars[key][row] = value
        for key, values in vectors.items():
            self._vectors[key].add(row, values)
        for key, values in per_atom.items():
            self._per_atom[key].add(row, values)
        if box is not None:
            self._cells.add(row, box.cell.ravel().tolist())
            self._pbc.add(row, box.pbc.tolist())
        self.count += 1

    def frames(self, kind: str, usual_energy_unit: str | None) -> Frames:
        """All that was added, from a file of this `kind`, whose lengths are usually in Å."""
        if not self._numbers:
            only = " but isolated atoms" if self._isolated_atoms else ""
            raise DataError(f"it holds no frames{only}")
        rows, atoms = len(self._numbers), len(self._numbers[0])
        periodic = bool(self._cells.rows)
        return Frames(
            format=kind,
            numbers=np.array(self._numbers),
            positions=np.reshape(self._positions, (rows, atoms, 3)),
            indices=np.array(self._indices),
            scalars={key: list(map(x.get, range(rows))) for key, x in self._scalars.items()},
            vectors={key: x.dense((rows, atoms, 3)) for key, x in self._vectors.items()},
            per_atom={key: x.dense((rows, atoms)) for key, x in self._per_atom.items()},
            cells=self._cells.dense((rows, 3, 3), 0) if periodic else None,
            pbc=self._pbc.dense((rows, 3), 0).astype(bool) if periodic else None,
            lines=np.array(self._lines) if self._lines else None,
            isolated_atoms=self._isolated_atoms,
            usual_energy_unit=usual_energy_unit,
            usual_length_unit="angstrom",
        )


def scalars_in(info: Mapping[str, Any]) -> dict[str, Any]:
    """The single values of a mapping, also from arrays of one element.

    A nested mapping gives its units, charge, spin and level of theory, as "outer.inner".
    """
    scalars: dict[str, Any] = {}
    for key, value in info.items():
        if isinstance(value, Mapping):
            nested = {f"{key}.{inner}": x for inner, x in scalars_in(value).items()}
            scalars |= keys.statements_in(nested)
        elif isinstance(value, np.ndarray) and value.size == 1:
            scalars |= scalars_in({key: value.item()})
        elif isinstance(value, list) and len(value) == 1:
            scalars |= scalars_in({key: value[0]})
        elif np.isscalar(value):
            scalars[str(key)] = value
    return scalars
