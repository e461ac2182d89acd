"""The loop around an engine: validate, keep the best weights, checkpoint, and resume."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf, isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from pesweep.errors import PesweepError
from pesweep.files import prefixed, under
from pesweep.training.validation import Scores, validate

if TYPE_CHECKING:
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.models.model import Weights
    from pesweep.training.budget import Budget
    from pesweep.training.checkpoints import Checkpoints
    from pesweep.training.engine import Engine, Problem
    from pesweep.training.progress import Progress


@dataclass
class History:
    """How one member of a fit has gone."""

    step: int = 0
    best_step: int = 0
    best_loss: float = inf
    seconds: float = 0.0  # counted only against a limit, so that other fits repeat to the byte
    best: Weights = field(default_factory=dict)
    half: Weights = field(default_factory=dict)  # the best within half the budget
    curve: list[list[float]] = field(default_factory=list)  # the step, and its `Scores`

    def note(self, engine: Engine, scores: Scores) -> None:
        if not isfinite(loss := scores.loss):
            raise PesweepError(f"diverged: the validation loss is {loss} at step {self.step:,}")
        self.curve.append([self.step, *scores])
        if loss < self.best_loss:
            self.best_step, self.best_loss, self.best = self.step, loss, engine.weights()


def stored(histories: Sequence[History]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Histories as a record and arrays, for a checkpoint or a model file."""
    arrays = {}
    for index, history in enumerate(histories):
        arrays[f"curve/{index}"] = np.reshape(history.curve, (-1, 1 + len(Scores._fields)))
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
                history.note(engine, scores := validate(engine, validation, problems[0], emphasis))
            history.seconds += (time.monotonic() - began) * isfinite(budget.seconds)
            if (stop <= half and history.seconds <= budget.seconds / 2) or not history.half:
                history.half = history.best
            share = budget.spent(histories)
            if stop == look:
                progress.validated(done, share, pace, scores.rmse)
            if share < 1 and checkpoints.due():
                record, arrays = stored(histories)
                checkpoints.save(done, record, arrays | prefixed("engine", engine.state()))
    return budget.kept(histories)
