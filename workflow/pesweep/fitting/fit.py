"""One fit, as a function of its data, its settings and its seed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from pesweep.data.pairs import from_distances
from pesweep.data.partition import partition
from pesweep.models.model import Model, architecture_type
from pesweep.potentials.domain import Domain
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsion import repulsion
from pesweep.training.budget import Budget
from pesweep.training.engine import Engine, Problem
from pesweep.training.loop import History, train
from pesweep.training.work import Work

if TYPE_CHECKING:
    from pesweep.campaign.surfaces.config import SurfaceProtocol, Surfaces
    from pesweep.campaign.surfaces.grid import Fit
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.data.partition import Partition
    from pesweep.models.model import Weights
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.progress import Progress

WEIGHTS, BATCHES = 1, 2


def split(config: Surfaces, fit: Fit, data: Dataset) -> Partition:
    """A smaller training set is the start of the whole one, with the same held-out points."""
    system, seed = config.systems.by_name()[fit.system], config.protocol.seed
    whole = partition(len(data), system.train, system.validation, seed, fit.partition, data.groups)
    return whole._replace(train=whole.train[: fit.train_size])


def held_out(data: Dataset, frames: Partition) -> dict[str, Floats]:
    """For a model file: enough to find these frames again, in a file that has grown."""
    parts = {"validation": frames.validation, "test": frames.test}
    return {f"held_out/{name}": data.positions[part] for name, part in parts.items()}


def _seed(protocol: SurfaceProtocol, fit: Fit, use: int, member: int) -> list[int]:
    """Random numbers are kept apart by use and member. Every setting gets the same ones."""
    return [protocol.seed, fit.partition, use + 2 * member]


def _first_weights(net: Any, protocol: SurfaceProtocol, fit: Fit, member: int) -> Weights:
    return net.initial_weights(np.random.default_rng(_seed(protocol, fit, WEIGHTS, member)))


def untrained(protocol: SurfaceProtocol, fit: Fit, data: Dataset) -> Model:
    net, energies = architecture_type(fit.model).of(fit, protocol, data), data.energies[data.bulk()]
    weights, scale = _first_weights(net, protocol, fit, 0), net.output_scale(float(energies.std()))
    return Model(fit.model, net, weights, scale, float(energies.mean()))


def starting_models(protocol: SurfaceProtocol, fit: Fit, training: Dataset) -> list[Model]:
    """One for each member that the fit may come to have."""
    first = untrained(protocol, fit, _remainder(training, fit.subtract))
    return [
        replace(first, weights=_first_weights(first.architecture, protocol, fit, member))
        for member in range(fit.most_members)
    ]


def _remainder(data: Dataset, subtract: str) -> Dataset:
    exact = partial(repulsion, subtract, data.numbers)
    energies, forces = from_distances(exact, len(data.numbers), data.positions, True)
    left = None if data.forces is None or forces is None else data.forces - forces
    return data.with_targets(energy=data.energies - energies, forces=left)


def _emphasis(fit: Fit, data: Dataset, lowest: float) -> Floats | float:
    """Each frame's weight in the loss: 1 at the lowest energy, and 1/4 `emphasis_ev` above it."""
    if fit.emphasis_ev is None:
        return 1.0
    return (fit.emphasis_ev / (fit.emphasis_ev + np.maximum(data.energies - lowest, 0))) ** 2


def _budget(config: Surfaces, fit: Fit, problem: Problem, members: int) -> Budget:
    sizes = len(problem.start.parameters()), len(problem.train), len(problem.train.numbers)
    work = Work(*sizes, problem.uses_forces, config.protocol.rows_per_parameter)
    steps = work.iterations(
        config.budget(fit.optimizer), config.most_teraflops(fit.optimizer), members
    )
    seconds = config.most_seconds(fit.optimizer) or inf
    return Budget(steps, members, seconds / members, fit.least_gain)


def fit_potential(
    config: Surfaces,
    fit: Fit,
    parts: tuple[Dataset, Dataset],
    engine: Callable[[Problem], Engine],
    checkpoints: Checkpoints,
    progress: Progress,
    starts: Sequence[Model] = (),
) -> tuple[FittedPotential, list[History]]:
    """`parts` are the training and the validation set. `starts` replace the random weights."""
    protocol = config.protocol
    emphases = [_emphasis(fit, part, parts[0].energies.min()) for part in parts]
    training, validation = (_remainder(part, fit.subtract) for part in parts)
    problems = [
        Problem(
            start,
            training,
            fit.rho,
            protocol,
            _seed(protocol, fit, BATCHES, member),
            emphases[0],
            fit.ridge or 0.0,
            fit.huber,
            config.device,
        )
        for member, start in enumerate(starts or starting_models(protocol, fit, parts[0]))
    ]
    budget = _budget(config, fit, problems[0], len(starts) or fit.members or 1)
    histories = train(problems, engine, validation, emphases[1], budget, checkpoints, progress)
    members = (replace(problems[0].start, weights=history.best) for history in histories)
    return FittedPotential(tuple(members), fit.subtract, Domain.of(parts[0]), fit.wall), histories
