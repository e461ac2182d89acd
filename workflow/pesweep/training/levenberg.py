"""Levenberg-Marquardt with geodesic acceleration, for any least-squares problem in float64.

The acceleration follows Transtrum and Sethna: a second-order correction that lets steps follow the
narrow, curved valleys of a network's loss.

JᵀJ may be estimated from a sample of the rows. The gradient and the loss stay exact: the sample
changes the path, and not where it leads.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import dsyrk

from pesweep.training.row_sample import RowSample

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
PROBE = 0.1  # the share of a step over which its curvature is measured
MAX_ACCELERATION = 0.75  # as a share of the step; beyond it the correction is not to be trusted
DAMPING_INCREASE = 2  # what a refused step multiplies the damping by
MIN_DAMPING = 1e-20
MAX_DAMPING = 1e10
SKETCH_DIRECTIONS = 16  # how many random directions estimate the leverages
SKETCH_EVERY = 10  # iterations between those estimates


class LeastSquares(Protocol):
    """What the solver asks of a problem. J is the Jacobian, with shape (rows, parameters)."""

    def residuals(self, parameters: Floats) -> Floats:
        """The weighted errors, with shape (rows,). The loss is the sum of their squares."""

    def pull_back(self, parameters: Floats, vector: Floats) -> Floats:
        """The vector-Jacobian product Jᵀ · vector, from shape (rows,) to (parameters,)."""

    def jacobian(self, parameters: Floats, weights: Floats) -> Iterator[tuple[Rows, Floats]]:
        """J a block at a time, with each row multiplied by its entry in `weights` (rows,).

        Yields:
            The numbers of a block's rows, and the block. Rows of weight 0 may be left out.
        """


class _Trial(NamedTuple):
    """Where a step would end, and the Cholesky factor that it was solved with."""

    parameters: Floats
    residuals: Floats
    loss: float
    factor: Floats


@dataclass
class Levenberg:
    """A solver, and where it has got to. Call `iterate` until `converged`, or for a budget.

    Attributes:
        problem: What to minimise.
        parameters: The starting point, and after that the best so far.
        ridge: The L2 penalty: the loss gains this times the sum of the squared parameters.
        huber: Past this many times the median residual, a residual's loss turns linear.
        sample: Which rows go into JᵀJ. Without one, all do.
        damping: What is added to the diagonal of JᵀJ. More gives a shorter, safer step.
        ease: What an accepted step divides the damping by.
        iteration: How many steps have been accepted.
        residuals: Those at `parameters`.
    """

    problem: LeastSquares
    parameters: Floats
    ridge: float = 0.0
    huber: float = inf
    sample: RowSample | None = None
    damping: float = 1.0
    ease: float = 2.0
    iteration: int = 0
    residuals: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.residuals = self.problem.residuals(self.parameters)

    @property
    def converged(self) -> bool:
        """Whether no step, however short, lowers the loss."""
        return self.damping > MAX_DAMPING

    def loss(self, parameters: Floats, residuals: Floats, knee: float = inf) -> float:
        """The ridge penalty, plus the pseudo-Huber loss of the `residuals` at those `parameters`.

        A residual r adds r² well below the `knee`, and 2 · knee · |r| well above.
        """
        softened = 2 * residuals / (1 + np.hypot(1, residuals / knee))
        return float(residuals @ softened + self.ridge * (parameters @ parameters))

    def iterate(self) -> None:
        """Take one step that lowers the loss, damping it more until one does."""
        if self.converged:
            return
        here = self.parameters
        rng = np.random.default_rng(self.iteration)
        knee = self.huber * max(float(np.median(abs(self.residuals))), 1e-100)
        # Each row's weight, in the reweighted least squares that the Huber loss amounts to.
        influence = 1 / np.hypot(1, self.residuals / knee)
        gradient = self.problem.pull_back(here, influence * self.residuals) + self.ridge * here
        shares = self.sample.draw(rng) if self.sample else 1.0
        normal = self._normal_matrix(np.sqrt(influence * shares))
        loss = self.loss(here, self.residuals, knee)
        while not self.converged:
            trial = self._try_step(normal, gradient, influence, knee)
            if trial is not None and trial.loss < loss:
                if self.sample and self.iteration % SKETCH_EVERY == 0:
                    self.sample.favour(self._leverages(trial.factor, influence, rng))
                self.parameters = trial.parameters
                self.residuals = trial.residuals
                self.iteration += 1
                self.damping = max(self.damping / self.ease, MIN_DAMPING)
                return
            self.damping *= DAMPING_INCREASE

    def _try_step(
        self, normal: Floats, gradient: Floats, influence: Floats, knee: float
    ) -> _Trial | None:
        """The step at the present damping, or None if it cannot be solved for or trusted."""
        with np.errstate(over="ignore", invalid="ignore"):  # a wild step is simply refused
            factor = self._factor(normal)
            if factor is None:
                return None
            parameters = self._step(factor, gradient, influence)
            if parameters is None:
                return None
            residuals = self.problem.residuals(parameters)
            return _Trial(parameters, residuals, self.loss(parameters, residuals, knee), factor)

    def _normal_matrix(self, weights: Floats) -> Floats:
        """The lower triangle of JᵀJ, with each row of J multiplied by its weight."""
        size = len(self.parameters)
        normal = np.zeros((size, size), order="F")
        for _, block in self.problem.jacobian(self.parameters, weights):
            normal = dsyrk(1.0, block.T, beta=1.0, c=normal, lower=True, overwrite_c=True)
        return normal

    def _factor(self, normal: Floats) -> Floats | None:
        """The Cholesky factor of the damped matrix, or None if that is not positive definite."""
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
        ahead = self.problem.residuals(here + PROBE * step)
        behind = self.problem.residuals(here - PROBE * step)
        curvature = (ahead - 2 * self.residuals + behind) / PROBE**2
        if self.sample:  # a step runs furthest where the sample has missed some stiffness
            change = (ahead - behind) / (2 * PROBE)
            stiffness = influence @ change**2 + (self.damping + self.ridge) * (step @ step)
            share = -(gradient @ step) / stiffness
            step = share * step
            curvature = share**2 * curvature
        projected_curvature = self.problem.pull_back(here, influence * curvature)
        acceleration = -cho_solve((factor, True), projected_curvature, check_finite=False)
        if np.linalg.norm(acceleration) <= MAX_ACCELERATION * np.linalg.norm(step):
            return here + step + acceleration / 2
        return None

    def _leverages(self, factor: Floats, influence: Floats, rng: np.random.Generator) -> Floats:
        """About j · (damped JᵀJ)⁻¹ · j for each row j, up to a common factor."""
        noise = rng.normal(size=(len(factor), SKETCH_DIRECTIONS))
        sketch = solve_triangular(factor, noise, lower=True, trans="T", check_finite=False)
        leverages = np.zeros_like(influence)
        for rows, block in self.problem.jacobian(self.parameters, np.sqrt(influence)):
            leverages[rows] = np.square(block @ sketch).sum(1)
        return leverages + 0.1 * leverages.mean()  # they drift before they are measured again
