"""`pesweep fit`: from a data file to a model, with the accurate recipe."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, sqrt
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Any

import numpy as np
from loky import cpu_count
from pydantic import BeforeValidator, Field

from pesweep.commands.fit_report import Fitted, describe_fit
from pesweep.data.audit.report import audit
from pesweep.data.elements import symbols
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import reading_from
from pesweep.data.repeats import with_repeats_grouped
from pesweep.errors import PesweepError
from pesweep.files import prefixed
from pesweep.fitting.fit import held_out
from pesweep.fitting.members import Member, Parts, Trained, train_members
from pesweep.fitting.recipe import recipe_fit
from pesweep.fitting.split import afresh, from_model
from pesweep.models.model import Model
from pesweep.potentials.fitted import FittedPotential
from pesweep.settings import Count, Index, Positive, Strict, listed, plain_errors
from pesweep.training.loop import stored
from pesweep.training.residuals import most_frames

MAX_MEMBERS, MAX_ITERATIONS, REFIT_SHARE = 8, 20_000, 0.2


class Options(Strict):
    minutes: Positive | None
    iterations: Annotated[tuple[Count, ...], BeforeValidator(listed)]
    members: Annotated[Count, Field(le=100)] | None
    cores: Count
    seed: Index

    def member_count(self, earlier: FittedPotential | None) -> int:
        budgets = len(self.iterations) if len(self.iterations) > 1 else None
        given = {self.members, budgets, earlier and len(earlier.members)} - {None}
        if len(given) > 1:
            raise PesweepError("--members, --iterations and --from differ in the number of members")
        return (given.pop() if given else None) or min(max(self.cores, 2), MAX_MEMBERS)

    def budgets(self, frames: int, members: int, share: float) -> list[dict[str, Any]]:
        """Each member's, for this share of the whole. Those on one core share its time."""
        minutes = self.minutes or (None if self.iterations else usual_minutes(frames))
        each = minutes and minutes * share / ceil(members / self.cores)
        steps = np.broadcast_to(self.iterations or MAX_ITERATIONS, members).tolist()
        return [{"minutes": each, "iterations": n, "teraflops": None} for n in steps]


def usual_minutes(frames: int) -> float:
    """Two for 5,000 frames, and growing as their square root."""
    return float(np.clip(2 * sqrt(frames / 5000), 0.25, 10))


def fit(
    file: str | PathLike[str],
    out: str | PathLike[str],
    *,
    minutes: float | None = None,
    iterations: int | Sequence[int] | None = None,
    start: str | PathLike[str] | None = None,
    refit: bool = False,
    members: int | None = None,
    cores: int | None = None,
    seed: int = 0,
    verbose: bool = False,
    **reading: Any,
) -> Fitted:
    """Audit, partition, train, score, and save a model and its plots.

    The arguments are the command's options, and `start` is its `--from`.
    """
    given = {
        "minutes": minutes,
        "iterations": () if iterations is None else iterations,
        "members": members,
        "seed": seed,
    }
    with plain_errors("these options"):
        cores = cpu_count(only_physical_cores=True) if cores is None else cores
        options = Options.model_validate(given | {"cores": cores})
    target, earlier = (
        _usable(Path(out)),
        None if start is None else FittedPotential.load(Path(start)),
    )
    if earlier and not reading.get("atoms"):
        reading["atoms"] = symbols(earlier.numbers)
    read = read_labelled(Path(file), reading_from(reading))
    (report := audit(read)).require()
    if verbose:
        print(report, flush=True)

    data, count = with_repeats_grouped(read.data), options.member_count(earlier)
    config, settings = recipe_fit(data.numbers, data.forces is not None, options.seed)
    settings = replace(settings, least_gain=None)  # here the cores decide the number of members
    try:
        if start is None:
            first = afresh(data, config.protocol, replace(settings, members=count))
        else:
            first = from_model(data, Path(start), settings)
    except PesweepError as error:
        raise PesweepError(f"{file}: {error}") from None
    most = most_frames(first.models[0], data.forces is not None)
    frames = first.frames._replace(train=first.frames.train[:most])
    folder = target.with_name(f"{target.name}.checkpoints")

    def train(label: str, parts: Parts, models: Sequence[Model], share: float) -> Trained:
        budgets = (config.model_copy(update=x) for x in options.budgets(len(data), count, share))
        each = [
            Member(b, first.fit, parts, m, folder) for b, m in zip(budgets, models, strict=True)
        ]
        return train_members(each, options.cores, label * verbose)

    parts = data[frames.train], data[first.deciding]
    potential, histories = train("training", parts, first.models, 1 - REFIT_SHARE * refit)
    fitted = describe_fit(target, report, potential, histories, data, frames, refit)
    record, arrays = stored(histories)
    if refit:
        for index, member in enumerate(potential.members):
            arrays |= prefixed(f"before_refit/{index}", member.weights)
        whole = data[np.concatenate([frames.test, frames.validation, frames.train])[:most]]
        potential, _ = train("refitting", (whole, whole), potential.members, REFIT_SHARE)
    record |= {"settings": {"fit": first.fit.setting} | options.model_dump(exclude={"cores"})}
    record |= {"errors": fitted.errors, "data": report.as_dict()}
    potential.save(target, record, arrays | held_out(data, frames))
    shutil.rmtree(folder, ignore_errors=True)
    fitted.write_plots()
    return fitted


def _usable(target: Path) -> Path:
    """Fail before training if the model cannot go there, or would replace other work."""
    target.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=target.parent).close()
    if target.exists():
        try:
            FittedPotential.load(target)
        except PesweepError:
            raise PesweepError(
                f"{target} is there already, and is not a model to replace"
            ) from None
    return target
