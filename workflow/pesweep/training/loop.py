"""The loop around an engine: validate, keep the best weights, checkpoint, and resume."""

from __future__ import annotations

import time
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
    from pesweep.training.budget import Budget
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.engine import Engine, Problem
    from pesweep.training.progress import Progress

ORDINARY = 0.99  # a robust fit caps errors at this quantile, so that a wrong label hides no gain


@dataclass
class History:
    """How one member of a fit has gone."""

    step: int = 0
    best_step: int = 0
    best_loss: float = inf
    seconds: float = 0.0  # counted only against a limit, so that other fits repeat to the byte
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
        {name: getattr(history, name) for name in ("step", "best_step", "best_loss", "seconds")}
        for history in histories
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


def _size(errors: Floats, emphasis: Floats | float, robust: bool) -> float:
    """The mean square of errors that have a row for each frame, or the square of their mean size.

    A robust fit lets go of a cusp or a wrong label, whose square would then decide alone.
    """
    if not robust:
        return float(np.mean(emphasis * np.square(errors).mean(1)))
    each = abs(errors).mean(1)
    return float(np.mean(emphasis * np.minimum(each, np.quantile(each, ORDINARY))) ** 2)


def validate(
    engine: Engine, data: Dataset, problem: Problem, emphasis: Floats | float
) -> tuple[float, float]:
    """The loss on `data` that picks the weights to keep, and the plain energy RMSE."""
    (energies, forces), robust = engine.predict(data.positions), problem.huber is not None
    with np.errstate(over="ignore", invalid="ignore"):  # the caller reports a diverged fit
        errors = energies - data.energies
        loss = _size(errors[:, None], emphasis, robust)
        if forces is not None and data.forces is not None:
            force_errors = (forces - data.forces).reshape(len(data), -1)
            loss = problem.rho * loss + 3 * _size(force_errors, emphasis, robust)
        return loss, sqrt(np.square(errors).mean())


def train(
    problems: Sequence[Problem],
    make_engine: Callable[[Problem], Engine],
    validation: Dataset,
    emphasis: Floats | float,
    budget: Budget,
    checkpoints: Checkpoints,
    progress: Progress,
) -> list[History]:
    """Train members in turn, until the budget is spent. Give those worth keeping."""
    saved = checkpoints.latest()
    histories = _restored(*saved) if saved else [History()]
    engine = make_engine(problems[len(histories) - 1])
    if saved:
        engine.restore(under("engine", saved[1]))

    steps, half, share = budget.steps, max(1, budget.steps // 2), budget.spent(histories)
    with checkpoints.watching_signals(), progress.showing(share, steps * budget.members):
        while share < 1:
            if budget.ends_member(histories):
                engine = make_engine(problems[len(histories)])
                histories.append(History())
            history, start, began = histories[-1], histories[-1].step, time.monotonic()
            look = min((start // engine.every + 1) * engine.every, half if start < half else steps)
            history.step = stop = min(look, start + engine.stride)
            pace, done = engine.advance(start, stop), sum(h.step for h in histories)
            if stop == look:
                history.note(engine, *validate(engine, validation, problems[0], emphasis))
            history.seconds += (time.monotonic() - began) * isfinite(budget.seconds)
            if (stop <= half and history.seconds <= budget.seconds / 2) or not history.half:
                history.half = history.best
            share = budget.spent(histories)
            if stop == look:
                progress.validated(done, share, pace, history.curve[-1][-1])
            if share < 1 and checkpoints.due():
                record, arrays = stored(histories)
                checkpoints.save(done, record, arrays | prefixed("engine", engine.state()))
    return budget.kept(histories)
