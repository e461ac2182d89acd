"""The loop around an engine: validate, keep the best weights, checkpoint, and resume."""

import time
from functools import partial
from math import isfinite

from pesweep.errors import DivergedError
from pesweep.files import prefixed, under
from pesweep.training import annealing
from pesweep.training.budget import Allowance
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.engine import AnnealedEngine, Engine
from pesweep.training.history import History, restored, stored
from pesweep.training.progress import Progress
from pesweep.training.validation import Scores, Validation


def train(
    engine: Engine,
    validation: Validation,
    allowance: Allowance,
    checkpoints: Checkpoints,
    progress: Progress,
) -> History:
    """Train one model until its allowance ends, going on from its checkpoint if it has one."""
    history = _resume(engine, allowance, checkpoints)
    if isinstance(engine, AnnealedEngine):
        engine.cooling = partial(annealing.cooling, history)
    ended = _has_ended(engine, allowance, history)
    with checkpoints.watching_signals(), progress.showing(allowance.used(history), allowance.steps):
        while not ended:
            began, start = time.monotonic(), history.step
            if isinstance(engine, AnnealedEngine):
                annealing.plan(history, allowance)
            last_step = history.last_step or allowance.steps
            half = max(1, last_step // 2)
            next_validation = min(
                (start // engine.every + 1) * engine.every, half if start < half else last_step
            )
            history.step = min(next_validation, start + engine.stride)
            pace = engine.advance(start, history.step)
            scores = None
            if history.step == next_validation:
                scores = validation.scores(engine)
                _note(history, engine, scores)
            if isfinite(allowance.seconds):
                history.seconds += time.monotonic() - began
            within_half = history.step <= half and history.seconds <= allowance.seconds / 2
            if within_half or not history.half:
                history.half = history.best
            ended = _has_ended(engine, allowance, history)
            if scores:
                share = 1.0 if ended else allowance.used(history) / allowance.share
                progress.validated(history.step, share, pace, scores.rmse)
            # The last one spares a rerun this member, while the others are still being trained.
            if ended or checkpoints.due():
                record, arrays = stored([history])
                checkpoints.save(history.step, record, arrays | prefixed("engine", engine.state()))
    return history


def _resume(engine: Engine, allowance: Allowance, checkpoints: Checkpoints) -> History:
    saved = checkpoints.latest()
    if saved is None:
        return History()
    history = restored(*saved)[-1]
    if allowance.is_overrun(history) and not isfinite(allowance.seconds):
        checkpoints.discard()  # it ran ahead on a spare core, and further than was its due
        return History()
    engine.restore(under("engine", saved[1]))
    return history


def _has_ended(engine: Engine, allowance: Allowance, history: History) -> bool:
    """Short of its steps, it ends only where a fit of that many validates at the same steps."""
    if history.step >= (history.last_step or allowance.steps):
        return True
    if isinstance(engine, AnnealedEngine):
        return False
    repeatable = history.step % engine.every == 0 and history.step // 2 % engine.every == 0
    return history.step > 0 and repeatable and allowance.has_ended(history)


def _note(history: History, engine: Engine, scores: Scores) -> None:
    if not isfinite(scores.loss):
        raise DivergedError(
            f"diverged: the validation loss is {scores.loss} at step {history.step:,}"
        )
    history.curve.append([history.step, *scores])
    if scores.loss < history.best_loss or isinstance(engine, AnnealedEngine):
        history.best_step = history.step
        history.best_loss = scores.loss
        history.best = engine.weights()
