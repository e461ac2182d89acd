"""NumPy archives: those of sGDML, MD17 and its revision, PhysNet, and pesweep itself."""

import io
import json
from dataclasses import replace
from typing import Any

import numpy as np
from ase.data import chemical_symbols
from numpy.typing import NDArray

from pesweep.data.dataset import TARGETS, Bools, Floats, Ints
from pesweep.data.reading import keys
from pesweep.data.reading.cells import CELL_KEYS, box_of
from pesweep.data.reading.collector import scalars_in
from pesweep.data.reading.frames import (
    DataError,
    Frames,
    IsolatedAtom,
    check_atom_count,
    check_frame_count,
    first_true,
    other_composition,
    place,
)
from pesweep.files import FORMAT, check_unpacked_size

POSITIONS = "r", "coords", "positions"
NUMBERS = "z", "nuclear_charges", "numbers"
REVISED_MD17 = {"nuclear_charges", "coords", "energies", "old_indices"}
PHYSNET_NAMES = {"Q": "charge", "S": "unpaired_electrons"}
Arrays = dict[str, NDArray[Any]]


def read_npz(content: bytes) -> Frames:
    """The frames of an archive. Pickles in it are never opened."""
    arrays = _load(content)
    if "json" in arrays and not any(key.lower() in POSITIONS for key in arrays):
        return _read_own(arrays)
    revised_md17 = arrays.keys() >= REVISED_MD17
    positions = _take(arrays, POSITIONS)
    numbers = _take(arrays, NUMBERS)
    physnet = "N" in arrays and numbers.ndim == 2
    if physnet:
        arrays = {PHYSNET_NAMES.get(key, key): values for key, values in arrays.items()}
    frames = _without_padding(_frames(_each_frames_numbers(numbers, positions), positions, arrays))
    if physnet:
        kind, energy_unit = "PhysNet archive", "eV"
    elif revised_md17:
        kind, energy_unit = "revised MD17 archive", "kcal/mol"
    else:
        return frames
    return replace(frames, format=kind, usual_energy_unit=energy_unit, usual_length_unit="angstrom")


def _load(content: bytes) -> Arrays:
    check_unpacked_size(io.BytesIO(content))
    archive = np.load(io.BytesIO(content), allow_pickle=False)
    arrays = {}
    for key in archive:
        try:
            values = np.asarray(archive[key])
        except (ValueError, MemoryError) as error:  # a pickle, or damage
            if key.lower() in POSITIONS + NUMBERS + CELL_KEYS or keys.is_label(key):
                raise DataError(f"{key} is not a plain array of numbers: {error}") from None
            if not keys.is_statement(key):
                continue
            values = np.array("a pickled object")  # the user is then asked what it says
        is_bytes = values.dtype.kind == "S"
        arrays[key] = np.strings.decode(values, "utf-8", "replace") if is_bytes else values
    return arrays


def _take(arrays: Arrays, names: tuple[str, ...]) -> NDArray[Any]:
    for key in arrays:
        if key.lower() in names and arrays[key].dtype.kind in "iuf":
            return arrays.pop(key)
    raise DataError(
        f"it has no numbers under {', '.join(names)} in any case; its arrays are {sorted(arrays)}"
    )


def _each_frames_numbers(numbers: NDArray[Any], positions: NDArray[Any]) -> Ints:
    count = len(np.atleast_1d(positions))
    atoms = np.atleast_1d(numbers).shape[-1]
    matching = positions.size == count * atoms * 3 and numbers.shape in ((atoms,), (count, atoms))
    if not positions.size or not matching:
        raise DataError(
            f"positions of shape {positions.shape} do not go with atoms of shape {numbers.shape}"
        )
    check_frame_count(count)
    numbers = np.broadcast_to(numbers.astype(np.int64), (count, atoms))
    unknown = (numbers < 0) | (numbers >= len(chemical_symbols))
    if (frame := first_true(unknown.any(1))) is not None:
        raise DataError(f"{place(frame)}: {numbers[frame]} are not all atomic numbers")
    return numbers


def _frames(numbers: Ints, positions: NDArray[Any], arrays: Arrays) -> Frames:
    """Sort the arrays by their shapes."""
    count, atoms = numbers.shape
    shape = count, atoms, 3
    cells, pbc = _take_cells(arrays, count)
    scalars: dict[str, Any] = {}
    vectors, per_atom, metadata = {}, {}, {}
    for key, values in arrays.items():
        numeric = values.dtype.kind in "iuf"
        name = keys.per_atom_name(key)
        one_a_frame = values.ndim > 0 and len(values) == values.size == count
        if numeric and name and values.shape == numbers.shape:
            per_atom[name] = values.astype(float)
        elif numeric and name == "masses" and values.shape == (atoms,):
            per_atom[name] = np.tile(values.astype(float), (count, 1))
        elif one_a_frame:
            scalars[key] = values.ravel().tolist()
        elif numeric and values.shape in (shape, positions.shape):
            vectors[key] = values.astype(float).reshape(shape)
        elif values.size == 1:
            metadata[key] = values.item()
        elif keys.is_label(key) and values.size:
            raise DataError(f"{key} has the shape {values.shape}, and the positions {shape}")
        elif values.dtype.kind == "U" and keys.is_statement(key):
            metadata[key] = " ".join(values.ravel())
    return Frames(
        format="sGDML or MD17 archive",
        numbers=numbers,
        positions=positions.astype(float).reshape(shape),
        indices=np.arange(count),
        scalars=scalars,
        vectors=vectors,
        per_atom=per_atom,
        metadata=metadata,
        cells=cells,
        pbc=pbc,
    )


def _take_cells(arrays: Arrays, count: int) -> tuple[Floats | None, Bools | None]:
    cell = pbc = None
    for key in list(arrays):
        if key.lower() == "pbc":
            pbc = arrays.pop(key)
        elif key.lower().removesuffix("s") in CELL_KEYS and arrays[key].size:
            cell = arrays.pop(key)
            if key == "lattice" and cell.shape == (3, 3):
                cell = cell.T  # sGDML has the vectors as columns
    cell_varies = cell is not None and cell.ndim > 1 and cell.shape != (3, 3)
    pbc_varies = pbc is not None and pbc.shape not in ((), (1,), (3,))
    try:
        boxes = [
            box_of(
                cell[row] if cell is not None and cell_varies else cell,
                pbc[row] if pbc is not None and pbc_varies else pbc,
            )
            for row in range(count if cell_varies or pbc_varies else 1)
        ]
    except (ValueError, IndexError) as error:
        raise DataError(f"cannot read its cell: {error}") from None
    if not any(boxes):
        return None, None
    cells = np.array([box.cell if box else np.zeros((3, 3)) for box in boxes])
    periodic = np.array([box.pbc if box else np.zeros(3, bool) for box in boxes])
    return np.broadcast_to(cells, (count, 3, 3)), np.broadcast_to(periodic, (count, 3))


def _without_padding(frames: Frames) -> Frames:
    """PhysNet fills its arrays up with atoms of number 0, so it can hold isolated atoms too."""
    sizes = np.count_nonzero(frames.numbers, 1)
    if sizes.max() < 2:
        check_atom_count(sizes[0])
    isolated_atoms = [
        IsolatedAtom(
            row,
            int(frames.numbers[row].max()),
            {key: column[row] for key, column in frames.scalars.items()},
        )
        for row in np.flatnonzero(sizes == 1).tolist()
    ]
    frames = frames.where(sizes != 1)
    numbers = frames.numbers
    present = numbers > 0
    if (row := first_true((present != present[0]).any(1))) is not None:
        found, first = numbers[row, present[row]], numbers[0, present[0]]
        raise other_composition(frames.place(row), found, frames.indices[0], first)
    check_atom_count(present[0].sum(), frames.indices[0])
    return replace(
        frames,
        numbers=numbers[:, present[0]],
        positions=frames.positions[:, present[0]],
        vectors={key: values[:, present[0]] for key, values in frames.vectors.items()},
        per_atom={key: values[:, present[0]] for key, values in frames.per_atom.items()},
        isolated_atoms=isolated_atoms,
    )


def _read_own(arrays: Arrays) -> Frames:
    """What `Dataset.save` wrote: a campaign's dataset, or a batch of its labels."""
    try:
        record = dict(json.loads(arrays.pop("json").item()))
        if record["format"] > FORMAT:
            raise DataError(f"it has format {record['format']}, which needs a newer pesweep")
        if "positions_bohr" not in arrays:
            raise DataError(
                "it is a pesweep model, or a step towards one, and holds no frames to read. Give "
                "a file of geometries here."
            )
        positions = arrays["positions_bohr"]
        numbers = _each_frames_numbers(np.array(record["numbers"]), positions)
    except (ValueError, LookupError, TypeError) as error:
        raise DataError(f"it is damaged: {error!r}") from None
    labels = {name: arrays[stored] for name, stored in TARGETS.items() if stored in arrays}
    units = {"energy_unit": "eV", "length_unit": "bohr", "force_unit": "eV/bohr"}
    return replace(
        _without_padding(_frames(numbers, positions, labels)),
        format="pesweep dataset",
        metadata=keys.statements_in(scalars_in(record)) | units,
        groups=arrays.get("groups"),
        nan_is_unlabelled=True,
    )
