"""One layer of tanh units that fits a curve and its slope, with the points in the lanes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pesweep.kernels.across import add_lanes
from pesweep.kernels.compiler import entry_point, kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.layout import array, lane_count, lanes, record
from pesweep.kernels.maths import tanh
from pesweep.kernels.memory import Memory, View
from pesweep.kernels.tiles import tiles

Floats = NDArray[np.float64]
NUMBER = lanes(np.float64)


def weights_layout(units: int) -> np.dtype:
    row = array(np.float64, units)
    return record(inner=row, bias=row, outer=row, offset=array(np.float64, 1))


def new_tape(units: int) -> Memory:
    row = array(NUMBER, units)
    sums = record(inner=row, bias=row, outer=row)  # the gradient, before its lanes are added up
    return Memory(record(hidden=row, sums=sums, loss=array(np.float64, 1)))


def pack_points(x: Floats, y: Floats | float = 0.0, slope: Floats | float = 0.0) -> Memory:
    """Points in groups of lanes. The last group is filled with points that have no share."""
    width = lane_count(np.float64)
    groups = -(-len(x) // width)
    points = Memory(record(x=NUMBER, y=NUMBER, slope=NUMBER, share=NUMBER), groups)
    for name, values in {"x": x, "y": y, "slope": slope, "share": 1 / len(x)}.items():
        padded = np.zeros(groups * width)
        padded[: len(x)] = values
        points.data[name]["value"] = padded.reshape(groups, width)
    return points


@kernel
def _forward(weights: View, hidden: View, x: Lanes) -> tuple[Any, Any]:
    for tile in tiles(hidden):
        hidden[tile] = tanh(weights.inner[tile] * x + weights.bias[tile])
    y, slope = weights.offset[0], 0.0
    for unit in range(len(hidden)):
        a = hidden[unit]
        y += weights.outer[unit] * a
        slope += weights.outer[unit] * weights.inner[unit] * (1 - a * a)
    return y, slope


@kernel
def add_gradient(
    weights: View, gradient: View, tape: View, points: View, groups: int, force_weight: float
) -> float:
    """Add the gradient of mean(error²) + λ mean(slope error²), and return that loss."""
    hidden, sums = tape.hidden, tape.sums
    for tile in tiles(hidden):
        sums.inner[tile] = sums.bias[tile] = sums.outer[tile] = 0.0
    loss = d_offset = 0.0
    for group in range(groups):
        point = points[group]
        x = point.x
        y, slope = _forward(weights, hidden, x)
        error, slope_error = y - point.y, slope - point.slope
        loss += point.share * (error * error + force_weight * slope_error * slope_error)
        d_y, d_slope = 2 * point.share * error, 2 * force_weight * point.share * slope_error
        d_offset += d_y
        for unit in range(len(hidden)):
            a, inner = hidden[unit], weights.inner[unit]
            steepness = 1 - a * a
            through_slope = d_slope * steepness
            d_bias = d_y * steepness - 2 * inner * through_slope * a
            # The factor `outer`, common to every point's `inner` and `bias`, is applied below.
            sums.inner[unit] += d_bias * x + through_slope
            sums.bias[unit] += d_bias
            sums.outer[unit] += d_y * a + inner * through_slope
    for tile in tiles(hidden):
        add_lanes(gradient.inner, tile, weights.outer[tile] * sums.inner[tile])
        add_lanes(gradient.bias, tile, weights.outer[tile] * sums.bias[tile])
        add_lanes(gradient.outer, tile, sums.outer[tile])
    add_lanes(gradient.offset, 0, d_offset)
    tape.loss[0] = 0.0
    add_lanes(tape.loss, 0, loss)
    return tape.loss[0]


@entry_point
def _predict(weights: View, tape: View, points: View, groups: int) -> None:
    for group in range(groups):
        point = points[group]
        point.y, point.slope = _forward(weights, tape.hidden, point.x)


def predict(weights: Memory, x: Floats) -> tuple[Floats, Floats]:
    """The network's value and slope at each x."""
    points = pack_points(x)
    _predict(weights, new_tape(len(weights.data["inner"])), points, len(points.data))
    y, slope = (points.data[name]["value"].ravel()[: len(x)] for name in ("y", "slope"))
    return y, slope
