"""Periodic cells: a box of vacuum around one molecule is undone, and any other is refused."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pesweep.data.dataset import Bools, Floats
from pesweep.data.pairs import in_parts
from pesweep.data.reading.frames import DataError, Frames, first_true
from pesweep.units import ANGSTROM_PER_BOHR

CELL_KEYS = "lattice", "cell", "box"
MIN_VACUUM_ANGSTROM = 5.0  # between any atom and any atom of a periodic image
# One of each opposite pair of the 26 neighbouring cells.
NEIGHBOURING_CELLS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


class Box(NamedTuple):
    """A cell (3, 3) with a lattice vector in each row, and whether it repeats along each (3,)."""

    cell: Floats
    pbc: Bools


def box_of(cell: Any, pbc: Any) -> Box | None:
    """A frame's box, or None if it is not periodic.

    Args:
        cell: Three lengths, those and three angles, nine components, or None.
        pbc: One or three truth values. With None, a cell is periodic along each of its vectors.

    Raises:
        ValueError: They are not of those forms.
    """
    if pbc is None and cell is None:
        return None
    if pbc is not None:
        if np.asarray(pbc).dtype.kind not in "biuf":
            raise ValueError(f"pbc should be T or F for each direction, not {pbc}")
        if not np.any(pbc):
            return None
    vectors = _lattice_vectors(np.zeros(3) if cell is None else np.ravel(cell).astype(float))
    if pbc is None:
        return Box(vectors, vectors.any(1)) if vectors.any() else None
    return Box(vectors, np.broadcast_to(pbc, 3).astype(bool))


def _lattice_vectors(values: Floats) -> Floats:
    if len(values) not in (3, 6, 9) or not np.isfinite(values).all():
        raise ValueError(f"a cell should be 3, 6 or 9 finite numbers, not {values.tolist()}")
    if len(values) == 9:
        return values.reshape(3, 3)
    if len(values) == 3:
        return np.diag(values)
    from ase.geometry import cellpar_to_cell  # slow to import, and seldom needed

    try:
        return cellpar_to_cell(values)
    except AssertionError:
        raise ValueError(f"no cell has the lengths and angles {values.tolist()}") from None


def whole_molecules(frames: Frames, bohr_per_unit: float) -> Floats:
    """The positions (rows, atoms, 3) in bohr, with atoms that a cell has wrapped put back.

    Raises:
        DataError: A frame's periodic images are near enough to be felt.
    """
    positions = frames.positions * bohr_per_unit
    if frames.cells is None or frames.pbc is None:
        return positions
    periodic = np.flatnonzero(frames.pbc.any(1))
    for part in in_parts(len(periodic)):
        rows = periodic[part]
        pbc = frames.pbc[rows]
        cells = frames.cells[rows] * pbc[..., None] * bohr_per_unit
        if (flat := first_true(np.linalg.matrix_rank(cells) < pbc.sum(1))) is not None:
            raise _periodic(frames.place(rows[flat]), "is periodic, but has no cell to match")
        cells = _reduced(cells, pbc)
        positions[rows] = _unwrapped(positions[rows], cells)
        gaps = _gaps_to_images(positions[rows], cells) * ANGSTROM_PER_BOHR
        if (tight := first_true(gaps < MIN_VACUUM_ANGSTROM)) is not None:
            raise _periodic(
                frames.place(rows[tight]),
                f"has a periodic cell that leaves {gaps[tight]:.2f} Å between the atoms and their "
                f"images, where a box of vacuum leaves {MIN_VACUUM_ANGSTROM:g} or more",
            )
    return positions


def _periodic(where: str, cause: str) -> DataError:
    return DataError(
        f"{where} {cause}. pesweep fits isolated molecules: if the calculation was not periodic, "
        'save the frames with pbc="F F F".'
    )


def _reduced(cells: Floats, pbc: Bools) -> Floats:
    """The same lattices by their shortest vectors, so that the nearest image is next door."""
    skewed = np.flatnonzero((cells * (1 - np.eye(3))).any((1, 2)))
    if not len(skewed):
        return cells
    from ase.geometry import minkowski_reduce

    known: dict[bytes, Floats] = {}
    result = cells.copy()
    for row in skewed:
        key = cells[row].tobytes()
        if key not in known:
            known[key] = np.asarray(minkowski_reduce(cells[row], pbc[row])[0])
        result[row] = known[key]
    return result


def _unwrapped(positions: Floats, cells: Floats) -> Floats:
    """Grow each molecule from its first atom, by the nearest image of any other: Prim's method."""
    rows = np.arange(len(positions))
    to_fractions = np.linalg.pinv(cells)
    result = positions.copy()
    placed = np.zeros(positions.shape[:2], bool)
    nearest = np.full(positions.shape[:2], np.inf)
    newest = np.zeros(len(positions), int)
    for _ in range(positions.shape[1] - 1):
        placed[rows, newest] = True
        anchors = result[rows, newest][:, None]
        images = positions - np.round((positions - anchors) @ to_fractions) @ cells
        distances = np.linalg.norm(images - anchors, axis=2)
        nearer = ~placed & (distances < nearest)
        result[nearer] = images[nearer]
        nearest[nearer] = distances[nearer]
        newest = np.where(placed, np.inf, nearest).argmin(1)
    return result


def _gaps_to_images(positions: Floats, cells: Floats) -> Floats:
    """Each frame's shortest distance from one of its atoms to an atom of a periodic image."""
    between = (positions[:, :, None] - positions[:, None]).reshape(len(positions), -1, 3)
    gaps = np.full(len(positions), np.inf)
    for step in NEIGHBOURING_CELLS:
        shifts = step @ cells
        distances = np.linalg.norm(between + shifts[:, None], axis=2).min(1)
        # A step along none of the periodic directions leads to no image.
        gaps = np.minimum(gaps, np.where(shifts.any(1), distances, np.inf))
    return gaps
