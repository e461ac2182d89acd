"""A surface's loss as a least-squares problem, for any kind of model."""

from __future__ import annotations

from collections.abc import Iterator
from math import comb, isfinite
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from pesweep.data.pairs import Pairs, in_parts
from pesweep.errors import PesweepError
from pesweep.training.work import internal_motions

if TYPE_CHECKING:
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.models.model import Model
    from pesweep.models.predictor import Predictor
    from pesweep.training.levenberg import Rows

BLOCK_NUMBERS = 2**20  # in one block of the Jacobian: 8 MB, so that it stays in the cache
MAX_NUMBERS = 2**27  # in the model's inputs and their slopes, which are kept: 1 GiB


def _sizes(model: Model, forces: bool) -> tuple[int, int]:
    """How many internal motions have a row, and how many inputs the model has."""
    atoms = len(model.architecture.numbers)
    inputs = model.architecture.encode(np.ones((1, comb(atoms, 2)))).values.size
    return internal_motions(atoms) * forces, inputs


def most_frames(model: Model, forces: bool) -> int:
    motions, inputs = _sizes(model, forces)
    return MAX_NUMBERS // ((1 + motions) * inputs)


class Residuals:
    """Energy errors, then force errors along each internal motion in turn.

    A model's forces neither move nor turn the molecule, so 3N - 6 rows say all that 3N would.
    """

    def __init__(
        self, model: Model, data: Dataset, rho: float, emphasis: Floats | float = 1.0
    ) -> None:
        self.model, self.uses_forces, self.parts = model, isfinite(rho), in_parts(len(data))
        if len(data) > (most := most_frames(model, self.uses_forces)):
            raise PesweepError(f"this model takes {most:,} training frames at most; see train_size")
        motions, inputs = _sizes(model, self.uses_forces)
        self.inputs, self.labels = np.empty((len(data), inputs)), np.empty((1 + motions, len(data)))
        self.tangents = np.empty((motions, len(data), inputs))  # how each motion changes the inputs
        for part in self.parts:
            pairs = Pairs(data.positions[part])
            encoded = model.architecture.encode(pairs.distances)
            self.inputs[part], self.labels[0, part] = encoded.values, data.energies[part]
            if self.uses_forces and data.forces is not None:
                directions, stretches = pairs.internal_motions()
                self.tangents[:, part] = [encoded.along(x) for x in stretches.transpose(1, 0, 2)]
                forces = data.forces[part].reshape(len(directions), -1)
                self.labels[1:, part] = -np.einsum("fmx,fx->mf", directions, forces)
        weights = [rho if self.uses_forces else 1.0] + [1 / len(data.numbers)] * motions
        self.scale = np.sqrt(np.outer(weights, emphasis * np.ones(len(data)) / len(data)))

    def alike_together(self) -> Rows:
        """The rows of each kind, in the order of the leaves of a tree over the frames' inputs."""
        frames = KDTree(self.inputs, leafsize=4).indices
        return np.arange(self.labels.size).reshape(self.labels.shape)[:, frames].ravel()

    def _predictor(self, parameters: Floats) -> Predictor:
        return self.model.with_parameters(parameters).predictor(self.uses_forces)

    def residuals(self, parameters: Floats) -> Floats:
        predictor, fitted = self._predictor(parameters), np.empty_like(self.labels)
        for part in self.parts:
            fitted[0, part], slopes = predictor.evaluate(self.inputs[part])
            if slopes is not None:
                fitted[1:, part] = np.einsum("mfi,fi->mf", self.tangents[:, part], slopes)
        return (self.scale * (fitted - self.labels)).ravel()

    def pull_back(self, parameters: Floats, vector: Floats) -> Floats:
        predictor, total = self._predictor(parameters), np.zeros_like(parameters)
        seeds, tangents = self.scale * vector.reshape(self.scale.shape), None
        for part in self.parts:
            if self.uses_forces:
                tangents = np.einsum("mf,mfi->fi", seeds[1:, part], self.tangents[:, part])
            total += predictor.gradient(self.inputs[part], seeds[0, part], tangents)
        return total

    def jacobian(self, parameters: Floats, weights: Floats) -> Iterator[tuple[Rows, Floats]]:
        predictor, size = self._predictor(parameters), max(256, BLOCK_NUMBERS // len(parameters))
        for kind, seeds in enumerate(self.scale * weights.reshape(self.scale.shape)):
            chosen = np.flatnonzero(seeds)
            for frames in (chosen[part] for part in in_parts(len(chosen), size)):
                tangents = seeds[frames, None] * self.tangents[kind - 1, frames] if kind else None
                block = predictor.jacobian(
                    self.inputs[frames], seeds[frames] * (not kind), tangents
                )
                yield kind * len(seeds) + frames, block
