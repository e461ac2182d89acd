"""What a SchNet is made of: its sizes, its named weights, and how they start."""

from dataclasses import dataclass
from itertools import combinations
from math import sqrt

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[np.floating]]
# The square layers of a block: the filter network's second, then the three that act on atoms.
BLOCK_LAYERS = ("filter", "project", "mix", "update")


@dataclass(frozen=True)
class Architecture:
    numbers: tuple[int, ...]
    activation: str
    blocks: int
    width: int
    gaussians: int
    reach_bohr: float  # the last Gaussian's centre; the first is at 0
    gamma: float  # e_k(d) = exp(-γ (d - μ_k)²)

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
            "radial": (blocks, self.gaussians, width),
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
