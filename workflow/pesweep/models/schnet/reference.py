"""The paper's SchNet, built from SchNetPack's parts. The kernels are tested against this.

SchNetPack's stock model differs in three ways, each undone here: it has a cutoff envelope, its
Gaussians are as wide as their spacing, and its filter network has one activation.
"""

from math import comb
from typing import Any

import numpy as np
import schnetpack as spk
import torch
from numpy.typing import NDArray
from schnetpack import properties
from torch import Tensor, nn

from pesweep.models.model import Model, Weights
from pesweep.models.schnet.architecture import SchNetArchitecture, architecture_of

ACTIVATIONS = {
    "shifted_softplus": spk.nn.shifted_softplus,
    "swish": nn.functional.silu,
    "softplus": nn.functional.softplus,
}
FRAMES_AT_ONCE = 1024


class NoEnvelope(nn.Module):
    """A cutoff function that cuts nothing off, since the paper's SchNet has none."""

    cutoff = float("inf")

    def forward(self, distances: Tensor) -> Tensor:
        """A factor of 1 for each distance."""
        return torch.ones_like(distances)


def gaussians(net: SchNetArchitecture) -> nn.Module:
    """The radial basis exp(-γ (d - μ_k)²), with centres μ_k from 0 to `net.reach_bohr`."""
    basis = spk.nn.GaussianRBF(net.basis_size, net.reach_bohr)
    basis.offsets = torch.linspace(0, net.reach_bohr, net.basis_size, dtype=torch.float64)
    basis.widths = torch.full_like(basis.offsets, (2 * net.gamma) ** -0.5)
    return basis


class Bernstein(nn.Module):
    """A radial basis of `size` Bernstein polynomials in y = exp(-d / decay), with decay in bohr."""

    def __init__(self, size: int, decay: float) -> None:
        super().__init__()
        self.n_rbf = size  # SchNetPack reads it under this name
        self.decay = decay

    def forward(self, distances: Tensor) -> Tensor:
        """C(n, k) yᵏ (1 - y)ⁿ⁻ᵏ at distances in bohr, with k along a new last axis."""
        y = torch.exp(-distances / self.decay)
        n = self.n_rbf - 1
        return torch.stack(
            [float(comb(n, k)) * y**k * (1 - y) ** (n - k) for k in range(n + 1)], -1
        )


class TorchSchNet(nn.Module):
    """A copy of `model` in PyTorch, at precision `dtype`, for batches of frames of one molecule."""

    def __init__(self, model: Model, dtype: torch.dtype = torch.float64) -> None:
        super().__init__()
        net = architecture_of(model)
        activation = ACTIVATIONS[net.activation]
        self.model = model
        self.distances = spk.atomistic.PairwiseDistances()
        self.representation = spk.representation.SchNet(
            net.width,
            net.blocks,
            Bernstein(net.basis_size, net.decay_bohr) if net.decay_bohr else gaussians(net),
            NoEnvelope(),
            activation=activation,
            nuclear_embedding=nn.Embedding(len(net.elements), net.width),
        )
        for block in self.representation.interactions:
            block.filter_network[1] = spk.nn.Dense(net.width, net.width, activation=activation)
        self.atomwise = spk.atomistic.Atomwise(
            net.width, n_hidden=net.width // 2, activation=activation, output_key=properties.energy
        )
        self.to(dtype)
        self._indices: dict[int, dict[str, Tensor]] = {}
        with torch.no_grad():
            for name, tensors in self.named().items():
                stacked = model.weights[name].reshape(len(tensors), *tensors[0].shape)
                for tensor, values in zip(tensors, stacked, strict=True):
                    tensor.copy_(torch.from_numpy(values))

    def named(self, part: str = "data") -> dict[str, list[Tensor]]:
        """Views of each named weight (or with "grad", its gradient), one for each block."""
        blocks = self.representation.interactions
        layers = {
            "radial": [block.filter_network[0] for block in blocks],
            "filter": [block.filter_network[1] for block in blocks],
            "project": [block.in2f for block in blocks],
            "mix": [block.f2out[0] for block in blocks],
            "update": [block.f2out[1] for block in blocks],
            "head": [self.atomwise.outnet[0]],
            "output": [self.atomwise.outnet[1]],
        }
        named = {"embedding": [getattr(self.representation.embedding.weight, part)]}
        for name, group in layers.items():
            named[f"{name}_weight"] = [getattr(layer.weight, part).T for layer in group]
            if name != "project":
                named[f"{name}_bias"] = [getattr(layer.bias, part) for layer in group]
        return named

    def arrays(self, part: str = "data") -> Weights:
        """NumPy copies of the weights (or with "grad", their gradients), as a model holds them."""
        named = self.named(part)
        return {
            name: torch.stack(named[name]).cpu().numpy().reshape(shape)
            for name, shape in architecture_of(self.model).shapes().items()
        }

    def _topology(self, frames: int, device: torch.device) -> dict[str, Tensor]:
        """Every ordered pair of each frame, in SchNetPack's flat batch format."""
        if frames not in self._indices:
            net = architecture_of(self.model)
            atoms = len(net.numbers)
            i, j = np.nonzero(~np.eye(atoms, dtype=bool))
            first = atoms * np.arange(frames)[:, None]
            indices = {
                properties.Z: np.tile([net.elements.index(z) for z in net.numbers], frames),
                properties.idx_i: (first + i).ravel(),
                properties.idx_j: (first + j).ravel(),
                properties.idx_m: np.arange(frames).repeat(atoms),
                properties.offsets: np.zeros((1, 3), np.float32),
            }
            self._indices[frames] = {k: torch.tensor(x, device=device) for k, x in indices.items()}
        return self._indices[frames]

    def forward(self, positions: Tensor, forces: bool) -> tuple[Tensor, Tensor | None]:
        """Predict a batch, keeping the graph so that a loss can be differentiated.

        Args:
            positions: In bohr, with shape (frames, atoms, 3).
            forces: Whether to compute the forces.

        Returns:
            Energies in eV about their mean, with shape (frames,); and forces in eV/bohr, shaped as
            `positions`, or None.
        """
        positions = positions.detach().requires_grad_(forces)
        batch = self._topology(len(positions), positions.device)
        batch = batch | {properties.R: positions.reshape(-1, 3)}
        outputs = self.atomwise(self.representation(self.distances(batch)))
        energies = self.model.scale_ev * outputs[properties.energy]
        if not forces:
            return energies, None
        (gradient,) = torch.autograd.grad(energies.sum(), positions, create_graph=self.training)
        return energies, -gradient

    def loss(
        self, positions: Tensor, energies: Tensor, forces: Tensor | None, rho: float
    ) -> Tensor:
        """The mean over frames of ρ · (energy error)² + |force errors|² / atoms.

        Args:
            positions: In bohr, with shape (frames, atoms, 3).
            energies: Labels in eV about their mean, with shape (frames,).
            forces: Labels in eV/bohr, shaped as `positions`, or None to fit energies alone.
            rho: ρ, the weight of the energies. Without forces, it plays no part.
        """
        predicted, predicted_forces = self(positions, forces is not None)
        loss: Tensor = (predicted - energies).square().mean()
        if forces is not None:
            loss = rho * loss + (predicted_forces - forces).square().sum(-1).mean()
        return loss

    def predict(
        self, positions: NDArray[Any], forces: bool
    ) -> tuple[NDArray[np.float64], NDArray[Any] | None]:
        """Predict any number of frames, from NumPy to NumPy.

        Args:
            positions: In bohr, with shape (frames, atoms, 3).
            forces: Whether to compute the forces.

        Returns:
            Total energies in eV, with shape (frames,); and forces in eV/bohr, shaped as
            `positions`, or None.
        """
        frames = torch.tensor(positions).to(next(self.parameters()))
        energies, all_forces = [], []
        self.eval()
        with torch.set_grad_enabled(forces):
            for chunk in frames.split(FRAMES_AT_ONCE):
                energy, force = self(chunk, forces)
                energies.append(energy.detach())
                all_forces.append(force)
        self.train()
        totals = torch.cat(energies).cpu().double().numpy() + self.model.mean_ev
        if not forces:
            return totals, None
        return totals, torch.cat(all_forces).cpu().numpy()
