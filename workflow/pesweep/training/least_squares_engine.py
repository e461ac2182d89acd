"""Engines that treat a fit as least squares, and so serve every kind of model."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lstsq
from scipy.linalg.lapack import dtpqrt
from typing_extensions import override

from pesweep.errors import PesweepError
from pesweep.training.engine import ParameterEngine, Problem
from pesweep.training.levenberg import Levenberg
from pesweep.training.residuals import Residuals
from pesweep.training.row_sample import RowSample
from pesweep.training.work import MAX_PARAMETERS

FIRST_DAMPING = 1e-2
EASE = 1.4
STATE = "parameters", "residuals", "damping", "iteration"


class LevenbergEngine(ParameterEngine):
    """Levenberg-Marquardt. A step is one iteration."""

    every = stride = 1

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        start = problem.start.parameters()
        if len(start) > MAX_PARAMETERS:
            raise PesweepError(
                f"this model has {len(start):,} parameters; least squares takes {MAX_PARAMETERS:,}"
            )
        residuals = Residuals(problem.start, problem.train, problem.rho, problem.emphasis)
        sample = self._sample(residuals, len(start))
        huber = problem.huber or inf
        self.solver = Levenberg(residuals, start, problem.ridge, huber, sample, FIRST_DAMPING, EASE)

    def _sample(self, residuals: Residuals, parameters: int) -> RowSample | None:
        rows = parameters * (self.problem.protocol.rows_per_parameter or inf)
        if rows >= residuals.labels.size:
            return None
        return RowSample(rows, residuals.alike_together())

    @override
    def advance(self, start: int, stop: int) -> str:
        for _ in range(start, stop):
            self.solver.iterate()
        return f"damping {self.solver.damping:.1e}"

    @override
    def parameters(self) -> NDArray[np.float64]:
        return self.solver.parameters

    @override
    def state(self) -> dict[str, NDArray[Any]]:
        state = {name: np.asarray(getattr(self.solver, name)) for name in STATE}
        if self.solver.sample:
            state["chances"] = self.solver.sample.chances
        return state

    @override
    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        for name in STATE:
            setattr(self.solver, name, state[name] if state[name].ndim else state[name].item())
        if self.solver.sample:
            self.solver.sample.chances = state["chances"]


class DirectEngine(LevenbergEngine):
    """A linear fit, by QR a block at a time: normal equations would square its condition number."""

    def _sample(self, residuals: Residuals, parameters: int) -> None:
        """It takes every row."""

    @override
    def advance(self, start: int, stop: int) -> str:
        problem = self.solver.problem
        zero = np.zeros_like(self.solver.parameters)
        triangle = np.diag([*zero + np.sqrt(self.solver.ridge), 0.0])
        errors = problem.residuals(zero)
        for rows, block in problem.jacobian(zero, np.ones_like(errors)):
            panel = min(64, len(triangle))
            triangle = dtpqrt(0, panel, triangle, np.column_stack([block, -errors[rows]]))[0]
        self.solver.parameters = lstsq(triangle[:-1, :-1], triangle[:-1, -1])[0]
        return "solved"
