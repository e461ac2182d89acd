"""What a SchNet is made of: its sizes, its named weights, and how they start."""

from dataclasses import dataclass
from itertools import combinations
from math import sqrt
from pathlib import Path
from typing import Any, Self

import numpy as np
from typing_extensions import override

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs
from pesweep.models.encodings import Distances
from pesweep.models.interface import (
    MAX_STACK_NUMBERS,
    Architecture,
    CTemplate,
    ModelSettings,
    Predictor,
)
from pesweep.models.model import Model, Weights
from pesweep.models.schnet.settings import SchNetSettings

# The square layers of a block: the filter network's second, then the three that act on atoms.
BLOCK_LAYERS = ("filter", "project", "mix", "update")


@dataclass(frozen=True)
class SchNetArchitecture(Architecture):
    """The sizes of a SchNet for one molecule. `SchNetSettings` explains them."""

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
    @override
    def create(cls, settings: ModelSettings, training: Dataset) -> Self:
        assert isinstance(settings, SchNetSettings)
        return cls(
            training.numbers,
            settings.activation,
            settings.blocks,
            settings.width,
            settings.radial_functions,
            settings.reach_bohr,
            settings.gamma,
            settings.decay_bohr if settings.basis == "bernstein" else None,
        )

    @override
    def settings(self) -> SchNetSettings:
        values: dict[str, Any] = {
            name: getattr(self, name)
            for name in ("activation", "blocks", "width", "reach_bohr", "gamma")
        }
        if self.decay_bohr is None:
            return SchNetSettings(**values, gaussians=self.basis_size)
        return SchNetSettings(
            **values, basis="bernstein", basis_size=self.basis_size, decay_bohr=self.decay_bohr
        )

    @override
    def encode(self, frames: Pairs) -> Distances:
        return Distances(frames)

    @override
    def predictor(self, model: Model, forces: bool) -> Predictor:
        from pesweep.models.schnet.predictor import SchNetPredictor  # it imports Numba

        return SchNetPredictor(model, forces)

    @override
    def output_scale(self, deviation_ev: float) -> float:
        return deviation_ev / len(self.numbers)

    @override
    def c_template(self, weights: dict[str, Floats]) -> CTemplate:
        from pesweep.models.schnet.storage import constants_of  # it imports Numba

        numbers = 2 * (len(self.numbers) + len(self.pairs)) * self.width * (self.blocks + 2)
        numbers += 2 * len(self.pairs) * self.basis_size
        values = constants_of(self, np.dtype(float)) | {
            "weights": weights,
            "blocks": int(self.blocks),
            "basis_size": int(self.basis_size),
            "on_stack": numbers <= MAX_STACK_NUMBERS,
        }
        return CTemplate(Path(__file__).with_name("schnet.c.jinja").read_text(), {"net": values})

    @property
    def elements(self) -> list[int]:
        """Atomic numbers, in the order of the embedding's rows."""
        return sorted(set(self.numbers))

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The two atoms of each pair, in the order of the distances."""
        return list(combinations(range(len(self.numbers)), 2))

    @override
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

    @override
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


def architecture_of(model: Model) -> SchNetArchitecture:
    """The architecture of a model that must be a SchNet."""
    assert isinstance(model.architecture, SchNetArchitecture)
    return model.architecture
