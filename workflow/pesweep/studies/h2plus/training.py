"""Train one cell: both schemes, from the same weights, by full-batch Adam."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

from pesweep.errors import DivergedError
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
    from pesweep.studies.h2plus.cell import Cell
    from pesweep.studies.h2plus.protocol import CurveProtocol


class Trained(NamedTuple):
    """The parameters of lowest training loss, that loss, and the step that reached it."""

    parameters: Floats
    loss: float
    step: int


@entry_point
def train_curve(
    optimizer: View, points: View, groups: int, weight: float, rates: Any
) -> tuple[float, int]:
    """Take one Adam step at each rate, and keep the weights of strictly lowest loss.

    Args:
        optimizer: From `new_optimizer`, holding the starting weights. The best end up in `kept`.
        points: The training points, from `pack_points`.
        groups: How many records `points` has.
        weight: λ.
        rates: The learning rates, with shape (steps,). With none, only the gradient is taken.

    Returns:
        The lowest loss and its step, or the first loss that is not finite and its step.
    """
    lowest = inf
    lowest_step = 0
    for step in range(len(rates) + 1):
        loss = add_gradient(optimizer.weights, optimizer.gradient, points, groups, weight)
        if not loss < inf:  # true of NaN too
            return loss, step
        if loss < lowest:
            lowest = loss
            lowest_step = step
            keep_weights(optimizer, 0.0)
        if step < len(rates):
            adam_update(optimizer, rates[step])
    return lowest, lowest_step


def descend(
    protocol: CurveProtocol, task: Problem, weight: float, start: Floats, rates: Any
) -> tuple[Memory, float, int]:
    """Run Adam on one scheme's training points.

    Args:
        protocol: Gives the network's size, and Adam's constants.
        task: The points and their labels.
        weight: λ.
        start: The starting parameters.
        rates: The learning rates, with shape (steps,).

    Returns:
        The optimiser after its last step, the lowest loss, and that loss's step.
    """
    layout = curve_network.weights_layout(protocol.units)
    optimizer = new_optimizer(layout, **protocol.adam.model_dump())
    curve_network.write_parameters(optimizer.data["weights"], start)
    x, y, slope = (column[task.train] for column in task.standardised())
    points = curve_network.pack_points(protocol.units, x, y, slope)
    loss, step = train_curve(optimizer, points, len(points.data), float(weight), rates)
    return optimizer, loss, step


def train_cell(protocol: CurveProtocol, cell: Cell) -> dict[str, Any]:
    """A cell's record, as `both_schemes` gives it, after `cell.steps` steps of Adam."""

    def adam(task: Problem, start: Floats) -> Trained:
        optimizer, loss, step = descend(
            protocol, task, cell.weight, start, rates(protocol, cell.steps)
        )
        return Trained(curve_network.read_parameters(optimizer.data["kept"]), loss, step)

    return both_schemes(protocol, cell, adam)


def both_schemes(
    protocol: CurveProtocol, cell: Cell, train: Callable[[Problem, Floats], Trained]
) -> dict[str, Any]:
    """Train a cell in scheme A and in scheme B, from the same weights.

    Args:
        protocol: The curve and the network.
        cell: Which one to train.
        train: The optimiser: a function of the problem and the starting parameters.

    Returns:
        The cell's record. For each scheme it has the weights, and the held-out errors in hartree
        and hartree/bohr.

    Raises:
        DivergedError: If a loss is not finite.
    """
    start = initial_parameters(protocol.units, cell.seed)
    schemes = {}
    for scheme in SCHEMES:
        task = problem(protocol, cell.cutoff, cell.fold, scheme)
        parameters, loss, step = train(task, start)
        if not isfinite(loss):
            raise DivergedError(f"diverged: scheme {scheme}'s loss is {loss} at step {step:,}")
        every_x, _y, _slope = task.standardised()
        network = curve_network.CurveNetwork(protocol.units, every_x)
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
