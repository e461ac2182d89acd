"""`pesweep predict`"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pesweep.commands.paths import Name
from pesweep.data.reading.geometries import read_geometries
from pesweep.data.reading.options import reading_from
from pesweep.data.writing import check_suffix, write_frames
from pesweep.errors import PesweepError
from pesweep.exporting.surface import load
from pesweep.outputs import claim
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
    model: Name,
    file: Name,
    out: Name,
    length_unit: str | None = None,
    atoms: str | None = None,
    charge: int | None = None,
    multiplicity: int | None = None,
    force: bool = False,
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
        force: Replace `out`, although pesweep did not write it, or it was changed since.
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
    state = surface.potential.state
    if frames.state.contradicts(state):
        raise PesweepError(f"{source} has {frames.state}, but {model} has {state}")

    numbers = frames.numbers
    positions = frames.positions * ANGSTROM_PER_BOHR
    with claim([target], force, [source, Path(model)]) as claimed:
        try:
            outputs = surface.outputs(numbers, positions, ["forces", "in_range", "uncertainty"])
        except PesweepError as error:
            raise PesweepError(f"{source}: {error}") from None
        scalars = {name: outputs[name] for name in ("energy", "in_range")}
        if not np.isnan(outputs["uncertainty"]).all():  # a single model has none
            scalars["uncertainty"] = outputs["uncertainty"]
        with claimed.writing():
            write_frames(
                target,
                numbers,
                positions,
                scalars,
                outputs["forces"],
                masses=frames.masses,
                state=frames.state.completed_by(state),
            )
    outside = np.flatnonzero(~outputs["in_range"]).tolist()
    return Predictions(target, len(positions), outside, frames.isolated_atoms)
