"""The loop around an engine: validate, keep the best weights, checkpoint, and resume."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf, isfinite, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from pesweep.errors import PesweepError
from pesweep.files import prefixed, under

if TYPE_CHECKING:
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.models.model import Weights
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.engine import Engine, Problem
    from pesweep.training.progress import Progress


@dataclass
class History:
    """How one member of a fit has gone."""

    step: int = 0
    best_step: int = 0
    best_loss: float = inf
    best: Weights = field(default_factory=dict)
    half: Weights = field(default_factory=dict)  # the best within half the budget
    curve: list[list[float]] = field(default_factory=list)  # step, validation loss and RMSE

    def note(self, engine: Engine, loss: float, rmse: float) -> None:
        if not isfinite(loss):
            raise PesweepError(f"diverged: the validation loss is {loss} at step {self.step:,}")
        self.curve.append([self.step, loss, rmse])
        if loss < self.best_loss:
            self.best_step, self.best_loss, self.best = self.step, loss, engine.weights()


def stored(histories: Sequence[History]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Histories as a record and arrays, for a checkpoint or a model file."""
    arrays = {}
    for index, history in enumerate(histories):
        arrays[f"curve/{index}"] = np.reshape(history.curve, (-1, 3))
        arrays |= prefixed(f"weights/{index}", history.best) | prefixed(
            f"half/{index}", history.half
        )
    counters = [
        {"step": h.step, "best_step": h.best_step, "best_loss": h.best_loss} for h in histories
    ]
    return {"histories": counters}, arrays


def _restored(record: dict[str, Any], arrays: dict[str, Any]) -> list[History]:
    return [
        History(
            **counters,
            best=under(f"weights/{index}", arrays),
            half=under(f"half/{index}", arrays),
            curve=arrays[f"curve/{index}"].tolist(),
        )
        for index, counters in enumerate(record["histories"])
    ]


def validate(
    engine: Engine, data: Dataset, rho: float, emphasis: Floats | float
) -> tuple[float, float]:
    """The training loss on `data`, and its plain energy RMSE."""
    energies, forces = engine.predict(data.positions)
    with np.errstate(over="ignore", invalid="ignore"):  # the caller reports a diverged fit
        losses = squared = np.square(energies - data.energies)
        if forces is not None and data.forces is not None:
            losses = rho * squared + 3 * np.square(forces - data.forces).mean((1, 2))
        return float(np.mean(emphasis * losses)), sqrt(squared.mean())


def train(
    problems: Sequence[Problem],
    make_engine: Callable[[Problem], Engine],
    validation: Dataset,
    emphasis: Floats | float,
    steps: int,
    checkpoints: Checkpoints,
    progress: Progress,
) -> list[History]:
    """Train each member in turn."""
    saved = checkpoints.latest()
    histories = _restored(*saved) if saved else [History()]
    engine = make_engine(problems[len(histories) - 1])
    if saved:
        engine.restore(under("engine", saved[1]))
    done, total, half = sum(h.step for h in histories), steps * len(problems), max(1, steps // 2)
    with checkpoints.watching_signals(), progress.showing(done, total):
        while done < total:
            if histories[-1].step == steps:
                engine = make_engine(problems[len(histories)])
                histories.append(History())
            history, start = histories[-1], histories[-1].step
            look = min((start // engine.every + 1) * engine.every, half if start < half else steps)
            history.step = stop = min(look, start + engine.stride)
            pace, done = engine.advance(start, stop), done + stop - start
            if stop == look:
                history.note(engine, *validate(engine, validation, problems[0].rho, emphasis))
                progress.validated(done, pace, history.curve[-1][-1])
            if stop == half:
                history.half = history.best
            if done < total and checkpoints.due():
                record, arrays = stored(histories)
                checkpoints.save(done, record, arrays | prefixed("engine", engine.state()))
    return histories
