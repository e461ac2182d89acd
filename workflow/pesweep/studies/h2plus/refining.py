"""Train one cell by Levenberg-Marquardt, on the same loss and from the same weights as Adam."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pesweep.models.curve_network import CurveNetwork
from pesweep.studies.h2plus.problem import Floats, Problem
from pesweep.studies.h2plus.training import Trained, both_schemes
from pesweep.training.levenberg import Levenberg, Rows

if TYPE_CHECKING:
    from pesweep.studies.h2plus.cell import Cell
    from pesweep.studies.h2plus.protocol import CurveProtocol


class CurveResiduals:
    """The curve's loss at λ = `weight`, as a `levenberg.LeastSquares` problem.

    Its rows are the errors of the value at each training point, then those of the slope.
    """

    def __init__(self, task: Problem, units: int, weight: float) -> None:
        x, y, slope = (column[task.train] for column in task.standardised())
        self.network = CurveNetwork(units, x)
        self.labels = np.concatenate([y, slope])
        self.scale = np.sqrt(np.repeat([1, weight], len(x)) / len(x))

    def residuals(self, parameters: Floats) -> Floats:
        """The errors, with shape (rows,), scaled so that their squares sum to Adam's loss."""
        return self.scale * (np.concatenate(self.network(parameters)) - self.labels)

    def pull_back(self, parameters: Floats, vector: Floats) -> Floats:
        """The vector-Jacobian product Jᵀ · vector, from shape (rows,) to (parameters,)."""
        return vector @ (self.scale[:, None] * self.network.jacobian(parameters))

    def jacobian(self, parameters: Floats, weights: Floats) -> Iterator[tuple[Rows, Floats]]:
        """One block: the numbers of all rows, and J with each row multiplied by its weight."""
        rows = (weights * self.scale)[:, None] * self.network.jacobian(parameters)
        yield np.arange(len(rows)), rows


def train_cell(protocol: CurveProtocol, cell: Cell) -> dict[str, Any]:
    """A cell's record, as `both_schemes` gives it, after at most `cell.steps` iterations."""

    def refine(task: Problem, start: Floats) -> Trained:
        solver = Levenberg(CurveResiduals(task, protocol.units, cell.weight), start)
        while solver.iteration < cell.steps and not solver.converged:
            solver.iterate()
        best = solver.parameters  # every step lowers the loss
        return Trained(best, solver.loss(best, solver.residuals), solver.iteration)

    return both_schemes(protocol, cell, refine)
