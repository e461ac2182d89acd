"""Levenberg-Marquardt with geodesic acceleration, for any least-squares problem in float64.

The acceleration follows Transtrum and Sethna: a second-order correction that lets steps follow the
narrow, curved valleys of a network's loss.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.linalg.blas import dsyrk

Floats = NDArray[np.float64]
PROBE = 0.1  # the share of a step over which its curvature is measured
MOST_ACCELERATION = 0.75  # as a share of the step; beyond it the correction is not to be trusted
EASE, STIFFEN = 2, 2
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1.0, 1e-20, 1e10


class LeastSquares(Protocol):
    def residuals(self, parameters: Floats) -> Floats:
        """The loss is the sum of their squares."""

    def jacobian(self, parameters: Floats) -> Iterator[Floats]:
        """Its rows in blocks, in the residuals' order. It is never held whole."""


def blocks(
    problem: LeastSquares, parameters: Floats, vector: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Each block of the Jacobian, with the part of `vector` that belongs to its rows."""
    start = 0
    for rows in problem.jacobian(parameters):
        yield rows, vector[start : start + len(rows)]
        start += len(rows)


def pull_back(problem: LeastSquares, parameters: Floats, vector: Floats) -> Floats:
    """Jᵀ · vector."""
    return np.sum([part @ rows for rows, part in blocks(problem, parameters, vector)], axis=0)


@dataclass
class Levenberg:
    problem: LeastSquares
    parameters: Floats
    ridge: float = 0.0  # the loss gains this times the sum of the squared parameters
    damping: float = FIRST_DAMPING

    @property
    def converged(self) -> bool:
        """Whether no step, however short, lowers the loss."""
        return self.damping > MOST_DAMPING

    def loss(self, parameters: Floats, residuals: Floats) -> float:
        return float(residuals @ residuals + self.ridge * (parameters @ parameters))

    def iterate(self) -> None:
        """Take one step that lowers the loss, damping it more until one does."""
        if self.converged:
            return
        here, residuals = self.parameters, self.problem.residuals(self.parameters)
        normal, gradient = np.zeros((len(here), len(here)), order="F"), self.ridge * here
        for rows, part in blocks(self.problem, here, residuals):
            normal = dsyrk(1.0, rows.T, beta=1.0, c=normal, lower=True, overwrite_c=True)
            gradient += part @ rows
        loss = self.loss(here, residuals)
        while not self.converged:
            with np.errstate(over="ignore", invalid="ignore"):  # a wild step is simply refused
                there = self._propose(normal, gradient, residuals)
                if there is not None and self.loss(there, self.problem.residuals(there)) < loss:
                    self.parameters, self.damping = there, max(self.damping / EASE, LEAST_DAMPING)
                    return
            self.damping *= STIFFEN

    def _propose(self, normal: Floats, gradient: Floats, residuals: Floats) -> Floats | None:
        here, damped = self.parameters, normal.copy(order="F")
        damped[np.diag_indices_from(damped)] += self.damping + self.ridge
        try:
            factor = cho_factor(damped, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return None
        step = -cho_solve(factor, gradient, check_finite=False)
        ahead, behind = (self.problem.residuals(here + side * step) for side in (PROBE, -PROBE))
        curvature = (ahead - 2 * residuals + behind) / PROBE**2
        bend = -cho_solve(factor, pull_back(self.problem, here, curvature), check_finite=False)
        trusted = np.linalg.norm(bend) <= MOST_ACCELERATION * np.linalg.norm(step)
        return here + step + bend / 2 if trusted else None
