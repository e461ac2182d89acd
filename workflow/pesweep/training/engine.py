"""What the training loop asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from numpy.typing import NDArray
from typing_extensions import override

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Prediction
from pesweep.models.model import Model, Weights
from pesweep.training.protocol import TrainingProtocol
from pesweep.training.schedule import Schedule, adam_rates


@dataclass(frozen=True)
class Problem:
    """One model to train, its data and its loss. `fitting.spec.FitOptions` explains the loss."""

    start: Model
    train: Dataset
    rho: float  # infinite for energies alone
    protocol: TrainingProtocol
    seed: Sequence[int] = (0,)  # of the batches
    emphasis: Floats | float = 1.0  # each frame's weight
    ridge: float = 0.0
    huber: float | None = None
    device: str = "cpu"
    continued: bool = False  # whether `start` is trained already

    @property
    def uses_forces(self) -> bool:
        """Whether forces are in the loss."""
        return isfinite(self.rho)

    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
        """Positions, energies and forces at training precision. The mean goes first, in float64."""
        real = self.protocol.precision
        positions = self.train.positions.astype(real)
        energies = (self.train.energies - self.start.mean_ev).astype(real)
        if not self.uses_forces or self.train.forces is None:
            return positions, energies, None
        return positions, energies, self.train.forces.astype(real)


class Engine(ABC):
    """An optimiser at work on one problem."""

    every: int  # steps between validations
    stride: int  # steps between looks at the clock and at signals

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def advance(self, start: int, stop: int) -> str:
        """Take these steps, and say at what pace: the rate, or the damping."""

    @abstractmethod
    def weights(self) -> Weights:
        """The weights to score: their running average, if the protocol keeps one."""

    @abstractmethod
    def predict(self, positions: Floats) -> Prediction:
        """Energies in eV from those weights, and forces in eV/bohr if they are in the loss."""

    @abstractmethod
    def state(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs in order to go on to the same bits."""

    @abstractmethod
    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        """Go back to a `state`."""


class AnnealedEngine(Engine):
    """An engine whose rate falls to zero at the last step, so its last weights are its best.

    Attributes:
        cooling: The factor on the rate of each step. The training loop sets it.
    """

    cooling: Callable[[int], float]


class ParameterEngine(Engine):
    """What the engines that hold a model as one vector of parameters share."""

    @abstractmethod
    def parameters(self) -> Floats:
        """The weights to score, end to end."""

    @override
    def weights(self) -> Weights:
        return self.problem.start.with_parameters(self.parameters()).weights

    @override
    def predict(self, positions: Floats) -> Prediction:
        model = self.problem.start.with_parameters(self.parameters())
        return model.predictor(self.problem.uses_forces)(positions)


class AdamEngine(Engine):
    """What the engines that run Adam share: the same batches, at the same rates."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.every = problem.protocol.validate_every
        self.schedule = Schedule(len(problem.train), problem.protocol.batch, problem.seed)

    @override
    def advance(self, start: int, stop: int) -> str:
        rates = adam_rates(self.problem.protocol, start, stop)
        self.take_steps(self.schedule.batches(start, stop), rates)
        return f"rate {rates[-1]:.3e}"

    @abstractmethod
    def take_steps(self, batches: NDArray[Any], rates: NDArray[Any]) -> None:
        """One step for each row of frame numbers in `batches` (steps, batch), at its rate."""
