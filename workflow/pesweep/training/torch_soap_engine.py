"""SOAP on the equivariant network's PyTorch definition, on the CPU or a GPU."""

import numpy as np
import torch
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.models.equivariant.reference import TorchEquivariant
from pesweep.models.learner import Learner
from pesweep.models.model import Model, views_in
from pesweep.training.soap_engine import SoapEngine
from pesweep.training.torch_device import prepare_device


class TorchLearner(Learner):
    """Autograd runs on the `device`. The weights and their optimiser stay on the CPU."""

    def __init__(self, model: Model, forces: bool, real: str, device: str) -> None:
        self.forces = forces
        self.mean_ev = model.mean_ev
        self.parameters = model.parameters().astype(real)
        self.weights = views_in(self.parameters, model.architecture.shapes())
        self.gradient = np.zeros_like(self.parameters)
        self._dtype = getattr(torch, real)
        self._device = prepare_device(device)
        self._network = TorchEquivariant(model).to(self._device, self._dtype)

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.tensor(values, dtype=self._dtype, device=self._device)

    @override
    def forward(self, positions: Floats) -> Prediction:
        self._parameters = self._tensor(self.parameters).requires_grad_()
        parts = self._parameters.split([values.size for values in self.weights.values()])
        weights = {
            name: part.view(values.shape)
            for (name, values), part in zip(self.weights.items(), parts, strict=True)
        }
        frames = self._tensor(positions).requires_grad_(self.forces)
        self._energies = self._network(weights, frames)
        energies = self._energies.numpy(force=True).astype(float) + self.mean_ev
        if not self.forces:
            return energies, None
        (self._slopes,) = torch.autograd.grad(self._energies.sum(), frames, create_graph=True)
        return energies, -self._slopes.numpy(force=True).astype(float)

    @override
    def backward(self, cotangents: Floats, displacements: Floats | None) -> None:
        total = (self._tensor(cotangents) * self._energies).sum()
        if displacements is not None:
            total = total + (self._tensor(displacements) * self._slopes).sum()
        self.gradient += torch.autograd.grad(total, self._parameters)[0].numpy(force=True)


class TorchSoapEngine(SoapEngine):
    """It trains a network of any width. Validation uses the kernel, as every later call does."""

    stride = 5

    @override
    def new_learner(self) -> Learner:
        problem = self.problem
        real = problem.protocol.precision
        return TorchLearner(problem.start, problem.uses_forces, real, problem.device)
