"""A model whose weights an optimiser changes in place, one batch of frames at a time."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs, Prediction
from pesweep.models.model import Model, Weights, views_in


class Learner(ABC):
    """The two passes of a training step. Lengths are in bohr, and energies in eV.

    Attributes:
        parameters: A vector that holds all the weights, perhaps with gaps between them.
        weights: The named weights, as views of `parameters`.
        gradient: Laid out as `parameters` is. `backward` adds to it.
    """

    parameters: NDArray[Any]
    weights: Weights
    gradient: NDArray[Any]

    @abstractmethod
    def forward(self, positions: Floats) -> Prediction:
        """The energies of positions (frames, atoms, 3), and their forces if it learns from any."""

    @abstractmethod
    def backward(self, cotangents: Floats, displacements: Floats | None) -> None:
        """Add the gradient of Σ cotangent × energy + displacement · ∂energy/∂positions.

        Args:
            cotangents: (frames,), for the frames of the last `forward`.
            displacements: (frames, atoms, 3), or None if it learns from energies alone.
        """


class PredictorLearner(Learner):
    """The learner that any kind of model has, through its `Predictor`."""

    def __init__(self, model: Model, forces: bool) -> None:
        self.parameters = model.parameters()
        self.weights = views_in(self.parameters, model.architecture.shapes())
        self.gradient = np.zeros_like(self.parameters)
        self._model = replace(model, weights=self.weights)
        self._forces = forces

    @override
    def forward(self, positions: Floats) -> Prediction:
        self._encoding = self._model.architecture.encode(Pairs(positions))
        self._predictor = self._model.predictor(self._forces)
        energies, derivatives = self._predictor.evaluate(self._encoding.values)
        if derivatives is None:
            return energies, None
        return energies, self._encoding.forces(derivatives)

    @override
    def backward(self, cotangents: Floats, displacements: Floats | None) -> None:
        tangents = None
        if displacements is not None:
            tangents = self._encoding.along(displacements.reshape(len(cotangents), 1, -1))[0]
        self.gradient += self._predictor.gradient(self._encoding.values, cotangents, tangents)
