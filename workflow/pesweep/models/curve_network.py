"""One layer of tanh units that fits a curve and its slope, with the points in the lanes.

    y(x) = Σ_u outer_u · tanh(inner_u · x + bias_u) + offset

x and y are standardised, so have no units. "Parameters" are the weights as one vector, of length
3 · units + 1, in the order of `NAMES`.
"""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pesweep.kernels.across import add_lanes, sum_lanes
from pesweep.kernels.compiler import entry_point, kernel
from pesweep.kernels.layout import array, lane_count, lanes, record
from pesweep.kernels.maths import tanh
from pesweep.kernels.memory import Memory, View
from pesweep.kernels.tiles import tiles

Floats = NDArray[np.float64]
NUMBER = lanes(np.float64)
NAMES = ("inner", "bias", "outer", "offset")  # the order of the parameters


def weights_layout(units: int, number: DTypeLike = np.float64) -> np.dtype:
    """The layout of the weights, or of a gradient by them, with each held as a `number`."""
    row = array(number, units)
    return record(inner=row, bias=row, outer=row, offset=array(number, 1))


def named(parameters: Floats) -> dict[str, Floats]:
    """Views of the parameters by name: each of shape (units,), but `offset` of shape (1,)."""
    units = len(parameters) // 3
    return {name: parameters[i * units : (i + 1) * units] for i, name in enumerate(NAMES)}


def write_parameters(stored: Any, parameters: Floats) -> None:
    """Copy the parameters into `stored`, a record in `weights_layout`."""
    for name, values in named(parameters).items():
        stored[name] = values


def read_parameters(stored: Any) -> Floats:
    """A copy of `stored`, a record in `weights_layout`, as one vector."""
    return np.concatenate([stored[name] for name in NAMES])


def pack_points(
    units: int, x: Floats, y: Floats | float = 0.0, slope: Floats | float = 0.0
) -> Memory:
    """Points in groups of lanes, with room for the forward and backward passes.

    Args:
        units: How many tanh units the network has.
        x: The inputs, of shape (points,).
        y: The values to fit, of the same shape. A prediction needs none.
        slope: The slopes dy/dx to fit, likewise.

    Returns:
        A record for each group. A point's `share` is its weight in the loss, which is 0 in the
        lanes that pad the last group.
    """
    width = lane_count(np.float64)
    groups = ceil(len(x) / width)
    numbers = dict.fromkeys(["x", "y", "slope", "share", "d_y", "d_slope"], NUMBER)
    points = Memory(record(**numbers, hidden=array(NUMBER, units)), groups)
    for name, values in {"x": x, "y": y, "slope": slope, "share": 1 / len(x)}.items():
        padded = np.zeros(groups * width)
        padded[: len(x)] = values
        points.data[name]["value"] = padded.reshape(groups, width)
    return points


@kernel
def _activate(weights: View, points: View, groups: int) -> None:
    """All points go through each pass before the next begins, so that none waits for a tanh."""
    for group in range(groups):
        point = points[group]
        for tile in tiles(point.hidden):
            point.hidden[tile] = tanh(weights.inner[tile] * point.x + weights.bias[tile])


@kernel
def _output(weights: View, hidden: View) -> tuple[Any, Any]:
    """The value and the slope, from the tanh units' outputs."""
    y = weights.offset[0]
    slope = 0.0
    for unit in range(len(hidden)):
        a = hidden[unit]
        y += weights.outer[unit] * a
        slope += weights.outer[unit] * weights.inner[unit] * (1 - a * a)
    return y, slope


@kernel
def _backward(weights: View, points: View, first: int, last: int, tile: Any) -> tuple[Any, ...]:
    """Each lane's gradient of d_y · y + d_slope · slope, by `inner`, `bias` and `outer`."""
    by_inner = by_bias = by_outer = 0.0
    for group in range(first, last):
        point = points[group]
        a = point.hidden[tile]
        inner = weights.inner[tile]
        tanh_slope = 1 - a * a
        through_slope = point.d_slope * tanh_slope
        d_bias = point.d_y * tanh_slope - 2 * inner * through_slope * a
        by_inner += d_bias * point.x + through_slope
        by_bias += d_bias
        by_outer += point.d_y * a + inner * through_slope
    return weights.outer[tile] * by_inner, weights.outer[tile] * by_bias, by_outer


@kernel
def add_gradient(
    weights: View, gradient: View, points: View, groups: int, force_weight: float
) -> float:
    """Add the gradient of mean(error²) + λ mean(slope error²), and return that loss.

    Args:
        weights: The network, in `weights_layout`.
        gradient: What to add to, in the same layout.
        points: The training points, from `pack_points`.
        groups: How many records `points` has.
        force_weight: λ.
    """
    loss = 0.0
    d_offset = 0.0
    _activate(weights, points, groups)
    for group in range(groups):
        point = points[group]
        y, slope = _output(weights, point.hidden)
        error = y - point.y
        slope_error = slope - point.slope
        loss += point.share * (error * error + force_weight * slope_error * slope_error)
        point.d_y = 2 * point.share * error
        point.d_slope = 2 * force_weight * point.share * slope_error
        d_offset += point.d_y
    for tile in tiles(weights.inner):
        by_inner, by_bias, by_outer = _backward(weights, points, 0, groups, tile)
        add_lanes(gradient.inner, tile, by_inner)
        add_lanes(gradient.bias, tile, by_bias)
        add_lanes(gradient.outer, tile, by_outer)
    add_lanes(gradient.offset, 0, d_offset)
    return sum_lanes(loss)


@entry_point
def predict_curve(weights: View, points: View, groups: int) -> None:
    """Overwrite `y` and `slope`, in all `groups` records of `points`, with the network's."""
    _activate(weights, points, groups)
    for group in range(groups):
        point = points[group]
        point.y, point.slope = _output(weights, point.hidden)


@entry_point
def curve_jacobian(weights: View, points: View, groups: int, rows: View) -> None:
    """Fill a record of `rows` for each group of values, then for each group of slopes."""
    _activate(weights, points, groups)
    for group in range(groups):
        for of_slope in range(2):
            point = points[group]
            row = rows[of_slope * groups + group]
            # The cotangents (1, 0) give the value's gradient, and (0, 1) the slope's.
            point.d_y = 1.0 - of_slope
            point.d_slope = float(of_slope)
            for tile in tiles(row.inner):
                parts = _backward(weights, points, group, group + 1, tile)
                row.inner[tile], row.bias[tile], row.outer[tile] = parts
            row.offset[0] = point.d_y


class CurveNetwork:
    """A network of `units` tanh units at the fixed points `x`, as a function of its parameters."""

    def __init__(self, units: int, x: Floats) -> None:
        self.weights = Memory(weights_layout(units))
        self.points = pack_points(units, x)
        self.count = len(x)
        self.groups = len(self.points.data)
        self._rows = Memory(weights_layout(units, NUMBER), 2 * self.groups)

    def __call__(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The values and the slopes, each of shape (points,)."""
        write_parameters(self.weights.data, parameters)
        predict_curve(self.weights, self.points, self.groups)
        y = self.points.data["y"]["value"].flatten()
        slope = self.points.data["slope"]["value"].flatten()
        return y[: self.count], slope[: self.count]

    def jacobian(self, parameters: Floats) -> Floats:
        """Derivatives of each value, then of each slope, with shape (2 · points, parameters)."""
        write_parameters(self.weights.data, parameters)
        curve_jacobian(self.weights, self.points, self.groups, self._rows)
        by_group = np.concatenate([self._rows.data[name]["value"] for name in NAMES], axis=1)
        padded_rows = by_group.mT.reshape(2, -1, len(parameters))
        return padded_rows[:, : self.count].reshape(-1, len(parameters))
