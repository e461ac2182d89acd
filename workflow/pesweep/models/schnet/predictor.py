"""Energies, forces and Jacobians of a SchNet, from the kernel."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pesweep.kernels.memory import Memory
from pesweep.models.model import Model, Prediction
from pesweep.models.schnet import kernel, storage


class Predictor:
    def __init__(self, model: Model, forces: bool, real: DTypeLike = np.float64) -> None:
        self.model, self.forces, self.real = model, forces, np.dtype(real)
        net = model.architecture
        self.weights = Memory(storage.weights_layout(net, self.real))
        storage.write_weights(net, self.weights.data, model.weights)
        self.work = storage.new_workspace(net, self.real, model.scale_ev, forces)
        self.tape = storage.new_tape(net, self.real)

    def tapes(self) -> tuple[Memory, Memory]:
        """For a gradient: with forces a plain and a dual tape, and without, one tape twice."""
        net = self.model.architecture
        return self.tape, storage.new_tape(net, self.real, dual=True) if self.forces else self.tape

    def __call__(self, positions: NDArray[Any]) -> Prediction:
        positions = np.require(positions, self.real, ["C", "W"])
        self.model.check(positions)  # the kernel checks no bounds, and indexes by distance
        energies = np.empty(len(positions))
        forces = np.empty_like(positions) if self.forces else None
        kernel.predict(self.weights, self.work, self.tape, positions, energies, forces)
        return energies + self.model.mean_ev, forces

    def jacobian(self, distances: NDArray[Any], stretches: NDArray[Any] | None) -> NDArray[Any]:
        if self.forces != (stretches is not None):
            return Predictor(self.model, not self.forces).jacobian(distances, stretches)
        rows = Memory(self.weights.data.dtype, len(distances))
        inputs = (x if x is None else np.ascontiguousarray(x) for x in (distances, stretches))
        kernel.jacobian(self.weights, rows, self.work, self.tapes(), *inputs)
        named = storage.views_of(self.model.architecture, rows.data)
        return np.hstack([part.reshape(len(distances), -1) for part in named.values()])
