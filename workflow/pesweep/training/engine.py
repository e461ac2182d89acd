"""What the training loop asks of an engine."""

from __future__ import annotations

from dataclasses import dataclass
from math import isfinite
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pesweep.config.surfaces import SchNetProtocol
    from pesweep.data.dataset import Dataset
    from pesweep.models.schnet.architecture import Weights
    from pesweep.models.schnet.model import SchNet


@dataclass(frozen=True)
class Problem:
    start: SchNet
    train: Dataset
    rho: float  # infinite for energies alone
    protocol: SchNetProtocol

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
    stride: int  # how many steps to take between looks at the clock and at signals

    def advance(self, batches: NDArray[Any], rates: NDArray[Any]) -> None:
        """Take one Adam step for each row of frame numbers."""

    def weights(self) -> Weights:
        """The weights to score: their running average, if the protocol keeps one."""

    def predict(self, positions: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """Energies from those weights, and forces if they are in the loss."""

    def state(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs in order to go on to the same bits."""

    def restore(self, state: dict[str, NDArray[Any]]) -> None: ...
