"""What a fit learns from its validation set."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from pesweep.data.dataset import Dataset, Floats
from pesweep.training.engine import Engine

BULK = 0.99


class Scores(NamedTuple):
    """One validation, in eV and bohr."""

    loss: float  # it picks the weights to keep, so every frame counts in full
    rmse: float  # of the energies, plain
    bulk_loss: float  # with errors capped at the `BULK` quantile, so a wrong label hides no gain


@dataclass(frozen=True)
class Validation:
    """The frames that choose which weights to keep, and the loss on them.

    Attributes:
        data: The frames.
        rho: The weight of the energies against the forces.
        emphasis: Each frame's weight, (frames,).
        robust: Whether to take squared mean sizes in place of mean squares. A robust fit lets go
            of a cusp or a wrong label, whose square would then decide alone.
    """

    data: Dataset
    rho: float
    emphasis: Floats | float = 1.0
    robust: bool = False

    def scores(self, engine: Engine) -> Scores:
        """Those of the engine's present weights."""
        energies, forces = engine.predict(self.data.positions)
        power = 1 if self.robust else 2
        with np.errstate(over="ignore", invalid="ignore"):  # the caller reports a diverged fit
            errors = energies - self.data.energies
            weights = [1.0]
            sizes = [abs(errors) ** power]
            if forces is not None and self.data.forces is not None:
                weights = [self.rho, 3.0]
                sizes.append(np.mean(abs(forces - self.data.forces) ** power, (1, 2)))
            capped = np.minimum(sizes, np.quantile(sizes, BULK, axis=1, keepdims=True))
            loss, bulk_loss = (
                float(weights @ np.mean(self.emphasis * x, 1) ** (2 // power))
                for x in (np.array(sizes), capped)
            )
            return Scores(loss, sqrt(np.square(errors).mean()), bulk_loss)
