"""The recipe: the model and the settings that a molecule gets unless its user chooses others."""

from math import inf
from typing import Any

from pesweep.data.pairs import count_internal_motions
from pesweep.fitting.start import Start
from pesweep.models.equivariant import EquivariantSettings
from pesweep.models.registry import settings_type
from pesweep.training.protocol import TrainingProtocol
from pesweep.training.work import soap_step_seconds, usual_soap_seconds

LEAST_SQUARES = {
    "wall": 0.95,
    "optimizer": "lm",
    "rho": 1.0,
    "huber": 20.0,
    "ridge": 2e-10,
    "members": 2,
    "least_gain": 0.25,
}
SOAP = {"wall": 0.95, "optimizer": "soap", "rho": 0.2, "members": 2}
# A campaign's budgets. The first limit that a fit meets ends it.
FULL_BUDGETS: dict[str, dict[str, Any]] = {
    "lm": {"iterations": 1200, "teraflops": 27.0},
    "soap": {"steps": 40_000},
}
# With this many frames a PIP-NN is as good as the equivariant network, or better.
MIN_PIP_FRAMES_OF_FOUR_ATOMS = 400
MIN_PIP_FRAMES_OF_FIVE_ATOMS = 5000  # without forces
# For each atom. Data that reach this high climb the repulsive walls, where it helps to subtract
# them. Nearer the minimum that only gives the network more to learn.
WIDE_SPAN_EV = 0.45
# A larger network wins only if it can take enough steps. Each size follows the steps that the
# default size must be able to take in the same time.
LARGER_NETWORKS: list[tuple[int, dict[str, Any]]] = [
    (30_000, {"interactions": 4}),
    (60_000, {"interactions": 4, "max_l": 3}),
]


def recipe(
    numbers: tuple[int, ...],
    frames: int,
    forces: bool,
    model: str | None = None,
    start: Start | None = None,
    optimizer: str = "lm",
    minutes: float | None = None,
    span_ev: float = 0.0,
) -> dict[str, Any]:
    """Flat settings for `FitSpec.of`, without a budget.

    Args:
        numbers: The atomic numbers.
        frames: How many frames the data have, besides any given test set.
        forces: Whether they have forces.
        model: The kind of model. By default it is that of `best_model`.
        start: A model to go on from, which then fixes the architecture and the ensemble.
        optimizer: The optimiser, if the model leaves the choice open.
        minutes: The time that each member has, if the user gave any.
        span_ev: The highest energy above the lowest, if it is known.
    """
    atoms = len(numbers)
    if start is not None:
        model = start.fixed_settings()["model"]
    kind = settings_type(model or best_model(atoms, frames, forces))
    training = SOAP if kind.solver_for(optimizer) == "soap" else LEAST_SQUARES
    if not forces:
        training = training | {"rho": inf}
    if start is not None:
        return training | start.fixed_settings()
    labels = frames * (1 + count_internal_motions(atoms)) if forces else frames
    settings = {"model": kind.kind} | kind.recipe(numbers, labels)
    if kind is EquivariantSettings:
        seconds = 60 * minutes if minutes else usual_soap_seconds(frames, atoms)
        settings |= _network_size(atoms, forces, seconds)
        if span_ev > WIDE_SPAN_EV * atoms:
            settings["subtract"] = "zbl"
    return settings | training


def best_model(atoms: int, frames: int, forces: bool) -> str:
    """A PIP-NN where the frames cover the molecule's shapes densely, or else an equivariant one."""
    if atoms <= 3:
        return "pipnn"
    if atoms == 4 and frames >= MIN_PIP_FRAMES_OF_FOUR_ATOMS:
        return "pipnn"
    if atoms == 5 and frames >= MIN_PIP_FRAMES_OF_FIVE_ATOMS and not forces:
        return "pipnn"
    return "equivariant"


def _network_size(atoms: int, forces: bool, seconds: float) -> dict[str, Any]:
    batch = TrainingProtocol().soap_frames(forces)
    steps = seconds / soap_step_seconds(EquivariantSettings().size(atoms), batch, forces)
    affordable = [size for needed, size in LARGER_NETWORKS if steps >= needed]
    return affordable[-1] if affordable else {}
