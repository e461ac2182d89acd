"""Levenberg-Marquardt with geodesic acceleration, for any least-squares problem in float64.

The acceleration follows Transtrum and Sethna: a second-order correction that lets steps follow the
narrow, curved valleys of a network's loss.

JᵀJ may be estimated from a sample of the rows. The gradient and the loss stay exact: the sample
changes the path, and not where it leads.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import dsyrk

from pesweep.training.row_sample import RowSample

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
PROBE = 0.1  # the share of a step over which its curvature is measured
MAX_ACCELERATION = 0.75  # as a share of the step; beyond it the correction is not to be trusted
STIFFEN = 2
MIN_DAMPING, MAX_DAMPING = 1e-20, 1e10
SKETCH, SKETCH_EVERY = 16, 10  # random directions that estimate the leverages, and how often


class LeastSquares(Protocol):
    def residuals(self, parameters: Floats) -> Floats:
        """The loss is the sum of their squares."""

    def pull_back(self, parameters: Floats, vector: Floats) -> Floats:
        """Jᵀ · vector."""

    def jacobian(self, parameters: Floats, weights: Floats) -> Iterator[tuple[Rows, Floats]]:
        """Blocks of rows times their weights, with their numbers. It may skip those of weight 0."""


@dataclass
class Levenberg:
    problem: LeastSquares
    parameters: Floats
    ridge: float = 0.0  # the loss gains this times the sum of the squared parameters
    huber: float = inf  # past this many times the median residual, a loss turns linear
    sample: RowSample | None = None  # of the rows that go into JᵀJ; without one, all do
    damping: float = 1.0
    ease: float = 2.0  # what a good step divides the damping by
    iteration: int = 0
    residuals: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.residuals = self.problem.residuals(self.parameters)

    @property
    def converged(self) -> bool:
        """Whether no step, however short, lowers the loss."""
        return self.damping > MAX_DAMPING

    def loss(self, parameters: Floats, residuals: Floats, knee: float = inf) -> float:
        """Pseudo-Huber: r² well below the `knee`, and 2 · knee · |r| well above."""
        softened = 2 * residuals / (1 + np.hypot(1, residuals / knee))
        return float(residuals @ softened + self.ridge * (parameters @ parameters))

    def iterate(self) -> None:
        """Take one step that lowers the loss, damping it more until one does."""
        if self.converged:
            return
        here, rng = self.parameters, np.random.default_rng(self.iteration)
        knee = self.huber * max(float(np.median(abs(self.residuals))), 1e-100)
        influence = 1 / np.hypot(1, self.residuals / knee)
        gradient = self.problem.pull_back(here, influence * self.residuals) + self.ridge * here
        shares = self.sample.draw(rng) if self.sample else 1.0
        normal = self._normal_matrix(np.sqrt(influence * shares))
        loss = self.loss(here, self.residuals, knee)
        while not self.converged:
            with np.errstate(over="ignore", invalid="ignore"):  # a wild step is simply refused
                factor = self._factor(normal)
                step = None if factor is None else self._step(factor, gradient, influence)
                if factor is not None and step is not None:
                    residuals = self.problem.residuals(step)
                    if self.loss(step, residuals, knee) < loss:
                        break
            self.damping *= STIFFEN
        else:
            return
        if self.sample and self.iteration % SKETCH_EVERY == 0:
            self.sample.favour(self._leverages(factor, influence, rng))
        self.parameters, self.residuals, self.iteration = step, residuals, self.iteration + 1
        self.damping = max(self.damping / self.ease, MIN_DAMPING)

    def _normal_matrix(self, weights: Floats) -> Floats:
        normal = np.zeros((len(self.parameters),) * 2, order="F")
        for _, block in self.problem.jacobian(self.parameters, weights):
            normal = dsyrk(1.0, block.T, beta=1.0, c=normal, lower=True, overwrite_c=True)
        return normal

    def _factor(self, normal: Floats) -> Floats | None:
        damped = normal.copy(order="F")
        damped[np.diag_indices_from(damped)] += self.damping + self.ridge
        try:
            return cholesky(damped, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return None

    def _step(self, factor: Floats, gradient: Floats, influence: Floats) -> Floats | None:
        """Where the accelerated step ends, if it can be trusted."""
        here = self.parameters
        step = -cho_solve((factor, True), gradient, check_finite=False)
        ahead, behind = (self.problem.residuals(here + side * step) for side in (PROBE, -PROBE))
        curvature = (ahead - 2 * self.residuals + behind) / PROBE**2
        if self.sample:  # a step runs furthest where the sample has missed some stiffness
            change = (ahead - behind) / (2 * PROBE)
            stiffness = influence @ change**2 + (self.damping + self.ridge) * (step @ step)
            share = -(gradient @ step) / stiffness
            step, curvature = share * step, share**2 * curvature
        pulled = self.problem.pull_back(here, influence * curvature)
        bend = -cho_solve((factor, True), pulled, check_finite=False)
        trusted = np.linalg.norm(bend) <= MAX_ACCELERATION * np.linalg.norm(step)
        return here + step + bend / 2 if trusted else None

    def _leverages(self, factor: Floats, influence: Floats, rng: np.random.Generator) -> Floats:
        """About j · (damped JᵀJ)⁻¹ · j for each row j, up to a common factor."""
        noise = rng.normal(size=(len(factor), SKETCH))
        sketch = solve_triangular(factor, noise, lower=True, trans="T", check_finite=False)
        leverages = np.zeros_like(influence)
        for rows, block in self.problem.jacobian(self.parameters, np.sqrt(influence)):
            leverages[rows] = np.square(block @ sketch).sum(1)
        return leverages + 0.1 * leverages.mean()  # they drift before they are measured again
