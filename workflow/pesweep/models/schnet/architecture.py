"""What a SchNet is made of: its sizes, its named weights, and how they start."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from math import sqrt
from typing import TYPE_CHECKING, Self

import numpy as np

from pesweep.models.predictor import Distances

if TYPE_CHECKING:
    from pesweep.campaign.surfaces.config import SurfaceProtocol
    from pesweep.campaign.surfaces.grid import Fit
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.models.model import Weights

# The square layers of a block: the filter network's second, then the three that act on atoms.
BLOCK_LAYERS = ("filter", "project", "mix", "update")


@dataclass(frozen=True)
class Architecture:
    numbers: tuple[int, ...]
    activation: str
    blocks: int
    width: int
    basis_size: int
    reach_bohr: float  # the last Gaussian's centre; the first is at 0
    gamma: float  # e_k(d) = exp(-γ (d - μ_k)²)
    # If given, the basis is instead the Bernstein polynomials of exp(-d / decay). They are smooth,
    # and flat at long range, where Gaussians are left to a few points.
    decay_bohr: float | None = None

    @classmethod
    def of(cls, fit: Fit, protocol: SurfaceProtocol, data: Dataset) -> Self:
        assert fit.activation and fit.blocks and fit.width
        basis = fit.basis_size or protocol.gaussians, protocol.reach_bohr, protocol.gamma
        return cls(data.numbers, fit.activation, fit.blocks, fit.width, *basis, fit.decay_bohr)

    def encode(self, distances: Floats) -> Distances:
        return Distances(distances)

    def output_scale(self, deviation: float) -> float:
        return deviation / len(self.numbers)

    @property
    def elements(self) -> list[int]:
        """Atomic numbers, in the order of the embedding's rows."""
        return sorted(set(self.numbers))

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.numbers)), 2))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Weights are (inputs, outputs), after a leading axis for the block where there is one."""
        blocks, width, half = self.blocks, self.width, self.width // 2
        layers = {
            "radial": (blocks, self.basis_size, width),
            **dict.fromkeys(BLOCK_LAYERS, (blocks, width, width)),
            "head": (width, half),
            "output": (half, 1),
        }
        shapes: dict[str, tuple[int, ...]] = {"embedding": (len(self.elements), width)}
        for name, shape in layers.items():
            shapes[f"{name}_weight"] = shape
            if name != "project":
                shapes[f"{name}_bias"] = (*shape[:-2], shape[-1])
        return shapes

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """As the TensorFlow SchNet starts: Glorot-uniform, with a last layer of zeros."""
        weights: Weights = {}
        for name, shape in self.shapes().items():
            if name == "embedding":
                weights[name] = rng.normal(0, self.width**-0.25, shape)
            elif name.endswith("_bias") or name == "output_weight":
                weights[name] = np.zeros(shape)
            else:
                limit = sqrt(6 / sum(shape[-2:]))
                weights[name] = rng.uniform(-limit, limit, shape)
        return weights
