"""An independent trainer for the continuity gate: PyTorch's autograd and PyTorch's Adam."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from pesweep.studies.h2plus.problem import SCHEMES, initial_parameters, problem, rates

if TYPE_CHECKING:
    from pesweep.studies.h2plus.cell import Cell
    from pesweep.studies.h2plus.protocol import CurveProtocol


def _network(weights: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """Values and slopes of several networks, one a row."""
    units = weights.shape[1] // 3
    inner, bias, outer, offset = weights[:, None].split(units, dim=-1)
    y = (torch.tanh(x[..., None] * inner + bias) * outer).sum(-1) + offset[..., 0]
    return y, torch.autograd.grad(y.sum(), x, create_graph=True)[0]


def held_out_rmse(protocol: CurveProtocol, cells: Sequence[Cell]) -> list[dict[str, float]]:
    """Train both schemes of each cell in PyTorch, all in one batch.

    Args:
        protocol: The curve, network and optimiser.
        cells: They must share a cutoff, fold and number of steps.

    Returns:
        For each cell, the held-out energy RMSE in hartree, by scheme.
    """
    first = cells[0]
    # Everything below has one row for each scheme of each cell.
    tasks = [problem(protocol, first.cutoff, first.fold, s) for s in SCHEMES] * len(cells)
    every_x, y, slope = torch.tensor(np.array([task.standardised() for task in tasks])).unbind(1)
    x, y, slope = (column[:, tasks[0].train] for column in (every_x, y, slope))
    starts = [initial_parameters(protocol.units, cell.seed) for cell in cells]
    weights = torch.tensor(np.repeat(starts, len(SCHEMES), axis=0), requires_grad=True)
    force_weight = torch.tensor(np.repeat([cell.weight for cell in cells], len(SCHEMES)))

    betas = protocol.adam.beta1, protocol.adam.beta2
    adam = torch.optim.Adam([weights], betas=betas, eps=protocol.adam.epsilon)
    kept = weights.detach().clone()
    lowest = torch.full_like(force_weight, torch.inf)
    # The last round, at a rate of 0, only looks at the loss after the final step.
    for rate in [*rates(protocol, first.steps).tolist(), 0.0]:
        value, derivative = _network(weights, x.requires_grad_())
        loss = (value - y).square().mean(1) + force_weight * (derivative - slope).square().mean(1)
        kept = torch.where((loss < lowest)[:, None], weights.detach(), kept)
        lowest = torch.minimum(lowest, loss.detach())
        adam.param_groups[0]["lr"] = rate
        (weights.grad,) = torch.autograd.grad(loss.sum(), weights)
        adam.step()

    value, derivative = _network(kept, every_x.requires_grad_())
    errors = []
    for row, task in enumerate(tasks):
        energy_errors, _force_errors = task.held_out_errors(
            value[row].detach().numpy(), derivative[row].detach().numpy()
        )
        errors.append(energy_errors)
    rmse = np.sqrt(np.square(errors).mean(1)).reshape(len(cells), -1)
    return [dict(zip(SCHEMES, row, strict=True)) for row in rmse.tolist()]
