"""A surface's loss as a least-squares problem, for any kind of model."""

from collections.abc import Iterator
from math import isfinite

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs, count_internal_motions, in_parts
from pesweep.models.interface import Predictor
from pesweep.models.model import Model

BLOCK_NUMBERS = 2**20  # in one block of the Jacobian: 8 MB, so that it stays in the cache


class Residuals:
    """A `LeastSquares` problem: energy errors, then force errors along each internal motion.

    A model's forces neither move nor turn the molecule, so 3N - 6 rows say all that 3N would.

    Args:
        model: Its weights are replaced by the parameters that each method is given.
        data: The training set.
        rho: The weight of the energies against the forces; infinite for energies alone.
        emphasis: Each frame's weight, (frames,).
    """

    def __init__(
        self, model: Model, data: Dataset, rho: float, emphasis: Floats | float = 1.0
    ) -> None:
        self.model = model
        self.uses_forces = isfinite(rho)
        self.parts = in_parts(len(data))
        motions = count_internal_motions(len(data.numbers)) if self.uses_forces else 0
        inputs = model.count_inputs(data)
        self.inputs = np.empty((len(data), inputs))
        self.labels = np.empty((1 + motions, len(data)))
        self.tangents = np.empty((motions, len(data), inputs))  # how each motion changes the inputs
        for part in self.parts:
            frames = Pairs(data.positions[part])
            encoding = model.architecture.encode(frames)
            self.inputs[part] = encoding.values
            self.labels[0, part] = data.energies[part]
            if self.uses_forces and data.forces is not None:
                displacements = frames.internal_motions()
                self.tangents[:, part] = encoding.along(displacements)
                forces = data.forces[part].reshape(len(displacements), -1)
                self.labels[1:, part] = -np.einsum("fmx,fx->mf", displacements, forces)
        weights = np.full(1 + motions, 1 / len(data.numbers))
        weights[0] = rho if self.uses_forces else 1.0
        self.scale = np.sqrt(np.outer(weights, emphasis * np.ones(len(data)) / len(data)))

    def alike_together(self) -> NDArray[np.intp]:
        """The rows of each kind, in the order of the leaves of a tree over the frames' inputs."""
        frames = KDTree(self.inputs, leafsize=4).indices
        return np.arange(self.labels.size).reshape(self.labels.shape)[:, frames].ravel()

    def _predictor(self, parameters: Floats) -> Predictor:
        return self.model.with_parameters(parameters).predictor(self.uses_forces)

    def residuals(self, parameters: Floats) -> Floats:
        """(rows,). The loss is the sum of their squares."""
        predictor = self._predictor(parameters)
        fitted = np.empty_like(self.labels)
        for part in self.parts:
            fitted[0, part], derivatives = predictor.evaluate(self.inputs[part])
            if derivatives is not None:
                fitted[1:, part] = np.einsum("mfi,fi->mf", self.tangents[:, part], derivatives)
        return (self.scale * (fitted - self.labels)).ravel()

    def pull_back(self, parameters: Floats, vector: Floats) -> Floats:
        """Jᵀ · vector, from (rows,) to (parameters,)."""
        predictor = self._predictor(parameters)
        cotangents = self.scale * vector.reshape(self.scale.shape)
        total = np.zeros_like(parameters)
        for part in self.parts:
            tangents = None
            if self.uses_forces:
                tangents = np.einsum("mf,mfi->fi", cotangents[1:, part], self.tangents[:, part])
            total += predictor.gradient(self.inputs[part], cotangents[0, part], tangents)
        return total

    def jacobian(
        self, parameters: Floats, weights: Floats
    ) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        """Blocks of rows times their `weights`, with their numbers. It skips those of weight 0."""
        predictor = self._predictor(parameters)
        block_rows = max(256, BLOCK_NUMBERS // len(parameters))
        for kind, factors in enumerate(self.scale * weights.reshape(self.scale.shape)):
            chosen = np.flatnonzero(factors)
            for part in in_parts(len(chosen), block_rows):
                frames = chosen[part]
                if kind == 0:
                    block = predictor.jacobian(self.inputs[frames], factors[frames], None)
                else:
                    tangents = factors[frames, None] * self.tangents[kind - 1, frames]
                    block = predictor.jacobian(self.inputs[frames], np.zeros(len(frames)), tangents)
                yield kind * len(factors) + frames, block
