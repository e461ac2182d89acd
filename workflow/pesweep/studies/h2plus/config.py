"""Settings of the H2+ study. The defaults are the published protocol."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pesweep.settings import (
    Ascending,
    Axis,
    Count,
    Index,
    NonNegative,
    Nullable,
    Positive,
    Several,
    Strict,
    Values,
)
from pesweep.studies.h2plus.protocol import CurveProtocol

MAX_CELLS = 100_000


class Controls(Strict):
    """Extra cutoffs in bohr, trained at these λ only. They stay out of the crossover."""

    lambdas: Values[NonNegative] = (0.0, 1.0)
    cutoffs: Values[Positive] = (0.25, 0.40, 0.70)


class Audit(Strict):
    """The λ whose brackets are trained afresh, and for how many times the usual steps."""

    lambdas: Values[NonNegative] = (0.0, 1.0, 100.0)
    step_factor: Several = 2


class Hypothesis(Strict):
    """Some heavy weight moves the crossover below the reference weight's."""

    reference_lambda: NonNegative = 1.0
    heavy_lambdas: Axis[NonNegative] = (10.0, 100.0)


class Gates(Strict):
    """The limits of the checks that the verdict rests on.

    Attributes:
        slope_tolerance: Between analytic and complex-step slopes, in hartree/bohr.
        gradient_tolerance: Between the kernel's gradient and finite differences, relative.
        continuity_lambdas: The λ at which PyTorch repeats a cell.
        autograd_tolerance: Between PyTorch's RMSE and the kernel's, relative.
        precursor_tolerance: Between the earlier study's RMSEs and ours, relative.
        precursor: A CSV file of that study's RMSEs, if there is one to compare with.
        runtime_seconds: The limit on the summed time of all cells.
    """

    slope_tolerance: Positive = 1e-8
    gradient_tolerance: Positive = 1e-5
    continuity_lambdas: Axis[NonNegative] = (0.0, 1.0)
    # Changing a weight's last bit moves one cell's RMSE by up to 0.4%, and a pooled one by less.
    autograd_tolerance: Positive = 0.02
    precursor_tolerance: Positive = 0.005
    precursor: Annotated[str | None, Nullable] = None
    runtime_seconds: Positive = 10_800


class Convergence(Strict):
    """Training depth as an axis, and when a comparison counts as having stopped moving.

    Attributes:
        adam_steps: The depths for Adam. An empty list leaves it out.
        lm_iterations: The depths for Levenberg-Marquardt, likewise.
        last_depths: How many of the deepest must have one winner.
        ratio_factor: The factor within which their ratios must lie.
        rounding_cm: In cm⁻¹. Where both schemes' errors are below it, neither wins.
    """

    adam_steps: Annotated[Values[Several], Ascending] = tuple(5000 * 2**n for n in range(7))
    lm_iterations: Annotated[Values[Count], Ascending] = tuple(32 * 2**n for n in range(6))
    last_depths: Several = 3
    ratio_factor: Annotated[Positive, Field(gt=1)] = 2.0
    rounding_cm: NonNegative = 1e-7

    def depths(self) -> dict[str, tuple[int, ...]]:
        """The depths of each optimiser that has any, under "adam" or "lm"."""
        both = {"adam": self.adam_steps, "lm": self.lm_iterations}
        return {optimizer: depths for optimizer, depths in both.items() if depths}

    @model_validator(mode="after")
    def _check_depths(self) -> Self:
        if min(map(len, self.depths().values()), default=0) < self.last_depths:
            raise ValueError(
                f"adam_steps and lm_iterations need {self.last_depths} depths, or none"
            )
        return self


class H2Plus(Strict):
    """The `h2plus` section of a campaign's config.

    Attributes:
        lambdas: The weights λ of the forces in the loss.
        cutoffs: In bohr. Each drops the points at shorter bond lengths.
        seeds: Of the starting weights.
        steps: Adam's steps in each cell.
        job_axes: Cells that agree on these axes share a job. They change no result.
        tie_tolerance: A median ratio this close to 1 is marked as a tie.
    """

    lambdas: Annotated[Axis[NonNegative], Ascending] = (0.0, 0.01, 0.1, 1.0, 10.0, 100.0)
    cutoffs: Annotated[Axis[Positive], Ascending] = (0.15, *(1 + i / 4 for i in range(11)))
    seeds: Annotated[Axis[Index], Ascending] = (11, 29, 47, 71, 101)
    steps: Several = 20_000
    job_axes: Values[Literal["lambda", "cutoff", "seed", "fold"]] = ("lambda", "cutoff")
    tie_tolerance: NonNegative = 0.005
    controls: Controls = Controls()
    audit: Audit = Audit()
    hypothesis: Hypothesis = Hypothesis()
    gates: Gates = Gates()
    convergence: Annotated[Convergence | None, Nullable] = None
    protocol: CurveProtocol = CurveProtocol()

    @property
    def audit_steps(self) -> int:
        """How many Adam steps a cell of the audit takes."""
        return self.steps * self.audit.step_factor

    @property
    def depths(self) -> dict[str, tuple[int, ...]]:
        """The convergence study's depths, by optimiser. Empty if there is no such study."""
        return self.convergence.depths() if self.convergence else {}

    @property
    def audit_lambdas(self) -> list[float]:
        """The λ that the audit names and this grid has."""
        return [weight for weight in self.lambdas if weight in self.audit.lambdas]

    def cutoffs_at(self, weight: float) -> list[float]:
        """The cutoffs in bohr that are trained at λ = `weight`, its controls included."""
        controls = self.controls.cutoffs if weight in self.controls.lambdas else ()
        return sorted({*self.cutoffs, *controls})

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        controlled = set(self.lambdas) & set(self.controls.lambdas)
        controls = set(self.controls.cutoffs) - set(self.cutoffs) if controlled else set()
        curves = len(self.lambdas) * len(self.cutoffs) + len(controlled) * len(controls)
        depths = sum(map(len, self.depths.values()))
        curves += depths * len(self.lambdas) * len(self.cutoffs)
        cells = curves * len(self.seeds) * self.protocol.folds
        if cells > MAX_CELLS:
            raise ValueError(f"the grid has {cells:,} cells; the limit is {MAX_CELLS:,}")
        needed = 3 * self.protocol.folds
        for key, cutoffs in (("cutoffs", self.cutoffs), ("controls.cutoffs", controls)):
            if not cutoffs:
                continue
            left = self.protocol.points_from(max(cutoffs))
            if left < needed:
                raise ValueError(
                    f"{key}: {max(cutoffs)} bohr leaves {left} points, and the folds need {needed}"
                )
        return self
