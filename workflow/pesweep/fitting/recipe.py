"""The accurate recipe: the settings that a molecule gets unless its user chooses others."""

from math import inf
from typing import Any

from pesweep.data.pairs import count_internal_motions
from pesweep.fitting.start import Start
from pesweep.models.pip.settings import network_degree
from pesweep.models.registry import settings_type

TRAINING = {
    "wall": 0.95,
    "optimizer": "lm",
    "rho": 1.0,
    "huber": 20.0,
    "ridge": 2e-10,
    "members": 2,
    "least_gain": 0.25,
}
FULL_BUDGET = {"iterations": 1200, "teraflops": 27.0}  # the first limit that a fit meets ends it


def recipe(
    numbers: tuple[int, ...],
    frames: int,
    forces: bool,
    model: str | None = None,
    start: Start | None = None,
) -> dict[str, Any]:
    """Flat settings for `FitSpec.of`, without a budget.

    Args:
        numbers: The atomic numbers.
        frames: How many frames the data have.
        forces: Whether they have forces.
        model: The kind of model. By default it is a PIP-NN, or a SchNet for a molecule that is
            too large and symmetric for that.
        start: A model to go on from, which then fixes the architecture and the ensemble.
    """
    training = TRAINING if forces else TRAINING | {"rho": inf}
    if start is not None:
        return training | start.fixed_settings()
    if model is None:
        model = "schnet" if network_degree(numbers) is None else "pipnn"
    labels = frames * (1 + count_internal_motions(len(numbers))) if forces else frames
    return {"model": model} | settings_type(model).recipe(numbers, labels) | training
