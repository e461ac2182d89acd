"""The equivariant network in PyTorch: its definition, the kernel's oracle, and the engine for GPUs.

Each atom has features: channels of scalars, vectors and tensors. In a layer, it sums the products
of its neighbours' features with the harmonics of the bonds to them, which gives its neighbourhood.
Products of two mixtures of that depend on several neighbours at once. Their invariants update the
scalars, from which the energy is read, and gate the next features.

In the einsums, f is the frame, i and j are atoms, p is a path, c and d are channels, and a, b and k
are components.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, silu

from pesweep.models.equivariant.architecture import (
    BASIS_LENGTH_BOHR,
    BASIS_SIZE,
    SATURATION,
    architecture_of,
)
from pesweep.models.equivariant.harmonics import Path, harmonics
from pesweep.models.model import Model


def _coefficients(paths: tuple[Path, ...]) -> Tensor:
    """The Clebsch-Gordan coefficients, as a dense array (paths, a, b, k)."""
    dense = np.zeros((len(paths), *((np.max(paths, 0) + 1) ** 2)))
    for index, path in enumerate(paths):
        for a, b, k, coefficient in path.terms():
            dense[index, a, b, k] = coefficient
    return torch.tensor(dense)


def _saturate(features: Tensor) -> Tensor:
    return features * (1 + SATURATION * features.square().sum(2, keepdim=True)).rsqrt()


class TorchEquivariant(torch.nn.Module):
    """A model's energy in eV about its mean, from positions (frames, atoms, 3) in bohr."""

    elements: Tensor
    pair_kinds: Tensor
    degrees: Tensor
    basis_scales: Tensor
    first_coupling: Tensor
    later_coupling: Tensor
    product_coupling: Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.net = net = architecture_of(model)
        self.scale_ev = model.scale_ev
        constants = {
            "elements": torch.tensor(net.elements),
            "pair_kinds": torch.tensor(net.pair_kinds),
            "degrees": torch.arange(net.components[0]).sqrt().long(),
            "basis_scales": torch.tensor(net.basis_scales()),
            "first_coupling": _coefficients(net.message_paths(0)),
            "later_coupling": _coefficients(net.message_paths(1)),
            "product_coupling": _coefficients(net.product_paths()),
        }
        for name, values in constants.items():
            self.register_buffer(name, values)

    def forward(self, w: dict[str, Tensor], positions: Tensor) -> Tensor:
        """The energies (frames,), with the named weights `w`."""
        angular, basis = self.describe_bonds(positions)
        features = w["embedding"][self.elements, None].expand(len(positions), -1, -1, -1)
        energies = w["offset"]
        for layer in range(self.net.interactions):
            neighbourhood = self.gather(w, layer, features, angular, basis)
            left = _saturate(self.mix(neighbourhood, w["left"][layer]))
            right = _saturate(self.mix(neighbourhood, w["right"][layer]))

            dots = (left * right / 2).split([2 * n + 1 for n in range(self.net.max_l + 1)], 2)
            invariants = [features[:, :, 0], neighbourhood[:, :, 0], *(x.sum(2) for x in dots)]
            mixed = torch.cat(invariants, -1) @ w["mix"][layer].flatten(0, 1)
            summary = silu(mixed + w["mix_bias"][layer])
            scalars = features[:, :, 0] + summary @ w["update"][layer]
            energies = energies + scalars.sum(1) @ w["read"][layer]

            if layer < self.net.interactions - 1:
                features = self.advance(w, layer, neighbourhood, left, right, summary)
                features = features + pad(scalars[:, :, None], (0, 0, 0, features.shape[2] - 1))
        head = silu(scalars @ w["head"] + w["head_bias"])
        return self.scale_ev * (energies + head.sum(1) @ w["output"])

    def describe_bonds(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Each bond's harmonics under the cutoff's envelope, and its basis: (f, i, j, ...)."""
        bonds = positions[:, :, None] - positions[:, None]
        same = torch.eye(positions.shape[1], dtype=positions.dtype, device=positions.device)
        squared = bonds.square().sum(-1) + same  # the root has no slope at 0
        envelope = (1 - squared / self.net.cutoff_bohr**2).clamp(min=0) ** 3 * (1 - same)
        direction = (bonds * squared.rsqrt()[..., None]).unbind(-1)
        angular = harmonics(direction, len(self.degrees), envelope)

        floor = self.net.basis_floor
        variable = 2 * (1 / (1 + squared / BASIS_LENGTH_BOHR**2) - floor) / (1 - floor) - 1
        variable = variable.clamp(min=-1)
        chebyshev = [torch.ones_like(variable), variable]
        while len(chebyshev) < BASIS_SIZE:
            chebyshev.append(2 * variable * chebyshev[-1] - chebyshev[-2])
        return torch.stack(angular, -1), torch.stack(chebyshev, -1) * self.basis_scales

    def gather(
        self, w: dict[str, Tensor], layer: int, features: Tensor, angular: Tensor, basis: Tensor
    ) -> Tensor:
        """Each atom's features, plus the messages from its neighbours: (f, i, k, c)."""
        gain, bias = (w[name][layer, self.pair_kinds] for name in ("pair_gain", "pair_bias"))
        hidden = silu(basis @ w["radial"][layer] * gain + bias)
        if layer == 0:
            coupling, weights = self.first_coupling, w["first_filters"]
        else:
            coupling, weights = self.later_coupling, w["filters"][layer - 1]
        filters = torch.einsum("fijd,pdc->fijpc", hidden, weights)
        turning = torch.einsum("fija,pabk->fijpbk", angular, coupling)
        weighted = filters[:, :, :, :, None] * features[:, None, :, None]
        messages = torch.einsum("fijpbk,fijpbc->fikc", turning, weighted)
        return messages + pad(features, (0, 0, 0, messages.shape[2] - features.shape[2]))

    def mix(self, features: Tensor, weights: Tensor) -> Tensor:
        """Mix the channels of features (f, i, k, c), with a matrix for each degree."""
        return torch.einsum("fikc,kcd->fikd", features, weights[self.degrees[: features.shape[2]]])

    def advance(
        self,
        w: dict[str, Tensor],
        layer: int,
        neighbourhood: Tensor,
        left: Tensor,
        right: Tensor,
        summary: Tensor,
    ) -> Tensor:
        """The next features, but for the scalars that are carried over: (f, i, k, c)."""
        coupling = torch.einsum("pabk,pc->abkc", self.product_coupling, w["products"][layer])
        products = torch.einsum(
            "fiabc,abkc->fikc", left[:, :, :, None] * right[:, :, None], coupling
        )
        gates = 1 + torch.einsum("fic,ncd->find", summary, w["gates"][layer]).tanh()
        degrees = self.degrees[: products.shape[2]]
        keep_gates, product_gates = (x[:, :, degrees] for x in gates.chunk(2, 2))
        kept = self.mix(keep_gates * neighbourhood[:, :, : len(degrees)], w["keep"][layer])
        return kept + self.mix(product_gates * products, w["combine"][layer])
