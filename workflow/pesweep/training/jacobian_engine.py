"""Adam for any kind of model, in float64, with the gradient taken from its residuals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from pesweep.kernels.compiler import entry_point
from pesweep.kernels.layout import array, record
from pesweep.kernels.memory import View
from pesweep.training.adam import COUNTERS, PARTS, adam_update, keep_weights, new_optimizer
from pesweep.training.engine import AdamEngine, ParameterEngine, Problem
from pesweep.training.residuals import Residuals


@entry_point
def take_step(optimizer: View, rate: float, average: float) -> None:
    """Take Adam's step, and blend the weights into their running average."""
    adam_update(optimizer, rate)
    keep_weights(optimizer, average)


class JacobianEngine(AdamEngine, ParameterEngine):
    """Adam for a model that has no engine of its own."""

    stride = 200

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        start = problem.start.parameters()
        layout = record(all=array(np.float64, len(start)))
        self.optimizer = new_optimizer(layout, **problem.protocol.adam.model_dump())
        self._part("weights")[:] = self._part("kept")[:] = start

    def _part(self, name: str) -> NDArray[np.float64]:
        return self.optimizer.data[name]["all"]

    @override
    def take_steps(self, batches: NDArray[Any], rates: NDArray[Any]) -> None:
        problem, weights = self.problem, self._part("weights")
        for batch, rate in zip(batches, rates.tolist(), strict=True):
            errors = Residuals(problem.start, problem.train[batch], problem.rho)
            self._part("gradient")[:] = 2 * errors.pull_back(weights, errors.residuals(weights))
            take_step(self.optimizer, rate, problem.protocol.weight_average or 0.0)

    @override
    def parameters(self) -> NDArray[np.float64]:
        return self._part("kept")

    @override
    def state(self) -> dict[str, NDArray[Any]]:
        counters = {name: self.optimizer.data[name].copy() for name in COUNTERS}
        return counters | {name: self._part(name).copy() for name in PARTS}

    @override
    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        for name, values in state.items():
            target = self._part(name) if name in PARTS else self.optimizer.data[name]
            target[...] = values
