"""One cell of the grid, and the text of its file."""

from importlib import import_module
from typing import Any, NamedTuple

from pesweep.campaign.paths import number_label
from pesweep.files import json_text
from pesweep.fingerprint import fingerprint
from pesweep.studies.h2plus.protocol import CurveProtocol

COLUMNS = ("lambda", "cutoff_bohr", "seed", "fold", "steps", "optimizer")
DEPTH_NAMES = {"adam": "steps", "lm": "iterations"}
TRAINERS = {"adam": "pesweep.studies.h2plus.training", "lm": "pesweep.studies.h2plus.refining"}


def cutoff_label(cutoff: float) -> str:
    """A cutoff as it is spelt in a path."""
    return f"{cutoff:.2f}" if round(cutoff, 2) == cutoff else number_label(cutoff)


class Cell(NamedTuple):
    """One point of the grid. Both schemes are trained at it, from the same starting weights."""

    weight: float  # λ
    cutoff: float  # in bohr
    seed: int
    fold: int  # the one that is held out
    steps: int  # Adam's steps, or Levenberg-Marquardt's iterations
    optimizer: str = "adam"  # or "lm"

    def labels(self) -> dict[str, str]:
        """Each axis's value as it is spelt in the cell's path."""
        return {
            "lambda": number_label(self.weight),
            "cutoff": cutoff_label(self.cutoff),
            "seed": number_label(self.seed),
            "fold": number_label(self.fold),
            DEPTH_NAMES[self.optimizer]: number_label(self.steps),
        }

    def columns(self) -> dict[str, Any]:
        """Each axis's value, under its name in the tables and the cell's file."""
        return dict(zip(COLUMNS, self, strict=True))


def cell_text(protocol: CurveProtocol, cell: Cell, key: str) -> str:
    """Train `cell`, and return its JSON: the fingerprint `key`, its axes, weights and errors."""
    trainer = import_module(TRAINERS[cell.optimizer])  # a job with nothing to do needs no Numba
    identity = {"fingerprint": key, "protocol": fingerprint(protocol.model_dump())}
    return json_text(identity | cell.columns() | trainer.train_cell(protocol, cell), indent=None)
