"""Train one cell by Levenberg-Marquardt, on the same loss and from the same weights as Adam."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pesweep.models.curve_network import CurveNetwork
from pesweep.studies.h2plus.problem import Floats, Problem
from pesweep.studies.h2plus.training import Trained, both_schemes
from pesweep.training.levenberg import Levenberg

if TYPE_CHECKING:
    from pesweep.config.h2plus import CurveProtocol
    from pesweep.studies.h2plus.plan import Cell


class CurveResiduals:
    """The errors of the value at each training point, then those of the slope."""

    def __init__(self, task: Problem, units: int, weight: float) -> None:
        x, *labels = (column[task.train] for column in task.standardised())
        self.network, self.labels = CurveNetwork(units, x), np.concatenate(labels)
        self.scale = np.sqrt(np.repeat([1, weight], len(x)) / len(x))

    def residuals(self, parameters: Floats) -> Floats:
        return self.scale * (np.concatenate(self.network(parameters)) - self.labels)

    def jacobian(self, parameters: Floats) -> Iterator[Floats]:
        yield self.scale[:, None] * self.network.jacobian(parameters)


def train_cell(protocol: CurveProtocol, cell: Cell) -> dict[str, Any]:
    def refine(task: Problem, start: Floats) -> Trained:
        errors = CurveResiduals(task, protocol.units, cell.weight)
        solver, taken = Levenberg(errors, start), 0
        while taken < cell.steps and not solver.converged:
            solver.iterate()
            taken += 1
        best = solver.parameters  # every step lowers the loss
        return Trained(best, solver.loss(best, errors.residuals(best)), taken)

    return both_schemes(protocol, cell, refine)
