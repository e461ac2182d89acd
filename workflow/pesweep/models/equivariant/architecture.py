"""What an equivariant network is made of: its sizes, its named weights, and how they start."""

from dataclasses import asdict, dataclass
from math import sqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs
from pesweep.models.encodings import Coordinates
from pesweep.models.equivariant.harmonics import Path, count_components, paths
from pesweep.models.equivariant.settings import EquivariantSettings
from pesweep.models.interface import Architecture, CTemplate, ModelSettings, Predictor
from pesweep.models.model import Model, Weights

BASIS_SIZE = 16
BASIS_LENGTH_BOHR = 2.8  # the distance that the radial basis resolves best
BASIS_DAMPING = 1.5
MAX_FEATURE_DEGREE = 2
# Each factor x of a product is x / √(1 + SATURATION |x|²). Unbounded products of products would
# explode on a frame unlike the rest, in training and in use.
SATURATION = 0.1
# The deviation of a matrix's first weights, times the root of its inputs. The rest have 1.
GAINS = {
    **dict.fromkeys(["first_filters", "filters", "update"], 0.7),
    **dict.fromkeys(["left", "right", "keep"], 0.5),
    "combine": 0.25,
    "gates": 0.15,
}


@dataclass(frozen=True)
class EquivariantArchitecture(Architecture):
    """The sizes of an equivariant network for one molecule. `EquivariantSettings` explains them."""

    numbers: tuple[int, ...]
    channels: int
    interactions: int
    max_l: int
    filter_width: int
    cutoff_bohr: float

    @classmethod
    @override
    def create(cls, settings: ModelSettings, training: Dataset) -> Self:
        return cls(training.numbers, **settings.model_dump())

    @override
    def settings(self) -> EquivariantSettings:
        sizes = asdict(self)
        del sizes["numbers"]
        return EquivariantSettings(**sizes)

    @override
    def encode(self, frames: Pairs) -> Coordinates:
        return Coordinates(frames)

    @override
    def predictor(self, model: Model, forces: bool) -> Predictor:
        from pesweep.models.equivariant.predictor import EquivariantPredictor  # it imports Numba

        return EquivariantPredictor(model, forces)

    @override
    def c_template(self, weights: dict[str, Floats]) -> CTemplate:
        from pesweep.models.equivariant.c_code import c_template

        return c_template(self, weights)

    @override
    def output_scale(self, deviation_ev: float) -> float:
        return 1.0  # an atom's share of the energy is of this size, whatever the data span

    @property
    def elements(self) -> NDArray[np.intp]:
        """Each atom's row of the embedding."""
        return np.unique(self.numbers, return_inverse=True)[1]

    @property
    def pair_kinds(self) -> NDArray[np.intp]:
        """A number for each two elements, in either order: (atoms, atoms)."""
        low = np.minimum.outer(self.elements, self.elements)
        high = np.maximum.outer(self.elements, self.elements)
        return high * (high + 1) // 2 + low

    @property
    def feature_degree(self) -> int:
        """The highest degree of the features that an atom passes on."""
        return min(self.max_l, MAX_FEATURE_DEGREE)

    @property
    def components(self) -> tuple[int, int]:
        """How many a neighbourhood has, and how many an atom's features have."""
        return count_components(self.max_l), count_components(self.feature_degree)

    def message_paths(self, layer: int) -> tuple[Path, ...]:
        """From a bond's harmonics and a neighbour's features, which start as scalars alone."""
        wide, narrow = self.components
        return paths(wide, narrow if layer else 1, wide)

    def product_paths(self) -> tuple[Path, ...]:
        """From two mixtures of an atom's neighbourhood, to its next features."""
        wide, narrow = self.components
        return paths(wide, wide, narrow)

    def basis_scales(self) -> Floats:
        """What multiplies each radial function. Damping the higher ones favours smooth filters."""
        return 2 / np.maximum(1, np.arange(BASIS_SIZE) / 2) ** BASIS_DAMPING

    @property
    def basis_floor(self) -> float:
        """The radial variable at the cutoff. It is 1 where two atoms meet."""
        return 1 / (1 + (self.cutoff_bohr / BASIS_LENGTH_BOHR) ** 2)

    @override
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Matrices are (inputs, outputs), after an axis for the layer and perhaps one more."""
        layers, channels, width = self.interactions, self.channels, self.filter_width
        square = channels, channels
        kinds = int(self.pair_kinds.max()) + 1
        degrees, feature_degrees = self.max_l + 1, self.feature_degree + 1
        return {
            "embedding": (int(self.elements.max()) + 1, channels),
            "radial": (layers, BASIS_SIZE, width),
            "pair_gain": (layers, kinds, width),
            "pair_bias": (layers, kinds, width),
            "first_filters": (len(self.message_paths(0)), width, channels),
            "filters": (layers - 1, len(self.message_paths(1)), width, channels),
            "left": (layers, degrees, *square),
            "right": (layers, degrees, *square),
            "mix": (layers, 2 + degrees, *square),
            "mix_bias": (layers, channels),
            "update": (layers, *square),
            "read": (layers, channels),
            "products": (layers - 1, len(self.product_paths()), channels),
            "gates": (layers - 1, 2 * feature_degrees, *square),
            "keep": (layers - 1, feature_degrees, *square),
            "combine": (layers - 1, feature_degrees, *square),
            "head": square,
            "head_bias": (channels,),
            "output": (channels,),
            "offset": (1,),
        }

    @override
    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Normal, and scaled so that features keep their size from layer to layer."""
        deviations = {
            "embedding": 1.0,
            "pair_bias": 0.5,
            "mix": 0.5 / sqrt((3 + self.max_l) * self.channels),
            "products": 0.5,
            "read": 0.05 / sqrt(self.channels),
            "output": 0.1 / sqrt(self.channels),
            **dict.fromkeys(["mix_bias", "head_bias", "offset"], 0.0),
        }
        weights: Weights = {}
        for name, shape in self.shapes().items():
            if name == "pair_gain":
                weights[name] = np.ones(shape)
            elif name in deviations:
                weights[name] = rng.normal(0, deviations[name], shape)
            else:
                weights[name] = rng.normal(0, GAINS.get(name, 1) / sqrt(shape[-2]), shape)
        return weights


def architecture_of(model: Model) -> EquivariantArchitecture:
    """The architecture of a model that must be an equivariant network."""
    assert isinstance(model.architecture, EquivariantArchitecture)
    return model.architecture
