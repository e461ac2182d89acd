"""Fits of a few steps to three atoms on springs, which can be stopped at any step."""

import os
import signal

import numpy as np

from pesweep.data.dataset import Dataset, named_targets
from pesweep.fitting.fit import fit
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.split import split
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.progress import Progress

COMMON = {"train": 200, "validation": 50, "rho": 0.1, "validate_every": 10, "iterations": 60}
KERNEL = {"model": "schnet", "activation": "swish", "blocks": 2}
TORCH = KERNEL | {"engine": "schnetpack"}
NETWORK = {"model": "pipnn", "degree": 2, "layers": "4", "decay_bohr": 2.0}
LEAST_SQUARES = NETWORK | {"optimizer": "lm", "huber": 5.0}


def springs():
    positions = np.random.default_rng(0).normal(0, 1, (300, 3, 3))
    centred = positions - positions.mean(1, keepdims=True)
    return Dataset(
        (1, 1, 1), positions, named_targets(0.1 * (centred**2).sum((1, 2)) - 3111, -0.2 * centred)
    )


def spec_of(settings=KERNEL, **changes):
    return FitSpec.of(COMMON | settings | changes)


def validation_set():
    return springs()[split(springs(), spec_of()).frames.validation]


class Interrupting(Progress):
    """It sends SIGTERM once `stop` = (member, step) is validated."""

    def __init__(self, stop=None, member=0):
        super().__init__("test")
        self.stop, self.member = stop, member

    def of_member(self, member):
        return Interrupting(self.stop, member)

    def validated(self, step, *rest):
        super().validated(step, *rest)
        if (self.member, step) == self.stop:
            os.kill(os.getpid(), signal.SIGTERM)


def train(folder, settings=KERNEL, data=None, stop=None, key="a", seconds=1e9, cores=1, **changes):
    data = springs() if data is None else data
    checkpoints = Checkpoints(folder, key, seconds)
    spec = spec_of(settings, **changes)
    return fit(data, spec, checkpoints, cores=cores, progress=Interrupting(stop))


def assert_same(first, second):
    np.testing.assert_equal([*map(vars, first.histories)], [*map(vars, second.histories)])
