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
    """Take one step along the gradient, and clear it."""
    beta1, beta2, epsilon = optimizer.beta1, optimizer.beta2, optimizer.epsilon
    optimizer.correction1 = beta1 * optimizer.correction1 + (1 - beta1)
    optimizer.correction2 = beta2 * optimizer.correction2 + (1 - beta2)
    stride, unbias = rate / optimizer.correction1, 1 / sqrt(optimizer.correction2)
    weights, gradients = flat(optimizer.weights), flat(optimizer.gradient)
    means, squares = flat(optimizer.mean), flat(optimizer.square)
    for i in range(len(weights)):
        gradient = flush(gradients[i])
        mean = flush(beta1 * means[i] + (1 - beta1) * gradient)
        square = flush_square(beta2 * squares[i] + (1 - beta2) * gradient * gradient)
        weights[i] -= stride * mean / (root(square) * unbias + epsilon)
        means[i], squares[i], gradients[i] = mean, square, 0.0


@kernel
def keep_weights(optimizer: View, decay: float) -> None:
    """Blend the weights into those kept. A decay of 0 copies them."""
    weights, kept = flat(optimizer.weights), flat(optimizer.kept)
    for i in range(len(weights)):
        kept[i] = decay * kept[i] + (1 - decay) * weights[i]
