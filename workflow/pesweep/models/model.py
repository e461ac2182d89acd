"""One model as plain data: an architecture, and its weights."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Dataset
from pesweep.data.pairs import Pairs
from pesweep.models.interface import Architecture, Predictor

Weights = dict[str, NDArray[np.floating]]


@dataclass(frozen=True)
class Model:
    """Its energy in eV is `mean_ev` + `scale_ev` × the architecture's output."""

    architecture: Architecture
    weights: Weights
    scale_ev: float
    mean_ev: float

    def predictor(self, forces: bool) -> Predictor:
        """What evaluates it, with or without its forces."""
        return self.architecture.predictor(self, forces)

    def count_inputs(self, data: Dataset) -> int:
        """How many numbers its architecture encodes each frame of `data` as."""
        return self.architecture.encode(Pairs(data.positions[:1])).values.size

    def parameters(self) -> NDArray[np.float64]:
        """The weights end to end, in the architecture's order."""
        ordered = [self.weights[name].ravel() for name in self.architecture.shapes()]
        return np.concatenate(ordered, dtype=np.float64)

    def with_parameters(self, parameters: NDArray[np.float64]) -> "Model":
        """The same model with other weights, given as `parameters` gives them."""
        return replace(self, weights=views_in(parameters.copy(), self.architecture.shapes()))


def views_in(parameters: NDArray[np.floating], shapes: dict[str, tuple[int, ...]]) -> Weights:
    """Named arrays of these `shapes`, as views of a vector that holds them end to end."""
    ends = np.cumsum([prod(shape) for shape in shapes.values()])
    parts = np.split(parameters, ends[:-1])
    return {name: x.reshape(shapes[name]) for name, x in zip(shapes, parts, strict=True)}
