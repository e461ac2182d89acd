"""Energies, slopes and Jacobians of a SchNet, from the kernel."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.kernels.memory import Memory
from pesweep.models import predictor
from pesweep.models.model import Model
from pesweep.models.schnet import kernel, storage


class Predictor(predictor.Predictor):
    def __init__(self, model: Model, forces: bool, real: DTypeLike = np.float64) -> None:
        super().__init__(model, forces)
        self.real = np.dtype(real)
        self.weights = Memory(storage.weights_layout(self.net, self.real))
        storage.write_weights(self.net, self.weights.data, model.weights)
        self.work = storage.new_workspace(self.net, self.real, model.scale_ev, forces)
        self.tape = storage.new_tape(self.net, self.real)

    def tapes(self) -> tuple[Memory, Memory]:
        """For a gradient: a tape as its first pass sees it, and as its second does."""
        return storage.new_dual_tape(self.net, self.real) if self.forces else (self.tape,) * 2

    def evaluate(self, inputs: Floats) -> Prediction:
        energies, slopes = np.empty(len(inputs)), np.empty(inputs.shape) if self.forces else None
        distances = np.ascontiguousarray(inputs)
        kernel.predict(self.weights, self.work, self.tape, distances, energies, slopes)
        return energies + self.model.mean_ev, slopes

    def _differentiate(self, apart: bool, *arrays: Any) -> Floats:
        if self.forces != (arrays[-1] is not None):
            return Predictor(self.model, not self.forces)._differentiate(apart, *arrays)
        rows = Memory(self.weights.data.dtype, len(arrays[0]) if apart else 1)
        contiguous = (x if x is None else np.ascontiguousarray(x) for x in arrays)
        kernel.differentiate(self.weights, rows, apart, self.work, self.tapes(), *contiguous)
        named = storage.views_of(self.net, rows.data)
        return np.hstack([part.reshape(len(rows.data), -1) for part in named.values()])

    def jacobian(self, inputs: Floats, seeds: Floats, tangents: Floats | None) -> Floats:
        return self._differentiate(True, inputs, seeds, tangents)

    def gradient(self, inputs: Floats, seeds: Floats, tangents: Floats | None) -> Floats:
        return self._differentiate(False, inputs, seeds, tangents)[0]
