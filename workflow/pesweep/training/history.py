"""How the training of one member of an ensemble has gone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.files import prefixed, under
from pesweep.models.model import Weights
from pesweep.training.validation import Scores

COUNTERS = "step", "best_step", "best_loss", "seconds", "last_step", "cooling_steps"


@dataclass
class History:
    """A member's validation scores so far, and its best weights."""

    step: int = 0
    best_step: int = 0
    best_loss: float = inf
    seconds: float = 0.0  # counted only against a limit, so that other fits repeat to the byte
    last_step: int = 0  # where an annealed fit is to end
    cooling_steps: float = 0.0  # and over how many steps its rate falls to zero
    best: Weights = field(default_factory=dict)
    half: Weights = field(default_factory=dict)  # the best within half the budget
    curve: list[list[float]] = field(default_factory=list)  # the step, and its `Scores`


def stored(histories: Sequence[History]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Histories as a record and arrays, for a checkpoint or a model file."""
    arrays = {}
    for index, history in enumerate(histories):
        arrays[f"curve/{index}"] = np.reshape(history.curve, (-1, 1 + len(Scores._fields)))
        arrays |= prefixed(f"weights/{index}", history.best)
        arrays |= prefixed(f"half/{index}", history.half)
    counters = [{name: getattr(history, name) for name in COUNTERS} for history in histories]
    return {"histories": counters}, arrays


def restored(record: dict[str, Any], arrays: dict[str, Any]) -> list[History]:
    """The histories that `stored` was given."""
    return [
        History(
            **counters,
            best=under(f"weights/{index}", arrays),
            half=under(f"half/{index}", arrays),
            curve=_with_bulk_loss(arrays[f"curve/{index}"]).tolist(),
        )
        for index, counters in enumerate(record["histories"])
    ]


def _with_bulk_loss(curve: Floats) -> Floats:
    """Early files of format 1 lack that last score, and the loss stands in for it."""
    if curve.shape[1] > len(Scores._fields):
        return curve
    return np.column_stack([curve, curve[:, 1]])
