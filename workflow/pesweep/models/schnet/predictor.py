"""Energies and forces of a SchNet, from the kernel."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pesweep.errors import PesweepError
from pesweep.kernels.memory import Memory
from pesweep.models.schnet import kernel, storage
from pesweep.models.schnet.model import SchNet


class Predictor:
    def __init__(self, model: SchNet, forces: bool, real: DTypeLike = np.float64) -> None:
        self.model, self.forces, self.real = model, forces, np.dtype(real)
        net = model.architecture
        self.weights = Memory(storage.weights_layout(net, self.real))
        storage.write_weights(net, self.weights.data, model.weights)
        self.work = storage.new_workspace(net, self.real, model.scale_ev, forces)
        self.tape = storage.new_tape(net, self.real)

    def __call__(self, positions: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[Any] | None]:
        positions = np.require(positions, self.real, ["C", "W"])
        atoms = len(self.model.architecture.numbers)
        # The kernel checks no bounds, and it finds its Gaussians from the distances.
        if positions.shape[1:] != (atoms, 3) or not np.isfinite(positions).all():
            raise PesweepError(f"positions should be finite, with the shape (frames, {atoms}, 3)")
        energies = np.empty(len(positions))
        forces = np.empty_like(positions) if self.forces else None
        kernel.predict(self.weights, self.work, self.tape, positions, energies, forces)
        return energies + self.model.mean_ev, forces
