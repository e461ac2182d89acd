"""`pesweep predict`"""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pesweep.data.reading.geometries import read_geometries
from pesweep.data.reading.options import reading_from
from pesweep.data.writing import check_suffix, write_frames
from pesweep.errors import PesweepError
from pesweep.exporting.surface import load
from pesweep.units import ANGSTROM_PER_BOHR


@dataclass(frozen=True)
class Predictions:
    """What `predict` wrote.

    Attributes:
        path: The file.
        frames: How many frames it has.
        outside: Those of them that lie beyond the training range.
        isolated_atoms: How many frames of one atom the input had, which are not written.
    """

    path: Path
    frames: int
    outside: list[int]
    isolated_atoms: int = 0

    def __str__(self) -> str:
        sentences = [f"Wrote {self.frames:,} frames to {self.path}."]
        if self.outside:
            sentences.append(f"{len(self.outside):,} lie outside the training range: see in_range.")
        if self.isolated_atoms:
            sentences.append(f"{self.isolated_atoms:,} isolated atom(s) are left out.")
        return " ".join(sentences)


def predict(
    model: str | PathLike[str],
    file: str | PathLike[str],
    out: str | PathLike[str],
    length_unit: str | None = None,
    atoms: str | None = None,
    charge: int | None = None,
    multiplicity: int | None = None,
) -> Predictions:
    """Write the frames of a file with their energies, forces, uncertainties and `in_range`.

    They are in eV and Å, and keep their order of atoms, masses, charge and multiplicity.

    Args:
        model: A model file.
        file: Frames in any format that `fit` reads. They need no labels.
        out: The file to write: .extxyz, .xyz, .npz or .csv.
        length_unit: That of `file`, if it does not say.
        atoms: A table's atoms in order, such as "OHH", if its columns do not name them.
        charge: The frames' total charge in e, if `file` does not say.
        multiplicity: Likewise their spin multiplicity, 2S + 1.
    """
    source, target = Path(file), Path(out)
    check_suffix(target)
    surface = load(model)
    options = {
        "length_unit": length_unit,
        "atoms": atoms,
        "charge": charge,
        "multiplicity": multiplicity,
    }
    frames = read_geometries(source, reading_from(options))
    if target.exists() and (target.samefile(source) or target.samefile(model)):
        raise PesweepError(f"{target} is one of the inputs; write to another file")

    numbers = frames.numbers
    positions = frames.positions * ANGSTROM_PER_BOHR
    try:
        energies, forces = surface.predict(numbers, positions)
    except PesweepError as error:
        raise PesweepError(f"{source}: {error}") from None
    scalars: dict[str, Any] = {"energy": energies, "in_range": surface.in_range(numbers, positions)}
    if len(surface.potential.members) > 1:
        scalars["uncertainty"] = surface.uncertainty(numbers, positions)
    write_frames(
        target, numbers, positions, scalars, forces, masses=frames.masses, state=frames.state
    )
    outside = np.flatnonzero(~scalars["in_range"]).tolist()
    return Predictions(target, len(energies), outside, frames.isolated_atoms)
