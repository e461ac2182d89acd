"""Adam's update, for the weights of any kernel."""

from math import sqrt

import numpy as np

from pesweep.kernels.compiler import kernel
from pesweep.kernels.layout import record
from pesweep.kernels.maths import flush, flush_square, root
from pesweep.kernels.memory import Memory, View, flat

# What a checkpoint must hold of an optimiser.
PARTS = ("weights", "mean", "square", "kept")
COUNTERS = ("correction1", "correction2")


def new_optimizer(weights: np.dtype, beta1: float, beta2: float, epsilon: float) -> Memory:
    """Adam's state, with the weights and all else at zero.

    Args:
        weights: The layout of the model's weights.
        beta1: The decay of the running mean of the gradient (the first moment).
        beta2: The decay of the running mean of its square (the second moment).
        epsilon: What is added to the root of the second moment.

    Returns:
        One record, with `weights`, `gradient`, `mean`, `square` and `kept` in that layout.
    """
    optimizer = Memory(
        record(
            weights=weights,
            gradient=weights,
            mean=weights,
            square=weights,
            kept=weights,  # the trainer's to use: the best weights so far, or a running average
            **dict.fromkeys(["correction1", "correction2"], np.float64),  # 1 - βᵗ
            **dict.fromkeys(["beta1", "beta2", "epsilon"], np.float64),
        )
    )
    optimizer.data[["beta1", "beta2", "epsilon"]] = beta1, beta2, epsilon
    return optimizer


@kernel
def adam_update(optimizer: View, rate: float) -> None:
    """Take one step at the learning rate `rate`, and clear the gradient for the next."""
    beta1, beta2, epsilon = optimizer.beta1, optimizer.beta2, optimizer.epsilon
    optimizer.correction1 = beta1 * optimizer.correction1 + (1 - beta1)
    optimizer.correction2 = beta2 * optimizer.correction2 + (1 - beta2)
    step_size = rate / optimizer.correction1
    unbias = 1 / sqrt(optimizer.correction2)
    weights, gradients = flat(optimizer.weights), flat(optimizer.gradient)
    means, squares = flat(optimizer.mean), flat(optimizer.square)
    for i in range(len(weights)):
        gradient = flush(gradients[i])
        mean = flush(beta1 * means[i] + (1 - beta1) * gradient)
        square = flush_square(beta2 * squares[i] + (1 - beta2) * gradient * gradient)
        weights[i] -= step_size * mean / (root(square) * unbias + epsilon)
        means[i] = mean
        squares[i] = square
        gradients[i] = 0.0


@kernel
def keep_weights(optimizer: View, decay: float) -> None:
    """Blend the weights into `kept`, an exponential moving average. A decay of 0 copies them."""
    weights, kept = flat(optimizer.weights), flat(optimizer.kept)
    for i in range(len(weights)):
        kept[i] = decay * kept[i] + (1 - decay) * weights[i]
