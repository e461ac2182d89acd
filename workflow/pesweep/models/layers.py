"""Dense layers on rows of lanes, forward and backward, for plain and dual numbers alike."""

from pesweep.kernels.across import add_lanes
from pesweep.kernels.compiler import kernel
from pesweep.kernels.maths import last_part
from pesweep.kernels.memory import View
from pesweep.kernels.tiles import tiles


@kernel
def dense(layer: View, x: View, y: View, plus: View | None = None) -> None:
    """y = x · weight + bias + plus."""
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
    """d_x = (d_y · weightᵀ) ∘ times + plus."""
    for row in range(len(d_x)):
        for tile in tiles(d_x):
            total = 0.0 if plus is None else plus[row, tile]
            for o in range(len(layer.bias)):
                total += layer.weight[tile, o] * d_y[row, o]
            d_x[row, tile] = total if times is None else total * times[row, tile]


@kernel
def add_weight_gradient(gradient: View, x: View, d_y: View) -> None:
    for tile in tiles(d_y):
        for i in range(len(gradient.weight)):
            total = 0.0
            for row in range(len(x)):
                total += last_part(x[row, i] * d_y[row, tile])
            add_lanes(gradient.weight[i], tile, total)


@kernel
def add_dense_gradient(gradient: View, x: View, d_y: View) -> None:
    add_weight_gradient(gradient, x, d_y)
    for tile in tiles(d_y):
        total = 0.0
        for row in range(len(d_y)):
            total += last_part(d_y[row, tile])
        add_lanes(gradient.bias, tile, total)
