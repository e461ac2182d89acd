"""`pesweep fit`: from data files to a model file."""

import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from loky import cpu_count
from pydantic import TypeAdapter

from pesweep.commands.fit_outputs import FitOutputs
from pesweep.commands.fit_report import FailedFitWarning, FitReport
from pesweep.commands.paths import Name, Names, paths_of
from pesweep.data.audit.report import audit
from pesweep.data.dataset import Dataset
from pesweep.data.elements import symbols
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading, reading_from
from pesweep.errors import PesweepError
from pesweep.fitting import fit as fitting
from pesweep.fitting.prepare import prepare
from pesweep.fitting.recipe import recipe
from pesweep.fitting.scores import assess
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.split import max_held, split
from pesweep.fitting.start import Start
from pesweep.outputs import claim
from pesweep.settings import Count, Positive, listed, plain_errors
from pesweep.training.progress import Progress

HARMLESS = {"iterations", "minutes", "members"}  # to a linear model, which needs none of them


def fit(
    file: Names,
    out: Name,
    *,
    model: str | None = None,
    minutes: float | None = None,
    iterations: int | Sequence[int] | None = None,
    start: Name | None = None,
    test: Names | None = None,
    refit: bool = False,
    members: int | None = None,
    cores: int | None = None,
    seed: int = 0,
    force: bool = False,
    verbose: bool = False,
    **options: Any,
) -> FitReport:
    """Audit the data, split them, train an ensemble, score it, and save it with its plots.

    Args:
        file: One data file, or several of one surface.
        out: The model file to write.
        model: "equivariant", "pipnn", "pip" or "schnet". By default the recipe chooses.
        minutes: How long to take. By default the size of the data sets the iterations.
        iterations: How many to train instead: one number for all members, or one for each.
        start: A model to go on from, whose held-out frames stay held out (`--from`).
        test: The files of a test set, to use in place of a random one.
        refit: After scoring, train on the held-out frames too.
        members: How many models to average.
        cores: How many members to train at once; by default, as many as there are cores.
        seed: Of the split and the starting weights.
        force: Replace whatever is at `out`, although it is not a model of these data.
        verbose: Print the audit, and show a progress bar.
        **options: Those of `Reading`, such as `energy_unit="hartree"`; and any setting of the
            fit or the model, as `--set` takes them, such as `degree=4`.

    Returns:
        The errors, the settings and the files. If the fit is useless its `passed` is False, and
        there is a `FailedFitWarning`; the model is saved all the same.
    """
    began = time.monotonic()
    named = {"model": model, "minutes": minutes, "iterations": iterations, "members": members}
    settings = {key: value for key, value in named.items() if value is not None}
    settings |= {key: value for key, value in options.items() if key not in Reading.model_fields}
    settings |= {"seed": seed, "refit": refit}
    reading = reading_from({k: x for k, x in options.items() if k in Reading.model_fields})
    cores = usable_cores(cores)

    earlier = None if start is None else Start.load(Path(start))
    if earlier and not reading.atoms:
        reading = reading.model_copy(update={"atoms": symbols(earlier.potential.numbers)})
    read = read_labelled(paths_of(file), reading)
    report = audit(read)
    report.require()
    data, notes = prepare(read, reading, paths_of(test), earlier)
    spec = spec_for(data, settings, earlier)
    try:
        split(data, spec, earlier)
    except PesweepError as error:
        raise PesweepError(f"{read.path}: {error}") from None

    outputs = FitOutputs(Path(out), read.data, report, earlier)
    with claim(outputs.all(), force, [*read.paths, *paths_of(test)]) as claimed:
        if verbose:
            print(report, flush=True)
        checkpoints = fitting.checkpoints_in(outputs.checkpoints, data, spec, earlier)
        progress = Progress("training" if verbose else "")
        result = fitting.fit(
            data, spec, checkpoints, start=earlier, cores=cores, began=began, progress=progress
        )
        assessment = assess(result)
        if assessment.problems and not force and outputs.holds_a_sound_model():
            notes.append(f"{out} is left as it was, since this fit failed.")
            outputs = outputs.for_a_failed_fit()
            with claim(outputs.all(), force) as beside, beside.writing():
                outputs.write(result, assessment)
        else:
            with claimed.writing():
                outputs.write(result, assessment)
        checkpoints.discard_all()

    fitted = FitReport.of(outputs, result, assessment, notes)
    if not fitted.passed and not verbose:
        warnings.warn(" ".join(fitted.problems), FailedFitWarning, stacklevel=2)
    return fitted


def usable_cores(cores: int | None) -> int:
    """The number that the user gave, once it is checked, or else that of the physical cores."""
    if cores is None:
        return cpu_count(only_physical_cores=True)
    with plain_errors("cores"):
        return TypeAdapter(Count).validate_python(cores)


def spec_for(data: Dataset, settings: dict[str, Any], start: Start | None) -> FitSpec:
    """The recipe for these data, with the user's flat `settings` in place of its own."""
    settings = dict(settings)
    if "steps" in settings:  # a campaign's word for Adam's iterations
        settings["iterations"] = settings.pop("steps")
    energies = data.energies if data.is_test is None else data.energies[~data.is_test]
    frames = len(energies)
    minutes = settings.get("minutes")
    if minutes is not None:
        with plain_errors("minutes"):
            minutes = TypeAdapter(Positive).validate_python(minutes)
    defaults = recipe(
        data.numbers,
        frames,
        data.forces is not None,
        settings.get("model"),
        start,
        settings.get("optimizer", "lm"),
        minutes,
        span_ev=energies.max() - energies.min(),
    )
    if defaults["optimizer"] == "soap":
        defaults["device"] = "auto"
        if frames < len(data):  # its validation chooses nothing, and the test set gives the error
            defaults["validation"] = min(max(2, frames // 20), max_held(len(data.numbers)))
    if settings.get("model", defaults["model"]) != defaults["model"]:
        raise PesweepError(f"model: a fit from a {defaults['model']} model cannot change its kind")
    if settings.keys() & {"iterations", "members"}:
        defaults["least_gain"] = None  # a count that the user gives is exact
    if start is None and len(each := listed(settings.get("iterations"))) > 1:
        defaults["members"] = len(each)
    if settings.get("device") == "cuda" and defaults["model"] == "equivariant":
        defaults["engine"] = "torch"
    spec = FitSpec.of(defaults | settings)
    if unused := sorted(settings.keys() - spec.in_effect().keys() - HARMLESS):
        raise PesweepError(f"{', '.join(unused)}: would have no effect, given the other settings")
    if settings.get("optimizer", spec.solver) != spec.solver:
        raise PesweepError(f"optimizer: the {spec.model.title} is always trained by {spec.solver}")
    return spec.normalised()
