"""`pesweep propose`: the next geometries to compute, as a file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from pesweep.commands.paths import Name, Names, paths_of
from pesweep.commands.starts import read_starts
from pesweep.data.dataset import ElectronicState
from pesweep.data.elements import symbols
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading, reading_from
from pesweep.data.writing import write_frames
from pesweep.errors import PesweepError
from pesweep.fitting.continuing import check_continues
from pesweep.fitting.start import Start
from pesweep.learning.choosing import Batch, choose, first_batch, quick_holes
from pesweep.learning.settings import Ceiling
from pesweep.outputs import claim
from pesweep.settings import Count, Index, Strict, plain_errors
from pesweep.units import ANGSTROM_PER_BOHR

SUFFIXES = ".extxyz", ".xyz", ".npz"


class _Options(Strict):
    ceiling: Ceiling
    points: Annotated[Count, Field(le=1000)]
    seed: Index


@dataclass(frozen=True)
class Proposal:
    """The file that `propose` wrote, and the reason for each of its frames."""

    path: Path
    reasons: list[str]

    def __str__(self) -> str:
        counts = ", ".join(f"{n} {reason}" for reason, n in Counter(self.reasons).items())
        return f"Wrote {len(self.reasons):,} geometries to {self.path}: {counts}."


def propose(
    file: Names,
    out: Name,
    *,
    ceiling: float,
    model: Name | None = None,
    points: int = 100,
    seed: int = 0,
    force: bool = False,
    **reading: Any,
) -> Proposal:
    """Write geometries without labels, in Å, chosen as `learn` chooses them.

    Args:
        file: With a `model`, the files of all the labelled frames. Without, starting geometries.
        out: The file to write.
        ceiling: How far above the lowest energy the surface is wanted, in eV.
        model: A fit of those frames, with two or more members.
        points: The most geometries to write.
        seed: Of the exploration.
        force: Replace a file at `out` that was edited, or that something else wrote.
        **reading: How to read the files: the options of `Reading`.
    """
    with plain_errors("these options"):
        options = _Options(ceiling=ceiling, points=points, seed=seed)
    paths, target, how = paths_of(file), Path(out), reading_from(reading)
    if target.suffix.lower() not in SUFFIXES:
        raise PesweepError(f"{target} should end in one of {', '.join(SUFFIXES)}")
    rng = np.random.default_rng(options.seed)
    with claim([target], force, [*paths, *paths_of(model)]) as claimed:
        if model is None:
            numbers, starts, state = read_starts(paths, how)
            batch = first_batch(starts, options.points, options.ceiling, rng)
        else:
            numbers, batch, state = _explored(Path(model), paths, how, options, rng)
        with claimed.writing():
            write_frames(
                target,
                np.tile(numbers, (len(batch.reasons), 1)),
                ANGSTROM_PER_BOHR * batch.positions,
                {"reason": np.array(batch.reasons)},
                state=state,
            )
    return Proposal(target, batch.reasons)


def _explored(
    model: Path, paths: list[Path], reading: Reading, options: _Options, rng: np.random.Generator
) -> tuple[tuple[int, ...], Batch, ElectronicState]:
    start = Start.load(model)
    potential = start.potential
    if len(potential.ensemble.members) < 2:
        raise PesweepError(f"{model} has one member, and it takes two to see where a fit is unsure")
    if not reading.atoms:
        reading = reading.model_copy(update={"atoms": symbols(potential.numbers)})
    read = read_labelled(paths, reading)
    check_continues(read, start)
    data, holes = read.data, quick_holes(potential, rng).positions
    batch = choose(potential, data, data.positions, holes, options.ceiling, options.points, rng)
    return data.numbers, batch, data.state.completed_by(potential.state)
