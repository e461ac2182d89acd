"""The loop around an engine: validate, keep the best weights, checkpoint, and resume."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import inf, isfinite, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from pesweep.errors import PesweepError
from pesweep.files import prefixed, under

if TYPE_CHECKING:
    from pesweep.data.dataset import Dataset
    from pesweep.models.schnet.architecture import Weights
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.engine import Engine
    from pesweep.training.progress import Progress
    from pesweep.training.schedule import Schedule

CURVE_COLUMNS = ("step", "validation_loss", "validation_rmse_ev")


@dataclass
class History:
    step: int = 0
    best_step: int = 0
    best_loss: float = inf
    best: Weights = field(default_factory=dict)
    half: Weights = field(default_factory=dict)  # the best within half the budget
    curve: list[tuple[float, ...]] = field(default_factory=list)

    def counters(self) -> dict[str, Any]:
        return {"step": self.step, "best_step": self.best_step, "best_loss": self.best_loss}

    def arrays(self) -> dict[str, Any]:
        return {"curve": np.reshape(self.curve, (-1, len(CURVE_COLUMNS)))} | prefixed(
            "half", self.half
        )


def validate(engine: Engine, data: Dataset, rho: float) -> tuple[float, float]:
    """The training loss on `data`, and its energy RMSE."""
    energies, forces = engine.predict(data.positions)
    with np.errstate(over="ignore", invalid="ignore"):  # the caller reports a diverged fit
        squared = float(np.square(energies - data.energies).mean())
        if forces is None or data.forces is None:
            return squared, sqrt(squared)
        return rho * squared + 3 * float(np.square(forces - data.forces).mean()), sqrt(squared)


def train(
    engine: Engine,
    schedule: Schedule,
    validation: Dataset,
    rho: float,
    steps: int,
    checkpoints: Checkpoints,
    progress: Progress,
) -> History:
    history = _resume(engine, checkpoints)
    every, half = schedule.protocol.validate_every, steps // 2
    with checkpoints.watching_signals(), progress.showing(history.step, steps):
        while history.step < steps:
            start = history.step
            look = min((start // every + 1) * every, half if start < half else steps)
            history.step = stop = min(look, start + engine.stride)
            rates = schedule.rates(start, stop)
            engine.advance(schedule.batches(start, stop), rates)
            if stop == look:
                _keep_if_best(history, engine, *validate(engine, validation, rho))
                progress.validated(stop, rates[-1], history.curve[-1][-1])
            if stop == half:
                history.half = history.best
            if stop < steps and checkpoints.due():
                arrays = prefixed("engine", engine.state()) | prefixed("best", history.best)
                checkpoints.save(stop, history.counters(), history.arrays() | arrays)
    return history


def _keep_if_best(history: History, engine: Engine, loss: float, rmse: float) -> None:
    if not isfinite(loss):
        raise PesweepError(f"diverged: the validation loss is {loss} at step {history.step:,}")
    history.curve.append((history.step, loss, rmse))
    if loss < history.best_loss:
        history.best_step, history.best_loss, history.best = history.step, loss, engine.weights()


def _resume(engine: Engine, checkpoints: Checkpoints) -> History:
    if (saved := checkpoints.latest()) is None:
        return History()
    counters, arrays = saved
    engine.restore(under("engine", arrays))
    curve = [tuple(row) for row in arrays["curve"].tolist()]
    return History(**counters, best=under("best", arrays), half=under("half", arrays), curve=curve)
