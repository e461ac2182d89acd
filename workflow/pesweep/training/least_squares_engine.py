"""Engines that treat a fit as least squares, and so serve every kind of model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lstsq
from scipy.linalg.lapack import dtpqrt

from pesweep.errors import PesweepError
from pesweep.models.model import Prediction, Weights
from pesweep.training.engine import Problem
from pesweep.training.levenberg import Levenberg, blocks
from pesweep.training.residuals import Residuals

MOST_PARAMETERS = 12_000  # the normal matrix and its factor then take 2.3 GB


class LevenbergEngine:
    every = stride = 1

    def __init__(self, problem: Problem) -> None:
        self.problem, start = problem, problem.start.parameters()
        if len(start) > MOST_PARAMETERS:
            raise PesweepError(
                f"this model has {len(start):,} parameters; least squares takes {MOST_PARAMETERS:,}"
            )
        residuals = Residuals(problem.start, problem.train, problem.rho, problem.emphasis)
        self.solver = Levenberg(residuals, start, problem.ridge)

    def advance(self, start: int, stop: int) -> str:
        for _ in range(start, stop):
            self.solver.iterate()
        return f"damping {self.solver.damping:.1e}"

    def weights(self) -> Weights:
        return self.problem.start.with_parameters(self.solver.parameters).weights

    def predict(self, positions: NDArray[Any]) -> Prediction:
        model = self.problem.start.with_parameters(self.solver.parameters)
        return model.predictor(self.problem.uses_forces)(positions)

    def state(self) -> dict[str, NDArray[Any]]:
        return {"parameters": self.solver.parameters, "damping": np.array(self.solver.damping)}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        self.solver.parameters, self.solver.damping = state["parameters"], float(state["damping"])


class DirectEngine(LevenbergEngine):
    """A linear fit, by QR a block at a time: normal equations would square its condition number."""

    def advance(self, start: int, stop: int) -> str:
        residuals, zero = self.solver.problem, np.zeros_like(self.solver.parameters)
        triangle = np.diag([*zero + np.sqrt(self.solver.ridge), 0.0])
        for rows, errors in blocks(residuals, zero, residuals.residuals(zero)):
            panel = min(64, len(triangle))
            triangle = dtpqrt(0, panel, triangle, np.column_stack([rows, -errors]))[0]
        self.solver.parameters = lstsq(triangle[:-1, :-1], triangle[:-1, -1])[0]
        return "solved"
