"""One fit, as a function of its data, its settings and its seed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pesweep.data.partition import partition
from pesweep.models.model import Model, architecture_type
from pesweep.models.potential import Potential
from pesweep.models.repulsion import repulsion
from pesweep.training.engine import Engine, Problem
from pesweep.training.loop import History, train

if TYPE_CHECKING:
    from pesweep.config.surfaces import SurfaceProtocol, Surfaces
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.data.partition import Partition
    from pesweep.studies.surfaces.fit import Fit
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.progress import Progress

WEIGHTS, BATCHES = 1, 2


def split(config: Surfaces, fit: Fit, frames: int) -> Partition:
    """A smaller training set is the start of the whole one, with the same held-out points."""
    system = config.systems.by_name()[fit.system]
    whole = partition(frames, system.train, system.validation, config.protocol.seed, fit.partition)
    return whole._replace(train=whole.train[: fit.train_size])


def _seed(protocol: SurfaceProtocol, fit: Fit, use: int, member: int) -> list[int]:
    """Random numbers are kept apart by use and member. Every setting gets the same ones."""
    return [protocol.seed, fit.partition, use + 2 * member]


def untrained(protocol: SurfaceProtocol, fit: Fit, data: Dataset, member: int = 0) -> Model:
    net = architecture_type(fit.model).of(fit, protocol, data)
    weights = net.initial_weights(np.random.default_rng(_seed(protocol, fit, WEIGHTS, member)))
    scale = net.output_scale(float(data.energies.std()))
    return Model(fit.model, net, weights, scale, float(data.energies.mean()))


def _remainder(data: Dataset, subtract: str) -> Dataset:
    energies, forces = repulsion(subtract, data.numbers, data.positions)
    left = None if data.forces is None else data.forces - forces
    return replace(data, energies=data.energies - energies, forces=left)


def _emphasis(fit: Fit, data: Dataset, lowest: float) -> Floats | float:
    """Each frame's weight in the loss: 1 at the lowest energy, and 1/4 `emphasis_ev` above it."""
    if fit.emphasis_ev is None:
        return 1.0
    return (fit.emphasis_ev / (fit.emphasis_ev + np.maximum(data.energies - lowest, 0))) ** 2


def fit_potential(
    config: Surfaces,
    fit: Fit,
    data: Dataset,
    engine: Callable[[Problem], Engine],
    checkpoints: Checkpoints,
    progress: Progress,
) -> tuple[Potential, list[History]]:
    protocol, frames = config.protocol, split(config, fit, len(data))
    parts = data[frames.train], data[frames.validation]
    emphases = [_emphasis(fit, part, parts[0].energies.min()) for part in parts]
    training, validation = (_remainder(part, fit.subtract) for part in parts)
    problems = [
        Problem(
            untrained(protocol, fit, training, member),
            training,
            fit.rho,
            protocol,
            _seed(protocol, fit, BATCHES, member),
            emphases[0],
            fit.ridge or 0.0,
            config.device,
        )
        for member in range(fit.members or 1)
    ]
    steps = config.budget(fit.optimizer)
    histories = train(problems, engine, validation, emphases[1], steps, checkpoints, progress)
    members = (replace(p.start, weights=h.best) for p, h in zip(problems, histories, strict=True))
    return Potential(tuple(members), fit.subtract), histories
