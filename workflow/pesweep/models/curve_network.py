"""One layer of tanh units that fits a curve and its slope, with the points in the lanes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pesweep.kernels.across import add_lanes
from pesweep.kernels.compiler import entry_point, kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.layout import array, lane_count, lanes, record
from pesweep.kernels.maths import tanh
from pesweep.kernels.memory import Memory, View, lanes_in
from pesweep.kernels.tiles import tiles

Floats = NDArray[np.float64]
NUMBER = lanes(np.float64)
NAMES = ("inner", "bias", "outer", "offset")  # the order of the parameters


def weights_layout(units: int) -> np.dtype:
    row = array(np.float64, units)
    return record(inner=row, bias=row, outer=row, offset=array(np.float64, 1))


def named(parameters: Floats) -> dict[str, Floats]:
    units = len(parameters) // 3
    return {name: parameters[i * units : (i + 1) * units] for i, name in enumerate(NAMES)}


def write_parameters(stored: Any, parameters: Floats) -> None:
    for name, values in named(parameters).items():
        stored[name] = values


def read_parameters(stored: Any) -> Floats:
    return np.concatenate([stored[name] for name in NAMES])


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
def _backward(weights: View, tape: View, x: Lanes, d_y: Lanes, d_slope: Lanes) -> None:
    """Add to each lane's `sums` the gradient of d_y · y + d_slope · slope.

    Those of `inner` and `bias` still lack the factor `outer`, which is common to every point.
    """
    sums = tape.sums
    for unit in range(len(tape.hidden)):
        a, inner = tape.hidden[unit], weights.inner[unit]
        steepness = 1 - a * a
        through_slope = d_slope * steepness
        d_bias = d_y * steepness - 2 * inner * through_slope * a
        sums.inner[unit] += d_bias * x + through_slope
        sums.bias[unit] += d_bias
        sums.outer[unit] += d_y * a + inner * through_slope


@kernel
def _clear(sums: View) -> None:
    for tile in tiles(sums.inner):
        sums.inner[tile] = sums.bias[tile] = sums.outer[tile] = 0.0


@kernel
def add_gradient(
    weights: View, gradient: View, tape: View, points: View, groups: int, force_weight: float
) -> float:
    """Add the gradient of mean(error²) + λ mean(slope error²), and return that loss."""
    sums, loss, d_offset = tape.sums, 0.0, 0.0
    _clear(sums)
    for group in range(groups):
        point = points[group]
        y, slope = _forward(weights, tape.hidden, point.x)
        error, slope_error = y - point.y, slope - point.slope
        loss += point.share * (error * error + force_weight * slope_error * slope_error)
        d_y, d_slope = 2 * point.share * error, 2 * force_weight * point.share * slope_error
        d_offset += d_y
        _backward(weights, tape, point.x, d_y, d_slope)
    for tile in tiles(sums.inner):
        add_lanes(gradient.inner, tile, weights.outer[tile] * sums.inner[tile])
        add_lanes(gradient.bias, tile, weights.outer[tile] * sums.bias[tile])
        add_lanes(gradient.outer, tile, sums.outer[tile])
    add_lanes(gradient.offset, 0, d_offset)
    tape.loss[0] = 0.0
    add_lanes(tape.loss, 0, loss)
    return tape.loss[0]


@entry_point
def predict_curve(weights: View, tape: View, points: View, groups: int) -> None:
    for group in range(groups):
        point = points[group]
        point.y, point.slope = _forward(weights, tape.hidden, point.x)


@entry_point
def curve_jacobian(weights: View, tape: View, points: View, groups: int, rows: Any) -> None:
    """Fill rows[0] for the values and rows[1] for the slopes, with a row for each padded point."""
    sums, units, width = tape.sums, len(tape.hidden), lanes_in(weights)
    for group in range(groups):
        x = points[group].x
        _forward(weights, tape.hidden, x)
        for of_slope in range(2):
            _clear(sums)
            _backward(weights, tape, x, 1.0 - of_slope, 1.0 * of_slope)
            for lane in range(width):
                point = group * width + lane
                for unit in range(units):
                    outer = weights.outer[unit]
                    rows[of_slope, point, unit] = outer * sums.inner[unit, lane]
                    rows[of_slope, point, units + unit] = outer * sums.bias[unit, lane]
                    rows[of_slope, point, 2 * units + unit] = sums.outer[unit, lane]
                rows[of_slope, point, 3 * units] = 1 - of_slope


class CurveNetwork:
    """The network at fixed points, as a function of its parameters."""

    def __init__(self, units: int, x: Floats) -> None:
        self.weights, self.points, self.count = (
            Memory(weights_layout(units)),
            pack_points(x),
            len(x),
        )
        self._memory = self.weights, new_tape(units), self.points, len(self.points.data)

    def __call__(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The value and the slope at each point."""
        write_parameters(self.weights.data, parameters)
        predict_curve(*self._memory)
        y, slope = (
            self.points.data[name]["value"].flatten()[: self.count] for name in ("y", "slope")
        )
        return y, slope

    def jacobian(self, parameters: Floats) -> Floats:
        """A row for each value, then one for each slope."""
        write_parameters(self.weights.data, parameters)
        rows = np.empty((2, self.points.data["x"]["value"].size, len(parameters)))
        curve_jacobian(*self._memory, rows)
        return rows[:, : self.count].reshape(-1, len(parameters))
