"""Energies, slopes and gradients of an equivariant network, from the kernel."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.kernels.memory import Memory
from pesweep.models.equivariant import kernel, storage
from pesweep.models.equivariant.architecture import architecture_of
from pesweep.models.interface import Predictor
from pesweep.models.learner import Learner
from pesweep.models.model import Model

NO_SLOPES = np.empty((0, 0, 3))


class Network:
    """A model in the kernel's memory, in the floating-point type `real`."""

    def __init__(self, model: Model, real: DTypeLike) -> None:
        self.net = architecture_of(model)
        self.mean_ev = model.mean_ev
        self.sizes = storage.Sizes(self.net, np.dtype(real))
        self.work = storage.new_workspace(self.sizes, model.scale_ev)
        self.weights = Memory(storage.weights_layout(self.sizes))
        for name, view in storage.views_of(self.net, self.weights.data).items():
            view[...] = model.weights[name]
        kernel.transpose_weights(self.weights, self.work)

    def evaluate(self, tapes: Memory, positions: Floats, forces: bool) -> Prediction:
        """Energies of positions (frames, atoms, 3), and with `forces` their derivatives by them."""
        energies = np.empty(len(positions))
        slopes = np.zeros(positions.shape) if forces else NO_SLOPES
        positions = np.require(positions, np.float64, ["C", "W"])
        kernel.evaluate(
            self.weights, self.work, tapes, len(tapes.data), positions, energies, slopes
        )
        return energies + self.mean_ev, slopes if forces else None


class KernelLearner(Learner):
    """It keeps a tape for each frame of a `batch`, so that `backward` repeats nothing."""

    def __init__(self, model: Model, forces: bool, real: DTypeLike, batch: int) -> None:
        self.network = network = Network(model, real)
        self.forces = forces
        self.tapes, dual_tapes = storage.new_tapes(network.sizes, batch)
        self.gradient_tapes = dual_tapes if forces else self.tapes
        self._gradient = Memory(network.weights.data.dtype)
        self.parameters = network.weights.data.reshape(1).view(real)
        self.weights = storage.views_of(network.net, network.weights.data)
        self.gradient = self._gradient.data.reshape(1).view(real)

    @override
    def forward(self, positions: Floats) -> Prediction:
        kernel.transpose_weights(self.network.weights, self.network.work)
        energies, slopes = self.network.evaluate(self.tapes, positions, self.forces)
        return energies, None if slopes is None else -slopes

    @override
    def backward(self, cotangents: Floats, displacements: Floats | None) -> None:
        memory = self.network.weights, self._gradient, self.network.work, self.gradient_tapes
        kernel.differentiate(*memory, cotangents, displacements)

    def take_gradient(self) -> Floats:
        """The gradient in the order of the model's parameters. It is then cleared."""
        named = storage.views_of(self.network.net, self._gradient.data)
        gradient = np.concatenate([part.ravel() for part in named.values()], dtype=np.float64)
        self.gradient[:] = 0
        return gradient


class EquivariantPredictor(Predictor):
    """It computes in the floating-point type `real`."""

    def __init__(self, model: Model, forces: bool, real: DTypeLike = np.float64) -> None:
        super().__init__(model, forces)
        self.network = Network(model, real)
        self.tapes = storage.new_tapes(self.network.sizes, 1)[0]
        self.atoms = len(model.architecture.numbers)

    @override
    def evaluate(self, inputs: Floats) -> Prediction:
        positions = inputs.reshape(len(inputs), self.atoms, 3)
        energies, slopes = self.network.evaluate(self.tapes, positions, self.forces)
        return energies, None if slopes is None else slopes.reshape(inputs.shape)

    @cached_property
    def _learner(self) -> KernelLearner:
        return KernelLearner(self.model, True, np.float64, batch=1)

    @override
    def jacobian(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Floats:
        shape = len(inputs), 1, self.atoms, 3
        displacements = np.zeros(shape) if tangents is None else np.array(tangents).reshape(shape)
        rows = []
        for positions, cotangent, displacement in zip(
            inputs.reshape(shape), cotangents, displacements, strict=True
        ):
            self._learner.forward(positions)
            self._learner.backward(np.array([cotangent]), displacement)
            rows.append(self._learner.take_gradient())
        return np.array(rows)
