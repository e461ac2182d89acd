"""Train one cell: both schemes, from the same weights, by full-batch Adam."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

from pesweep.errors import PesweepError
from pesweep.kernels.compiler import entry_point
from pesweep.kernels.memory import Memory, View
from pesweep.models import curve_network
from pesweep.models.curve_network import add_gradient
from pesweep.studies.h2plus.problem import (
    SCHEMES,
    Floats,
    Problem,
    initial_parameters,
    problem,
    rates,
)
from pesweep.training.adam import adam_update, keep_weights, new_optimizer

if TYPE_CHECKING:
    from pesweep.studies.h2plus.config import CurveProtocol
    from pesweep.studies.h2plus.plan import Cell


class Trained(NamedTuple):
    parameters: Floats
    loss: float
    step: int


@entry_point
def train_curve(
    optimizer: View, points: View, groups: int, weight: float, rates: Any
) -> tuple[float, int]:
    """Keep the weights of strictly lowest loss, and return that loss and its step.

    If the loss stops being finite, return that instead. With no rates, only the gradient is taken.
    """
    lowest, lowest_step = inf, 0
    for step in range(len(rates) + 1):
        loss = add_gradient(optimizer.weights, optimizer.gradient, points, groups, weight)
        if not loss < inf:
            return loss, step
        if loss < lowest:
            lowest, lowest_step = loss, step
            keep_weights(optimizer, 0.0)
        if step < len(rates):
            adam_update(optimizer, rates[step])
    return lowest, lowest_step


def descend(
    protocol: CurveProtocol, task: Problem, weight: float, start: Floats, rates: Any
) -> tuple[Memory, float, int]:
    """The optimiser after its last step, the lowest loss, and that loss's step."""
    layout = curve_network.weights_layout(protocol.units)
    optimizer = new_optimizer(layout, **protocol.adam.model_dump())
    curve_network.write_parameters(optimizer.data["weights"], start)
    columns = (column[task.train] for column in task.standardised())
    points = curve_network.pack_points(protocol.units, *columns)
    loss, step = train_curve(optimizer, points, len(points.data), float(weight), rates)
    return optimizer, loss, step


def train_cell(protocol: CurveProtocol, cell: Cell) -> dict[str, Any]:
    def adam(task: Problem, start: Floats) -> Trained:
        optimizer, loss, step = descend(
            protocol, task, cell.weight, start, rates(protocol, cell.steps)
        )
        return Trained(curve_network.read_parameters(optimizer.data["kept"]), loss, step)

    return both_schemes(protocol, cell, adam)


def both_schemes(
    protocol: CurveProtocol, cell: Cell, train: Callable[[Problem, Floats], Trained]
) -> dict[str, Any]:
    """A cell's record, whichever optimiser trains it."""
    start, schemes = initial_parameters(protocol.units, cell.seed), {}
    for scheme in SCHEMES:
        task = problem(protocol, cell.cutoff, cell.fold, scheme)
        parameters, loss, step = train(task, start)
        if not isfinite(loss):
            raise PesweepError(f"diverged: scheme {scheme}'s loss is {loss} at step {step:,}")
        network = curve_network.CurveNetwork(protocol.units, task.standardised()[0])
        energy_errors, force_errors = task.held_out_errors(*network(parameters))
        schemes[scheme] = {
            "loss": loss,
            "best_step": step,
            "weights": {name: x.tolist() for name, x in curve_network.named(parameters).items()},
            "energy_errors_hartree": energy_errors.tolist(),
            "force_errors_hartree_bohr": force_errors.tolist(),
        }
    return {
        "sigma_r_bohr": task.sigma_r,
        "force_weight_bohr2": cell.weight * task.sigma_r**2,
        "held_out_bohr": task.r[~task.train].tolist(),
        "schemes": schemes,
    }
