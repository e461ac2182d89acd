"""What a fit learns from its validation set."""

from __future__ import annotations

from math import sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.training.engine import Engine, Problem

BULK = 0.99


class Scores(NamedTuple):
    loss: float  # it picks the weights to keep, so every frame counts in full
    rmse: float  # of the energies, plain
    bulk_loss: float  # with errors capped at the `BULK` quantile, so a wrong label hides no gain


def validate(engine: Engine, data: Dataset, problem: Problem, emphasis: Floats | float) -> Scores:
    energies, forces = engine.predict(data.positions)
    # A robust fit lets go of a cusp or a wrong label, whose square would then decide alone.
    power = 1 if problem.huber else 2
    with np.errstate(over="ignore", invalid="ignore"):  # the caller reports a diverged fit
        errors = energies - data.energies
        weights, sizes = [1.0], [abs(errors) ** power]
        if forces is not None and data.forces is not None:
            weights = [problem.rho, 3.0]
            sizes.append(np.mean(abs(forces - data.forces) ** power, (1, 2)))
        capped = np.minimum(sizes, np.quantile(sizes, BULK, axis=1, keepdims=True))
        loss, bulk_loss = (
            float(weights @ np.mean(emphasis * x, 1) ** (2 // power))
            for x in (np.array(sizes), capped)
        )
        return Scores(loss, sqrt(np.square(errors).mean()), bulk_loss)
