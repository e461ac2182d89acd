"""Adam on the fused SchNet kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from pesweep.files import prefixed, under
from pesweep.kernels.compiler import entry_point
from pesweep.kernels.memory import View
from pesweep.models.model import Weights
from pesweep.models.schnet import storage
from pesweep.models.schnet.architecture import architecture_of
from pesweep.models.schnet.kernel import add_gradient
from pesweep.models.schnet.predictor import SchNetPredictor
from pesweep.training.adam import COUNTERS, PARTS, adam_update, keep_weights, new_optimizer
from pesweep.training.engine import AdamEngine, Problem


@entry_point
def train_schnet(
    optimizer: View,
    work: View,
    tapes: tuple[View, View],
    positions: Any,
    energies: Any,
    forces: Any | None,
    batches: Any,
    rates: Any,
    rho: float,
    average: float,
) -> None:
    """Take a step for each row of `batches`. `average` is the decay of the weights' average."""
    weights, gradient = optimizer.weights, optimizer.gradient
    for step in range(len(batches)):
        add_gradient(
            weights, gradient, work, tapes, positions, energies, forces, batches[step], rho
        )
        adam_update(optimizer, rates[step])
        if average or step == len(batches) - 1:
            keep_weights(optimizer, average)


class KernelEngine(AdamEngine):
    """It trains a SchNet without leaving compiled code between steps."""

    stride = 1000

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.net = architecture_of(problem.start)
        real = np.dtype(problem.protocol.precision)
        self.frames = problem.arrays()
        self.rho = problem.rho if problem.uses_forces else 1.0
        self.average = problem.protocol.weight_average or 0.0
        self.predictor = SchNetPredictor(problem.start, problem.uses_forces, real)
        self.tapes = self.predictor.tapes()
        start = self.predictor.weights.data
        self.optimizer = new_optimizer(start.dtype, **problem.protocol.adam.model_dump())
        self.optimizer.data["weights"] = self.optimizer.data["kept"] = start

    @override
    def take_steps(self, batches: NDArray[Any], rates: NDArray[Any]) -> None:
        memory = self.optimizer, self.predictor.work, self.tapes
        train_schnet(*memory, *self.frames, batches, rates, self.rho, self.average)

    @override
    def weights(self) -> Weights:
        return storage.read_weights(self.net, self.optimizer.data["kept"])

    @override
    def predict(self, positions: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
        self.predictor.weights.data[...] = self.optimizer.data["kept"]
        return self.predictor(positions)

    @override
    def state(self) -> dict[str, NDArray[Any]]:
        state = {name: self.optimizer.data[name].copy() for name in COUNTERS}
        for part in PARTS:
            state |= prefixed(part, storage.read_weights(self.net, self.optimizer.data[part]))
        return state

    @override
    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        for name in COUNTERS:
            self.optimizer.data[name] = state[name]
        for part in PARTS:
            storage.write_weights(self.net, self.optimizer.data[part], under(part, state))
