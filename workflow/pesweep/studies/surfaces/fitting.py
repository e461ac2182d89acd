"""One fit, as a function of its data, its settings and its seed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pesweep.data.partition import partition
from pesweep.models.schnet.architecture import Architecture
from pesweep.models.schnet.model import SchNet
from pesweep.training.engine import Engine, Problem
from pesweep.training.loop import History, train
from pesweep.training.schedule import Schedule

if TYPE_CHECKING:
    from pesweep.config.surfaces import SchNetProtocol, Surfaces
    from pesweep.data.dataset import Dataset
    from pesweep.data.partition import Partition
    from pesweep.studies.surfaces.plan import Fit
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.progress import Progress

# Keep a partition's random numbers apart by their use. Every architecture gets the same ones.
WEIGHTS, BATCHES = 1, 2


def split(config: Surfaces, fit: Fit, frames: int) -> Partition:
    system = config.systems.by_name()[fit.system]
    return partition(frames, system.train, system.validation, config.protocol.seed, fit.partition)


def untrained(protocol: SchNetProtocol, fit: Fit, data: Dataset) -> SchNet:
    basis = protocol.gaussians, protocol.reach_bohr, protocol.gamma
    net = Architecture(data.numbers, fit.activation, fit.blocks, fit.width, *basis)
    weights = net.initial_weights(np.random.default_rng([protocol.seed, fit.partition, WEIGHTS]))
    scale = float(data.energies.std()) / len(data.numbers)
    return SchNet(net, weights, scale, float(data.energies.mean()))


def fit_schnet(
    config: Surfaces,
    fit: Fit,
    data: Dataset,
    engine: Callable[[Problem], Engine],
    checkpoints: Checkpoints,
    progress: Progress,
) -> tuple[SchNet, History]:
    protocol, frames = config.protocol, split(config, fit, len(data))
    training, validation = data[frames.train], data[frames.validation]
    start = untrained(protocol, fit, training)
    schedule = Schedule(len(training), protocol, [protocol.seed, fit.partition, BATCHES])
    trainer = engine(Problem(start, training, fit.rho, protocol))
    history = train(trainer, schedule, validation, fit.rho, config.steps, checkpoints, progress)
    return replace(start, weights=history.best), history
