"""Train one cell: both schemes, from the same weights, by full-batch Adam."""

from __future__ import annotations

from math import inf, isfinite
from typing import TYPE_CHECKING, Any

from pesweep.errors import PesweepError
from pesweep.kernels.compiler import entry_point
from pesweep.kernels.memory import Memory, View
from pesweep.models import curve_network
from pesweep.models.curve_network import add_gradient
from pesweep.studies.h2plus.problem import SCHEMES, Problem, initial_weights, problem, rates
from pesweep.training.adam import adam_update, keep_weights, new_optimizer

if TYPE_CHECKING:
    from pesweep.config.h2plus import CurveProtocol
    from pesweep.studies.h2plus.plan import Cell


@entry_point
def train_curve(
    optimizer: View, tape: View, points: View, groups: int, weight: float, rates: Any
) -> tuple[float, int]:
    """Keep the weights of strictly lowest loss, and return that loss and its step.

    If the loss stops being finite, return that instead. With no rates, only the gradient is taken.
    """
    lowest, lowest_step = inf, 0
    for step in range(len(rates) + 1):
        loss = add_gradient(optimizer.weights, optimizer.gradient, tape, points, groups, weight)
        if not loss < inf:
            return loss, step
        if loss < lowest:
            lowest, lowest_step = loss, step
            keep_weights(optimizer, 0.0)
        if step < len(rates):
            adam_update(optimizer, rates[step])
    return lowest, lowest_step


def descend(
    protocol: CurveProtocol, task: Problem, weight: float, start: dict[str, Any], rates: Any
) -> tuple[Memory, float, int]:
    """The optimiser after its last step, the lowest loss, and that loss's step."""
    layout = curve_network.weights_layout(protocol.units)
    optimizer = new_optimizer(layout, **protocol.adam.model_dump())
    for name, values in start.items():
        optimizer.data["weights"][name] = values
    points = curve_network.pack_points(*(column[task.train] for column in task.standardised()))
    tape = curve_network.new_tape(protocol.units)
    loss, step = train_curve(optimizer, tape, points, len(points.data), float(weight), rates)
    return optimizer, loss, step


def train_cell(protocol: CurveProtocol, cell: Cell) -> dict[str, Any]:
    start, schemes = initial_weights(protocol.units, cell.seed), {}
    for scheme in SCHEMES:
        task = problem(protocol, cell.cutoff, cell.fold, scheme)
        optimizer, loss, step = descend(
            protocol, task, cell.weight, start, rates(protocol, cell.steps)
        )
        if not isfinite(loss):
            raise PesweepError(f"diverged: scheme {scheme}'s loss is {loss} at step {step:,}")
        kept = Memory(optimizer.data["kept"].dtype)
        kept.data[...] = optimizer.data["kept"]
        predicted = curve_network.predict(kept, task.standardised()[0])
        energy_errors, force_errors = task.held_out_errors(*predicted)
        schemes[scheme] = {
            "loss": loss,
            "best_step": step,
            "weights": {name: kept.data[name].tolist() for name in start},
            "energy_errors_hartree": energy_errors.tolist(),
            "force_errors_hartree_bohr": force_errors.tolist(),
        }
    return {
        "sigma_r_bohr": task.sigma_r,
        "force_weight_bohr2": cell.weight * task.sigma_r**2,
        "held_out_bohr": task.r[~task.train].tolist(),
        "schemes": schemes,
    }
