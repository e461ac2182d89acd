"""One fit, as a function of its data and its spec. The command and every campaign job call it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from math import inf
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from pesweep.data.dataset import Dataset, Floats
from pesweep.errors import PesweepError
from pesweep.fingerprint import code_fingerprint, fingerprint
from pesweep.fitting.identity import TORCH_ENGINES, code_roots, engine_class, engine_name, inputs_of
from pesweep.fitting.limits import budget_of, refit_budget, scoring_seconds
from pesweep.fitting.members import Members, train_members
from pesweep.fitting.result import FitResult
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.split import split
from pesweep.fitting.start import Start
from pesweep.models.interface import Architecture
from pesweep.models.model import Model, Weights
from pesweep.potentials.domain import Domain
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.potential import Sum, Term
from pesweep.potentials.repulsions import NuclearRepulsion, Wall
from pesweep.training.budget import MAX_SPLIT
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.engine import Problem
from pesweep.training.history import History
from pesweep.training.progress import Progress
from pesweep.training.validation import Validation
from pesweep.training.work import max_frames

CHECKPOINT_SECONDS = 20
WEIGHTS, BATCHES = 1, 2  # the uses of random numbers
MAX_WATCHED_FRAMES = 100  # SOAP keeps its last weights, so its validations only show its progress


def fit(
    data: Dataset,
    spec: FitSpec,
    checkpoints: Checkpoints,
    *,
    start: Start | None = None,
    cores: int = 1,
    began: float | None = None,
    progress: Progress | None = None,
) -> FitResult:
    """Split the data, and train an ensemble on them.

    Args:
        data: All the frames, with their groups and any given test set.
        spec: The settings.
        checkpoints: Where to save its place, and to look for an earlier one. Discard them once
            the result is stored.
        start: An earlier model to go on from. Its held-out frames stay held out.
        cores: How many members to train at once. That changes the speed, and not the result.
        began: When the user's wait began, by `time.monotonic`. The spec's `minutes` then cover all
            of it, up to the scores and plots. Without it they are for the training alone.
        progress: Where to show how it is going.
    """
    spec = spec.normalised()
    _check(data, spec, start)
    progress = progress or Progress("")
    # BLAS sums in another order on several threads, and long training amplifies the last bit.
    with threadpool_limits(1):
        frames, deciding = split(data, spec, start)
        baseline = _baseline(data.numbers, spec, start)
        if start is None:
            models = _untrained_members(spec, _less(data[frames.train], baseline))
        else:
            models = list(start.potential.ensemble.members)
        # Least squares keeps the inputs of every training frame in memory.
        limit = None
        if spec.solver in ("lm", "direct"):
            limit = max_frames(models[0].count_inputs(data), len(data.numbers), spec.rho < inf)
        frames = frames._replace(train=frames.train[:limit])

        training = data[frames.train]
        continued = start is not None
        members = _members(spec, models, training, data[deciding], baseline, checkpoints, continued)
        spent = 0.0
        if began is not None and spec.minutes:
            spent = scoring_seconds(spec, models[0], data, frames)
            spent += time.monotonic() - began
        budget = budget_of(spec, models[0], training, cores, spent)
        histories = train_members(members, budget, progress)
        state = data.state if start is None else data.state.completed_by(start.potential.state)
        scored = replace(_potential(spec, models[0], histories, training, baseline), state=state)

        potential = scored
        if spec.refit:
            whole = data[np.concatenate([frames.test, frames.validation, frames.train])[:limit]]
            trained = scored.ensemble.members
            stage = checkpoints.of_stage("refit")
            members = _members(spec, trained, whole, whole, baseline, stage, continued=True)
            budget = refit_budget([history.step for history in histories.values()], cores)
            refitted = train_members(members, budget, progress)
            potential = replace(_potential(spec, models[0], refitted, whole, baseline), state=state)

    iterations = [histories[n].step if n in histories else 0 for n in range(max(histories) + 1)]
    kept = list(histories.values())
    return FitResult(spec, data, frames, potential, scored, kept, iterations, continued)


def checkpoints_in(folder: Path, data: Dataset, spec: FitSpec, start: Start | None) -> Checkpoints:
    """Those of a fit outside a campaign, which only the same data, spec and code resume."""
    atoms = len(data.numbers)
    inputs = inputs_of(spec, atoms, data.digest(), start.sha256 if start else None)
    key = fingerprint(inputs, code_fingerprint(__name__, *code_roots(spec, atoms)))
    return Checkpoints(folder, key, CHECKPOINT_SECONDS)


def untrained(spec: FitSpec, training: Dataset) -> Model:
    """A fit's first member before any training, scaled to the energies of the `training` set."""
    architecture = spec.model.architecture_type().create(spec.model, training)
    energies = training.energies[training.bulk()]
    scale_ev = architecture.output_scale(float(energies.std()))
    return Model(
        architecture, _first_weights(architecture, spec, 0), scale_ev, float(energies.mean())
    )


def _check(data: Dataset, spec: FitSpec, start: Start | None) -> None:
    atoms = len(data.numbers)
    try:
        spec.model.check_molecule("this molecule", atoms)
    except ValueError as error:
        raise PesweepError(str(error)) from None
    if spec.rho < inf and data.forces is None:
        raise PesweepError("rho: these data have no forces, so its only value is inf")
    engine = engine_name(spec, atoms)
    if engine in TORCH_ENGINES and not find_spec(engine):
        raise PesweepError(
            f"engine: this fit would run on {engine}, which is not installed. Install it with "
            f'pip install ".[{engine}]" in pesweep\'s folder, or set engine=numba.'
        )
    if spec.device == "cuda" and engine not in TORCH_ENGINES:
        raise PesweepError("device: only `engine: torch` or `engine: schnetpack` uses a GPU")
    if start is None:
        return
    if data.numbers != start.potential.numbers:
        raise PesweepError(f"{start.path} has other atoms, or has them in another order")
    settings = spec.in_effect()
    for key, fixed in start.fixed_settings().items():
        if settings.get(key, fixed) != fixed:
            raise PesweepError(
                f"{key}: a fit from {start.path} keeps its {fixed}, and cannot take {settings[key]}"
            )


def _seed(spec: FitSpec, use: int, member: int) -> list[int]:
    """Random numbers are kept apart by use and member. Every setting gets the same ones."""
    return [spec.seed, spec.partition, use + 2 * member]


def _first_weights(architecture: Architecture, spec: FitSpec, member: int) -> Weights:
    return architecture.initial_weights(np.random.default_rng(_seed(spec, WEIGHTS, member)))


def _untrained_members(spec: FitSpec, training: Dataset) -> list[Model]:
    """One for each member that the fit may come to have."""
    first = untrained(spec, training)
    count = MAX_SPLIT * spec.members if spec.least_gain else spec.members
    return [
        replace(first, weights=_first_weights(first.architecture, spec, member))
        for member in range(count)
    ]


def _baseline(numbers: tuple[int, ...], spec: FitSpec, start: Start | None) -> tuple[Term, ...]:
    """The terms that the ensemble is fitted on top of."""
    if start is not None:
        return start.baseline
    if spec.subtract == "none":
        return ()
    return (NuclearRepulsion(numbers, spec.subtract),)


def _less(data: Dataset, baseline: tuple[Term, ...]) -> Dataset:
    """What is left of each target for the ensemble to fit."""
    if not baseline:
        return data
    known = Sum(baseline).outputs(data.positions, list(data.targets))
    return data.with_targets(**{name: data.targets[name] - x for name, x in known.items()})


def _emphasis(spec: FitSpec, data: Dataset, lowest: float) -> Floats | float:
    """Each frame's weight in the loss: 1 at the lowest energy, and 1/4 `emphasis_ev` above it."""
    if spec.emphasis_ev is None:
        return 1.0
    return (spec.emphasis_ev / (spec.emphasis_ev + np.maximum(data.energies - lowest, 0))) ** 2


def _members(
    spec: FitSpec,
    models: Sequence[Model],
    training: Dataset,
    deciding: Dataset,
    baseline: tuple[Term, ...],
    checkpoints: Checkpoints,
    continued: bool,
) -> Members:
    if spec.solver == "soap":
        deciding = deciding[:MAX_WATCHED_FRAMES]
    lowest = training.energies.min()
    first = Problem(
        start=models[0],
        train=_less(training, baseline),
        rho=spec.rho,
        protocol=spec.protocol,
        emphasis=_emphasis(spec, training, lowest),
        ridge=spec.ridge,
        huber=spec.huber,
        device=spec.device,
        continued=continued,
    )
    problems = [
        replace(first, start=model, seed=_seed(spec, BATCHES, member))
        for member, model in enumerate(models)
    ]
    emphasis = _emphasis(spec, deciding, lowest)
    validation = Validation(_less(deciding, baseline), spec.rho, emphasis, spec.huber is not None)
    return Members(engine_class(spec, len(training.numbers)), problems, validation, checkpoints)


def _potential(
    spec: FitSpec,
    model: Model,
    histories: dict[int, History],
    training: Dataset,
    baseline: tuple[Term, ...],
) -> FittedPotential:
    ensemble = Ensemble([replace(model, weights=history.best) for history in histories.values()])
    domain = Domain.of(training)
    potential = FittedPotential((ensemble, *baseline), domain)
    if spec.wall is None:
        return potential
    wall = Wall.around(domain, spec.wall)
    if spec.model.dives_steeply:
        return potential + wall + wall.inner()
    return potential + wall
