"""Energies, slopes and Jacobians of a SchNet, from the kernel."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.kernels.memory import Memory
from pesweep.models.interface import Predictor
from pesweep.models.model import Model
from pesweep.models.schnet import kernel, storage
from pesweep.models.schnet.architecture import architecture_of


class SchNetPredictor(Predictor):
    """It computes in the floating-point type `real`."""

    def __init__(self, model: Model, forces: bool, real: DTypeLike = np.float64) -> None:
        super().__init__(model, forces)
        self.net = architecture_of(model)
        self.real = np.dtype(real)
        self.weights = Memory(storage.weights_layout(self.net, self.real))
        storage.write_weights(self.net, self.weights.data, model.weights)
        self.work = storage.new_workspace(self.net, self.real, model.scale_ev, forces)
        self.tape = storage.new_tape(self.net, self.real)

    def tapes(self) -> tuple[Memory, Memory]:
        """For a gradient: a tape as its first pass sees it, and as its second does."""
        if self.forces:
            return storage.new_dual_tape(self.net, self.real)
        return self.tape, self.tape

    @override
    def evaluate(self, inputs: Floats) -> Prediction:
        energies = np.empty(len(inputs))
        slopes = np.empty(inputs.shape) if self.forces else None
        distances = np.ascontiguousarray(inputs)
        kernel.predict(self.weights, self.work, self.tape, distances, energies, slopes)
        return energies + self.model.mean_ev, slopes

    def _differentiate(self, apart: bool, *arrays: Any) -> Floats:
        """A row of derivatives for each frame if `apart`, or else one row for their sum."""
        if self.forces != (arrays[-1] is not None):
            return SchNetPredictor(self.model, not self.forces)._differentiate(apart, *arrays)
        rows = Memory(self.weights.data.dtype, len(arrays[0]) if apart else 1)
        contiguous = (x if x is None else np.ascontiguousarray(x) for x in arrays)
        kernel.differentiate(self.weights, rows, apart, self.work, self.tapes(), *contiguous)
        named = storage.views_of(self.net, rows.data)
        return np.hstack([part.reshape(len(rows.data), -1) for part in named.values()])

    @override
    def jacobian(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Floats:
        return self._differentiate(True, inputs, cotangents, tangents)

    @override
    def gradient(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Floats:
        return self._differentiate(False, inputs, cotangents, tangents)[0]
