"""Cell files: made, bundle by bundle, and read back."""

import logging
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from pesweep.campaign.attempts import Attempts
from pesweep.errors import PesweepError
from pesweep.files import json_text, read_json, write_text
from pesweep.studies.h2plus.plan import TRAINERS, Cell, H2PlusPlan

log = logging.getLogger(__name__)

Records = dict[Cell, dict[str, Any]]


def cell_text(plan: H2PlusPlan, cell: Cell) -> str:
    """Train `cell`, and return the JSON text of its file: its identity, weights and errors."""
    trainer = import_module(TRAINERS[cell.optimizer])  # a job with nothing to do needs no Numba
    identity = {
        "fingerprint": plan.task(cell).fingerprint,
        **plan.version(cell.optimizer),
        **cell.columns(),
    }
    return json_text(identity | trainer.train_cell(plan.config.protocol, cell), indent=None)


def make_cells(plan: H2PlusPlan, cells: Sequence[Cell], attempts: Attempts) -> None:
    """Train and write those of `cells` that are not current, noting each try in `attempts`.

    Raises:
        PesweepError: At the end, if any failed. One that fails does not stop the others.
    """
    failed = 0
    for cell in cells:
        task = plan.task(cell)
        if task.done():
            continue
        try:
            with attempts.making(task, "train an H2+ cell"):
                write_text(task.path, cell_text(plan, cell))
        except Exception as error:
            log.error("%s: %s", task.path, error, exc_info=not isinstance(error, PesweepError))
            failed += 1
        else:
            log.info("trained %s", task.path)
    if failed:
        raise PesweepError(f"{failed} of {len(cells)} cells failed; `pesweep status` lists them")


def read_cells(plan: H2PlusPlan, cells: Sequence[Cell]) -> Records:
    """The stored record of each cell. It raises if one is not current: part of a grid is no use."""
    return {cell: read_json(plan.task(cell).require()) for cell in cells}
