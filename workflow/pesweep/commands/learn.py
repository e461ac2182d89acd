"""`pesweep learn`: from a starting geometry and a calculator to a surface."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from pesweep.commands.fit import usable_cores
from pesweep.commands.learn_report import LearnReport, progress_line, progress_plot
from pesweep.commands.paths import Name, Names, paths_of
from pesweep.commands.starts import read_starts
from pesweep.data.audit.report import audit
from pesweep.data.dataset import Dataset
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading, reading_from
from pesweep.data.writing import write_frames
from pesweep.errors import PesweepError
from pesweep.files import atomic, read_json, write_json
from pesweep.fingerprint import fingerprint
from pesweep.fitting.split import MIN_FRAMES
from pesweep.learning.calculators import Calculation, Labeller
from pesweep.learning.loop import Learning
from pesweep.learning.settings import Goal
from pesweep.outputs import claim
from pesweep.settings import plain_errors
from pesweep.units import ANGSTROM_PER_BOHR


def learn(
    file: Names,
    out: Name,
    *,
    calculator: str,
    ceiling: float,
    points: int = 1000,
    error: float = 1.0,
    arguments: dict[str, Any] | None = None,
    forces: bool = True,
    cores: int | None = None,
    seed: int = 0,
    force: bool = False,
    verbose: bool = False,
    **reading: Any,
) -> LearnReport:
    """Choose frames, label them and fit them, in rounds. The same call goes on from where it was.

    Args:
        file: One or more files of starting geometries. With 20 frames or more in all, they are
            taken as labelled data to go on from.
        out: The model file to write. The points, a plot and a folder of rounds go beside it.
        calculator: An ASE calculator, or a function that makes one, as module:name.
        ceiling: How far above the lowest energy the surface is wanted, in eV.
        points: The most calculations to run, failed ones included.
        error: The energy RMSE in meV at which to stop.
        arguments: Those to make the calculator with.
        forces: Whether the calculator gives forces.
        cores: How many members of the ensemble to train at once.
        seed: Of the exploration and the fits.
        force: Replace files at `out` that were edited, or that something else wrote.
        verbose: Print each round's result, and show a progress bar.
        **reading: Those of `Reading`, such as `charge=-1` or `multiplicity=2`.
    """
    with plain_errors("these options"):
        goal = Goal(ceiling=ceiling, points=points, error=error, seed=seed)
        calculation = Calculation(calculator=calculator, arguments=arguments or {}, forces=forces)
    cores = usable_cores(cores)
    model, paths = Path(out), paths_of(file)
    folder = model.with_name(f"{model.stem}_rounds").absolute()
    learning = _learning_of(paths, reading_from(reading), calculation, goal, folder)
    labelled = model.with_name(f"{model.stem}_points.extxyz")
    plot = model.with_name(f"{model.stem}_progress.png")

    outputs = [model, labelled, plot, plot.with_suffix(".pdf")]
    with claim(outputs, force, paths) as claimed, _importing_from_here():
        labeller = Labeller(calculation, learning.numbers, learning.state)
        _check_same_surface(learning, calculation)
        written = 0
        while True:
            current = learning.advance(cores)
            summaries = learning.summaries()
            if len(summaries) > written:
                with claimed.writing():
                    _write(learning, model, labelled, plot)
                if verbose:
                    print(*map(progress_line, summaries[written:]), sep="\n", flush=True)
                written = len(summaries)
            if current is None:
                break
            shown = {"total": len(current.unlabelled()), "leave": False}
            for _ in tqdm(
                current.label(labeller), "labelling", disable=not verbose or None, **shown
            ):
                pass
    return LearnReport(model, labelled, plot, summaries, learning.has_converged(summaries[-1]))


@contextmanager
def _importing_from_here() -> Iterator[None]:
    """A calculator may be defined in a file of the working folder."""
    here = str(Path.cwd())
    sys.path.append(here)
    try:
        yield
    finally:
        sys.path.remove(here)


def _learning_of(
    paths: list[Path], reading: Reading, calculation: Calculation, goal: Goal, folder: Path
) -> Learning:
    numbers, starts, state = read_starts(paths, reading)
    if state.contradicts(calculation.stated()):
        raise PesweepError(
            f"{paths[0]} and the options give {state}, but the calculator's arguments give "
            f"{calculation.stated()}"
        )
    state = state.completed_by(calculation.stated())
    given = None
    if len(starts) >= MIN_FRAMES:
        given = _read_given(paths, reading, calculation.forces)
        numbers = given.numbers
    return Learning(folder, goal, numbers, state, calculation.forces, starts, given)


def _read_given(paths: list[Path], reading: Reading, forces: bool) -> Dataset:
    try:
        read = read_labelled(paths, reading)
    except PesweepError as error:
        raise PesweepError(
            f"{error}\nWith {MIN_FRAMES} frames or more, the input is taken as labelled data."
        ) from None
    audit(read).require()
    if forces and read.data.forces is None:
        raise PesweepError(f"{read.path} has no forces; give --no-forces to go on without any")
    return read.data if forces else read.data.with_targets(forces=None)


def _check_same_surface(learning: Learning, calculation: Calculation) -> None:
    """Labels of another molecule or level of theory must never join those in the folder."""
    surface = calculation.model_dump() | asdict(learning.state)
    surface["atoms"] = list(learning.numbers)
    surface["input"] = (
        learning.given.digest() if learning.given else fingerprint(learning.starts.tolist())
    )
    path = learning.folder / "surface.json"
    if path.is_file() and any(learning.folder.glob("round=*/labels/*.json")):
        earlier = read_json(path)["surface"]
        if others := [key for key in surface if earlier[key] != surface[key]]:
            raise PesweepError(
                f"{learning.folder} holds the labels of another run. The two differ in: "
                f"{', '.join(others)}. "
                "Choose another --out, or give the options of that run to go on with it."
            )
        return
    for unused in learning.folder.glob("round=0/batch.npz"):  # of a run that got no label at all
        unused.unlink()
    write_json(path, {"surface": surface})


def _write(learning: Learning, model: Path, labelled: Path, plot: Path) -> None:
    summaries = learning.summaries()
    data = learning.data()
    write_frames(
        labelled,
        np.tile(data.numbers, (len(data), 1)),
        ANGSTROM_PER_BOHR * data.positions,
        {"energy": data.energies},
        None if data.forces is None else data.forces / ANGSTROM_PER_BOHR,
        state=data.state,
    )
    with atomic(model) as temporary:
        shutil.copyfile(learning.rounds()[len(summaries) - 1].model, temporary)
    progress_plot(summaries, learning.goal).write(plot, "")
