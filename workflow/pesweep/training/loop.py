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
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.engine import Engine, Problem
    from pesweep.training.progress import Progress

GROSS_EV = 2.0  # a robust fit counts no error as larger, so that one wrong label cannot choose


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


@dataclass(frozen=True)
class Budget:
    """What each member may take. It ends when any of these is spent."""

    steps: int
    seconds: float = inf
    patience: float = inf  # steps since the best one

    def spent(self, history: History) -> float:
        stalled = history.step - history.best_step >= self.patience
        return min(1.0, max(history.step / self.steps, history.seconds / self.seconds, stalled))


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


def validate(
    engine: Engine, data: Dataset, problem: Problem, emphasis: Floats | float
) -> tuple[float, float]:
    """The loss on `data` that picks the weights to keep, and the plain energy RMSE."""
    energies, forces = engine.predict(data.positions)
    with np.errstate(over="ignore", invalid="ignore"):  # the caller reports a diverged fit
        squared = np.square(energies - data.energies)
        loss = np.mean(emphasis * np.minimum(squared, GROSS_EV**2 if problem.huber else inf))
        if forces is not None and data.forces is not None:
            # A robust fit lets go of the forces at a cusp, whose squares would then decide alone.
            power = 1 if problem.huber else 2
            errors = np.mean(abs(forces - data.forces) ** power, (1, 2))
            loss = problem.rho * loss + 3 * np.mean(emphasis * errors) ** (2 // power)
        return float(loss), sqrt(squared.mean())


def train(
    problems: Sequence[Problem],
    make_engine: Callable[[Problem], Engine],
    validation: Dataset,
    emphasis: Floats | float,
    budget: Budget,
    checkpoints: Checkpoints,
    progress: Progress,
) -> list[History]:
    """Train each member in turn."""
    saved = checkpoints.latest()
    histories = _restored(*saved) if saved else [History()]
    engine = make_engine(problems[len(histories) - 1])
    if saved:
        engine.restore(under("engine", saved[1]))

    def share() -> float:
        return sum(map(budget.spent, histories)) / len(problems)

    steps, half = budget.steps, max(1, budget.steps // 2)
    with checkpoints.watching_signals(), progress.showing(share(), steps * len(problems)):
        while share() < 1:
            if budget.spent(histories[-1]) == 1:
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
            if stop == look:
                progress.validated(done, share(), pace, history.curve[-1][-1])
            if share() < 1 and checkpoints.due():
                record, arrays = stored(histories)
                checkpoints.save(done, record, arrays | prefixed("engine", engine.state()))
    return histories
