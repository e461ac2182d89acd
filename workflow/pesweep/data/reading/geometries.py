"""A file's frames without their labels, for a model to predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pesweep.data.dataset import ElectronicState, Floats, Ints
from pesweep.data.elements import standard_masses
from pesweep.data.reading.cells import whole_molecules
from pesweep.data.reading.frames import DataError, Frames, first_true
from pesweep.data.reading.opening import naming, read_frames
from pesweep.data.reading.options import Reading, option
from pesweep.data.reading.stated_state import settle_state
from pesweep.data.reading.stated_units import stated_length_unit
from pesweep.errors import PesweepError
from pesweep.units import LENGTH_UNITS


@dataclass(frozen=True)
class Geometries:
    """Frames of one composition, each with its atoms in the file's order.

    Attributes:
        numbers: (frames, atoms).
        positions: (frames, atoms, 3), in bohr.
        masses: (frames, atoms) in u, or None if the file gives none and has no D or T.
        state: The charge and spin that the file or the options state.
        isolated_atoms: How many frames of one atom were left out.
    """

    numbers: Ints
    positions: Floats
    masses: Floats | None
    state: ElectronicState
    isolated_atoms: int


def read_geometries(path: Path, reading: Reading) -> Geometries:
    """Read a file in any of the formats, whether or not it has labels."""
    with naming(path):
        frames = read_frames(path, reading.atoms)
    problems: list[str] = []
    _, positions = settle_positions(frames, reading, problems)
    state = settle_state(frames, reading, problems)
    raise_problems([(path, problems)])
    masses = frames.per_atom.get("masses")
    if masses is not None:
        masses = np.where(np.isnan(masses), standard_masses(frames.numbers), masses)
    return Geometries(frames.numbers, positions, masses, state, len(frames.isolated_atoms))


def settle_positions(
    frames: Frames, reading: Reading, problems: list[str]
) -> tuple[str | None, Floats]:
    """The file's unit of length, and its positions in bohr with each molecule whole.

    Whatever stands in the way goes to `problems`, and the positions then mean nothing.
    """
    if not frames.numbers.any():
        problems.append(
            "its columns do not say which atoms it is of. Give them in order with "
            f"{option('atoms')}, such as OHH, or name the columns like O1-H2."
        )
    elif (row := first_true(~frames.numbers.all(1))) is not None:
        problems.append(f"{frames.place(row)} has a dummy atom, of no element")
    unit = stated_length_unit(frames).settle(frames, reading.length_unit, problems)
    finite = np.isfinite(frames.positions).all(2)
    if (row := first_true(~finite.all(1))) is not None:
        atom = finite[row].argmin()
        problems.append(f"{frames.place(row)}: atom {atom}'s position is not three finite numbers")
    elif unit is not None:
        try:
            return unit, whole_molecules(frames, LENGTH_UNITS[unit])
        except DataError as error:
            problems.append(str(error))
    return unit, frames.positions


def raise_problems(by_file: Sequence[tuple[Path, list[str]]]) -> None:
    """Raise one error, with a line for each problem of each file, if there are any."""
    if lines := [f"{path}: {problem}" for path, problems in by_file for problem in problems]:
        raise PesweepError("\n".join(lines))
