"""Fits of a few steps to three atoms on springs, which can be stopped at any step."""

import os
import signal
from dataclasses import replace

import numpy as np

from pesweep.campaign.surfaces.config import Surfaces
from pesweep.campaign.surfaces.grid import Fit
from pesweep.data.dataset import Dataset, named_targets
from pesweep.fitting.fit import fit_potential, split
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.kernel_engine import KernelEngine
from pesweep.training.progress import Progress

FIT = Fit(system="h3", activation="swish", blocks=2, rho=0.1, partition=0)
NETWORK = Fit(
    system="h3", model="pipnn", degree=2, layers="4", decay_bohr=2.0, rho=0.1, partition=0
)
LEAST_SQUARES = replace(NETWORK, optimizer="lm", huber=5.0)


def springs():
    positions = np.random.default_rng(0).normal(0, 1, (300, 3, 3))
    centred = positions - positions.mean(1, keepdims=True)
    return Dataset(
        (1, 1, 1), positions, named_targets(0.1 * (centred**2).sum((1, 2)) - 3111, -0.2 * centred)
    )


def config(steps, **protocol):
    systems = {"h3": {"train": 200, "validation": 50}}
    return Surfaces(
        systems=systems, steps=steps, iterations=steps, protocol={"validate_every": 10} | protocol
    )


def parts(data):
    return tuple(data[part] for part in split(config(2), FIT, data)[:2])


class Interrupting(Progress):
    def __init__(self, step=None):
        super().__init__("test")
        self.stop = step

    def validated(self, step, *rest):
        super().validated(step, *rest)
        if step == self.stop:
            os.kill(os.getpid(), signal.SIGTERM)


def train(
    folder, engine=KernelEngine, fit=FIT, steps=60, stop=None, key="a", seconds=1e9, **protocol
):
    checkpoints = Checkpoints(folder, key, seconds)
    settings = config(steps, **protocol)
    return fit_potential(settings, fit, parts(springs()), engine, checkpoints, Interrupting(stop))
