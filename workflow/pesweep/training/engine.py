"""What the training loop asks of an engine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import TYPE_CHECKING, Any, Protocol

from pesweep.training.schedule import Schedule

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pesweep.campaign.surfaces.config import SurfaceProtocol
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.data.pairs import Prediction
    from pesweep.models.model import Model, Weights


@dataclass(frozen=True)
class Problem:
    start: Model
    train: Dataset
    rho: float  # infinite for energies alone
    protocol: SurfaceProtocol
    seed: Sequence[int] = (0,)  # of the batches
    emphasis: Floats | float = 1.0
    ridge: float = 0.0
    huber: float | None = None
    device: str = "cpu"

    @property
    def uses_forces(self) -> bool:
        return isfinite(self.rho)

    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
        """Positions, energies and forces at training precision. The mean goes first, in float64."""
        real, forces = self.protocol.precision, self.train.forces
        return (
            self.train.positions.astype(real),
            (self.train.energies - self.start.mean_ev).astype(real),
            forces.astype(real) if self.uses_forces and forces is not None else None,
        )


class Engine(Protocol):
    every: int  # steps between validations
    stride: int  # steps between looks at the clock and at signals

    def advance(self, start: int, stop: int) -> str:
        """Take these steps, and say at what pace: the rate, or the damping."""

    def weights(self) -> Weights:
        """The weights to score: their running average, if the protocol keeps one."""

    def predict(self, positions: NDArray[Any]) -> Prediction:
        """Energies from those weights, and forces if they are in the loss."""

    def state(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs in order to go on to the same bits."""

    def restore(self, state: dict[str, NDArray[Any]]) -> None: ...


class ParameterEngine:
    """What the engines that hold a model as one vector of parameters share."""

    problem: Problem

    def parameters(self) -> Floats:
        raise NotImplementedError

    def weights(self) -> Weights:
        return self.problem.start.with_parameters(self.parameters()).weights

    def predict(self, positions: NDArray[Any]) -> Prediction:
        model = self.problem.start.with_parameters(self.parameters())
        return model.predictor(self.problem.uses_forces)(positions)


class AdamEngine:
    """What the engines that run Adam share: the same batches, at the same rates."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.every = problem, problem.protocol.validate_every
        self.schedule = Schedule(len(problem.train), problem.protocol, problem.seed)

    def advance(self, start: int, stop: int) -> str:
        rates = self.schedule.rates(start, stop)
        self.take_steps(self.schedule.batches(start, stop), rates)
        return f"rate {rates[-1]:.3e}"

    def take_steps(self, batches: NDArray[Any], rates: NDArray[Any]) -> None:
        """One step for each row of frame numbers."""
        raise NotImplementedError
