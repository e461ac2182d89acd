"""Energies, forces and Jacobians of a PIP model. Its matrices are large enough to suit BLAS."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.models.model import Model, Prediction
from pesweep.models.pip.polynomials import Polynomials

FRAMES_AT_ONCE = 1024


class Predictor:
    def __init__(self, model: Model, forces: bool) -> None:
        self.model, self.forces, self.net = model, forces, model.architecture
        self.centres, self.spreads = np.array(self.net.centres), np.array(self.net.spreads)
        layers = range(len(self.net.layers) + 1)
        self.weights = [model.weights[f"layer{index}_weight"] for index in layers]
        self.biases = [model.weights[f"layer{index}_bias"] for index in layers]

    def _forward(self, distances: Floats) -> tuple[Polynomials, list[Floats]]:
        """The polynomials, and each layer's input."""
        polynomials = Polynomials(self.net.numbers, self.net.degree, self.net.decay_bohr, distances)
        inputs = [(polynomials.values - self.centres) / self.spreads]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            inputs.append(np.tanh(inputs[-1] @ weight + bias))
        return polynomials, inputs

    def _backward(self, inputs: list[Floats]) -> list[Floats]:
        """The energy's derivative by each layer's output, before its tanh."""
        d_outputs = [np.full((len(inputs[0]), 1), self.model.scale_ev)]
        for weight, x in zip(self.weights[:0:-1], inputs[:0:-1], strict=True):
            d_outputs.insert(0, d_outputs[0] @ weight.T * (1 - x * x))
        return d_outputs

    def __call__(self, positions: NDArray[Any]) -> Prediction:
        self.model.check(positions)
        energies, forces = np.empty(len(positions)), np.empty(positions.shape)
        for start in range(0, len(positions), FRAMES_AT_ONCE):
            part = slice(start, start + FRAMES_AT_ONCE)
            pairs = Pairs(positions[part])
            polynomials, inputs = self._forward(pairs.distances)
            energies[part] = (inputs[-1] @ self.weights[-1] + self.biases[-1])[:, 0]
            if self.forces:
                d_values = self._backward(inputs)[0] @ self.weights[0].T / self.spreads
                forces[part] = pairs.forces(polynomials.backward(d_values))
        return self.model.mean_ev + self.model.scale_ev * energies, forces if self.forces else None

    def jacobian(self, distances: Floats, stretches: Floats | None) -> Floats:
        polynomials, inputs = self._forward(distances)
        d_outputs = self._backward(inputs)
        # A weight's derivative is its input times `d_output`. Its slope has two such products.
        lefts, rights = [[x] for x in inputs], [[d] for d in d_outputs]
        if stretches is not None:
            slopes = self._slopes(polynomials.along(stretches) / self.spreads, inputs, d_outputs)
            for left, right, input_slope, d_slope in zip(lefts, rights, *slopes, strict=True):
                left.append(input_slope)
                right.insert(0, d_slope)
        rows = np.empty((len(distances), sum(x.size for x in self.weights + self.biases)))
        start = 0
        for weight, left, right in zip(self.weights, lefts, rights, strict=True):
            stop = start + weight.size
            block = rows[:, start:stop].reshape(-1, *weight.shape, copy=False)
            np.matmul(np.stack(left, 2), np.stack(right, 1), out=block)
            start = stop + weight.shape[1]
            rows[:, stop:start] = right[0]
        return rows

    def _slopes(
        self, first: Floats, inputs: list[Floats], d_outputs: list[Floats]
    ) -> tuple[list[Floats], list[Floats]]:
        """How `inputs` and `d_outputs` change, when the first input changes by `first`."""
        input_slopes, unsquashed = [first], []
        for weight, x in zip(self.weights, inputs[1:], strict=False):
            unsquashed.append(input_slopes[-1] @ weight)
            input_slopes.append(unsquashed[-1] * (1 - x * x))
        d_slopes = [np.zeros_like(d_outputs[-1])]
        for index in reversed(range(len(unsquashed))):
            x, carried = inputs[index + 1], d_slopes[0] @ self.weights[index + 1].T
            d_slopes.insert(0, carried * (1 - x * x) - 2 * x * unsquashed[index] * d_outputs[index])
        return input_slopes, d_slopes
