"""`pesweep predict`"""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pesweep.data.reading.opening import naming, read_frames
from pesweep.data.reading.options import reading_from
from pesweep.data.writing import check_suffix, write_frames
from pesweep.errors import PesweepError
from pesweep.exporting.surface import load
from pesweep.units import ANGSTROM_PER_BOHR


@dataclass(frozen=True)
class Predictions:
    path: Path
    frames: int
    outside: list[int]  # the frames that lie beyond the training range

    def __str__(self) -> str:
        beyond = f" {len(self.outside):,} lie outside the training range: see in_range."
        return f"Wrote {self.frames:,} frames to {self.path}.{beyond * bool(self.outside)}"


def predict(
    model: str | PathLike[str],
    file: str | PathLike[str],
    out: str | PathLike[str],
    length_unit: str | None = None,
    atoms: str | None = None,
) -> Predictions:
    """Write the frames of `file` with their energies, forces, uncertainties and `in_range`."""
    check_suffix(target := Path(out))
    surface = load(model)
    with naming(source := Path(file)):
        frames = read_frames(source, reading_from({"length_unit": length_unit, "atoms": atoms}))
    if target.exists() and (target.samefile(source) or target.samefile(model)):
        raise PesweepError(f"{target} is one of the inputs; write to another file")
    geometry = frames.numbers, frames.positions * ANGSTROM_PER_BOHR
    try:
        energies, forces = surface.predict(*geometry)
    except PesweepError as error:
        raise PesweepError(f"{source}: {error}") from None
    scalars: dict[str, Any] = {"energy": energies, "in_range": surface.in_range(*geometry)}
    if len(surface.potential.members) > 1:
        scalars["uncertainty"] = surface.uncertainty(*geometry)
    write_frames(target, *geometry, scalars, forces)
    return Predictions(target, len(energies), np.flatnonzero(~scalars["in_range"]).tolist())
