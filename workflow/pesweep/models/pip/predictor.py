"""The tanh layers of a PIP model, forward and backward. Their matrices suit BLAS."""

import numpy as np
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.models.interface import Predictor
from pesweep.models.model import Model

# For each layer, what its weights multiply and the derivative by its output. Each has an entry for
# the value, and one for its slope if there are tangents. A weight's derivative sums their products.
Factors = list[tuple[list[Floats], list[Floats]]]


class PipPredictor(Predictor):
    """Energies and derivatives of a PIP network, or of a linear PIP fit."""

    def __init__(self, model: Model, forces: bool) -> None:
        super().__init__(model, forces)
        layers = range(len(model.weights) // 2)
        self.weights = [model.weights[f"layer{index}_weight"] for index in layers]
        self.biases = [model.weights[f"layer{index}_bias"] for index in layers]

    def _forward(self, inputs: Floats) -> list[Floats]:
        """Each layer's input."""
        layers = [inputs]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            layers.append(np.tanh(layers[-1] @ weight + bias))
        return layers

    def _backward(self, layers: list[Floats], cotangents: Floats) -> list[Floats]:
        """The derivative of `cotangents` · energy by each layer's output, before its tanh."""
        d_outputs = [self.model.scale_ev * cotangents[:, None]]
        for weight, x in zip(self.weights[:0:-1], layers[:0:-1], strict=True):
            d_outputs.insert(0, d_outputs[0] @ weight.T * (1 - x * x))
        return d_outputs

    @override
    def evaluate(self, inputs: Floats) -> Prediction:
        layers = self._forward(inputs)
        outputs = (layers[-1] @ self.weights[-1] + self.biases[-1])[:, 0]
        energies = self.model.mean_ev + self.model.scale_ev * outputs
        if not self.forces:
            return energies, None
        return energies, self._backward(layers, np.ones(len(inputs)))[0] @ self.weights[0].T

    def _factors(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Factors:
        layers = self._forward(inputs)
        if tangents is None:
            return [
                ([x], [d]) for x, d in zip(layers, self._backward(layers, cotangents), strict=True)
            ]
        d_outputs = self._backward(layers, np.ones(len(inputs)))
        slopes = [tangents]  # of each layer's input, along the tangents
        unsquashed = []  # the same before its tanh
        for weight, x in zip(self.weights, layers[1:], strict=False):
            unsquashed.append(slopes[-1] @ weight)
            slopes.append(unsquashed[-1] * (1 - x * x))
        d_slopes = [self.model.scale_ev * cotangents[:, None]]
        for index in reversed(range(len(unsquashed))):
            x = layers[index + 1]
            carried = d_slopes[0] @ self.weights[index + 1].T
            d_slopes.insert(0, carried * (1 - x * x) - 2 * x * unsquashed[index] * d_outputs[index])
        parts = zip(layers, slopes, d_slopes, d_outputs, strict=True)
        return [([x, slope], [d_slope, d]) for x, slope, d_slope, d in parts]

    @override
    def gradient(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Floats:
        parts = []
        for left, right in self._factors(inputs, cotangents, tangents):
            parts += [sum(x.T @ d for x, d in zip(left, right, strict=True)), right[0].sum(0)]
        return np.concatenate(parts, axis=None)

    @override
    def jacobian(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Floats:
        rows = np.empty((len(inputs), sum(x.size for x in self.weights + self.biases)))
        start = 0
        factors = self._factors(inputs, cotangents, tangents)
        for weight, (left, right) in zip(self.weights, factors, strict=True):
            stop = start + weight.size
            block = rows[:, start:stop].reshape(-1, *weight.shape, copy=False)
            if len(left) == 1:  # NumPy does not give BLAS a product of one column and one row
                np.einsum("fi,fo->fio", *left, *right, out=block)
            else:
                np.matmul(np.stack(left, 2), np.stack(right, 1), out=block)
            start = stop + weight.shape[1]
            rows[:, stop:start] = right[0]
        return rows
