"""Linear layers and the activation, forward and backward, for plain and dual numbers alike.

A row is an atom or a pair, and `count` of them are in use. `d_y` is the cotangent of y.
"""

from math import sqrt

import numpy as np

from pesweep.kernels.compiler import kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.maths import sigmoid
from pesweep.kernels.matrices import add_transposed_product, multiply
from pesweep.kernels.memory import View

# Numba would compile a function anew for each of Python's own True and False.
SET, ADD = np.False_, np.True_  # what a product does to the array that receives it
LEARN, FIND_FORCES = np.True_, np.False_  # what a backward pass is for


@kernel
def silu(x: Lanes) -> Lanes:
    """x · sigmoid(x), which is also called swish."""
    return x * sigmoid(x)


@kernel
def silu_slope(x: Lanes) -> Lanes:
    """The derivative of `silu`."""
    gate = sigmoid(x)
    return gate + x * gate * (1 - gate)


@kernel
def linear_backward(
    layer: View, gradient: View, learn: bool, x: View, d_y: View, d_x: View, count: int, add: bool
) -> None:
    """For y = x · weight: set d_x or add to it, and if `learn` add to the weight's gradient."""
    multiply(d_y, layer.transposed, d_x, count, add)
    if learn:
        add_transposed_product(x, d_y, gradient.weight, count)


@kernel
def degree_of(component: int) -> int:
    """The degree l that a component belongs to."""
    return int(sqrt(component))
