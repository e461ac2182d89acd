"""NumPy archives, in the layouts of sGDML, MD17 and its revision, and PhysNet."""

import io
from typing import Any

import numpy as np
from ase.data import chemical_symbols
from numpy.typing import NDArray

from pesweep.data.reading.frames import DataError, Frames, check_size, mixed, place
from pesweep.data.reading.keys import is_label
from pesweep.files import check_unpacked_size
from pesweep.units import ENERGY_UNITS, LENGTH_UNITS, unit_named

POSITIONS = "r", "coords", "positions"
NUMBERS = "z", "nuclear_charges", "numbers"
Arrays = dict[str, NDArray[Any]]


def _load(content: bytes) -> Arrays:
    check_unpacked_size(io.BytesIO(content))
    arrays, archive = {}, np.load(io.BytesIO(content), allow_pickle=False)
    for key in archive:
        try:
            arrays[key] = np.asarray(archive[key])
        except (ValueError, MemoryError) as error:  # a pickle, which is never opened, or damage
            if key.lower() in POSITIONS + NUMBERS or is_label(key):
                raise DataError(f"{key} is not a plain array of numbers: {error}") from None
    return arrays


def _take(arrays: Arrays, names: tuple[str, ...]) -> NDArray[Any]:
    for key in arrays:
        if key.lower() in names and arrays[key].dtype.kind in "iuf":
            return arrays.pop(key)
    raise DataError(
        f"it has no numbers under {', '.join(names)} in any case; its arrays are {sorted(arrays)}"
    )


def read_npz(content: bytes) -> Frames:
    arrays = _load(content)
    positions, numbers = _take(arrays, POSITIONS), _take(arrays, NUMBERS)
    shape = len(np.atleast_1d(positions)), np.atleast_1d(numbers).shape[-1], 3
    if (
        not shape[0]
        or positions.size != np.prod(shape)
        or numbers.shape not in (shape[1:2], shape[:2])
    ):
        raise DataError(
            f"positions of shape {positions.shape} do not go with atoms of shape {numbers.shape}"
        )
    physnet = "N" in arrays and numbers.ndim == 2
    numbers = np.broadcast_to(numbers.astype(np.int64), shape[:2])
    for frame, _ in np.argwhere((numbers < 0) | (numbers >= len(chemical_symbols)))[:1]:
        raise DataError(f"{place(frame)}: {numbers[frame]} are not all atomic numbers")
    present = numbers > 0  # PhysNet pads with zeros
    for frame in np.flatnonzero((present != present[0]).any(1))[:1]:
        raise mixed(place(frame), numbers[frame, present[frame]], numbers[0, present[0]])
    check_size(shape[0], present[0].sum())
    if physnet and (charges := arrays.get("Q", np.zeros(1)).ravel()).size == shape[0]:
        for frame in np.flatnonzero(abs(charges - charges[0]) > 0.5)[:1]:
            raise DataError(f"{place(frame)} has another charge than frame 0, so another surface")

    def by_atom(values: NDArray[Any]) -> NDArray[np.float64]:
        return values.astype(float).reshape(shape)[:, present[0]]

    scalars, vectors = {}, {}
    for key, values in arrays.items():
        if values.ndim and len(values) == values.size == shape[0]:
            scalars[key] = values.ravel().tolist()
        elif values.shape in (shape, positions.shape) and values.dtype.kind in "iuf":
            vectors[key] = by_atom(values)
        elif is_label(key) and values.size > 1:
            raise DataError(f"{key} has the shape {values.shape}, and the positions {shape}")
    units = [
        unit_named(str(arrays[key].astype(str).flat[0]), known) if key in arrays else fixed
        for key, known, fixed in [
            ("e_unit", ENERGY_UNITS, "eV" if physnet else None),
            ("r_unit", LENGTH_UNITS, "angstrom" if physnet else None),
        ]
    ]
    kind = "PhysNet archive" if physnet else "sGDML or MD17 archive"
    return Frames(kind, numbers[:, present[0]], by_atom(positions), scalars, vectors, *units)  # type: ignore[arg-type]
