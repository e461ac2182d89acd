"""Dense layers on rows of lanes, forward and backward, for plain and dual numbers alike.

A layer has a `weight` of shape (inputs, outputs) and a `bias` of shape (outputs,). A row is an atom
or a pair. `d_y` is the cotangent of y: the derivative, by y, of whatever is being differentiated.
"""

from pesweep.kernels.across import add_lanes
from pesweep.kernels.compiler import kernel
from pesweep.kernels.maths import last_part
from pesweep.kernels.memory import View
from pesweep.kernels.tiles import tiles


@kernel
def dense(layer: View, x: View, y: View, plus: View | None = None) -> None:
    """Fill y (rows, outputs) with x · weight + bias + plus, for x of shape (rows, inputs)."""
    for row in range(len(y)):
        for tile in tiles(y):
            total = layer.bias[tile]
            if plus is not None:
                total += plus[row, tile]
            for i in range(len(layer.weight)):
                total += layer.weight[i, tile] * x[row, i]
            y[row, tile] = total


@kernel
def dense_backward(
    layer: View, d_y: View, d_x: View, times: View | None = None, plus: View | None = None
) -> None:
    """Fill d_x (rows, inputs) with (d_y · weightᵀ + plus) ∘ times, for d_y of (rows, outputs).

    `times` is the slope of the activation that gave x, and `plus` comes from a skip connection.
    """
    for row in range(len(d_x)):
        for tile in tiles(d_x):
            total = 0.0 if plus is None else plus[row, tile]
            for o in range(len(layer.bias)):
                total += layer.weight[tile, o] * d_y[row, o]
            d_x[row, tile] = total if times is None else total * times[row, tile]


@kernel
def add_weight_gradient(gradient: View, x: View, d_y: View) -> None:
    """Add xᵀ · d_y, summed over the lanes, to `gradient.weight`. Of duals, add the ε part."""
    for tile in tiles(d_y):
        for i in range(len(gradient.weight)):
            total = 0.0
            for row in range(len(x)):
                total += last_part(x[row, i] * d_y[row, tile])
            add_lanes(gradient.weight[i], tile, total)


@kernel
def add_dense_gradient(gradient: View, x: View, d_y: View) -> None:
    """As `add_weight_gradient`, and add the sum of d_y over rows and lanes to `gradient.bias`."""
    add_weight_gradient(gradient, x, d_y)
    for tile in tiles(d_y):
        total = 0.0
        for row in range(len(d_y)):
            total += last_part(d_y[row, tile])
        add_lanes(gradient.bias, tile, total)
