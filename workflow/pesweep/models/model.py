"""One fitted network as plain data.

A kind is a package with an `architecture.Architecture` and a `predictor.Predictor`. They are
imported by name, so that a job loads, and a fingerprint covers, only the kind in use.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib import import_module
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pesweep.models.predictor import Predictor

Weights = dict[str, NDArray[np.floating]]
PACKAGES = {
    "schnet": "pesweep.models.schnet",
    "pipnn": "pesweep.models.pip",
    "pip": "pesweep.models.pip",
}


def architecture_type(kind: str) -> Any:
    return import_module(f"{PACKAGES[kind]}.architecture").Architecture


@dataclass(frozen=True)
class Model:
    """E = mean + scale · output."""

    kind: str
    architecture: Any
    weights: Weights
    scale_ev: float
    mean_ev: float

    def predictor(self, forces: bool) -> Predictor:
        return import_module(f"{PACKAGES[self.kind]}.predictor").Predictor(self, forces)

    def parameters(self) -> NDArray[np.float64]:
        """The weights end to end, in the architecture's order."""
        ordered = [self.weights[name].ravel() for name in self.architecture.shapes()]
        return np.concatenate(ordered, dtype=np.float64)

    def with_parameters(self, parameters: NDArray[np.float64]) -> Model:
        shapes = self.architecture.shapes()
        parts = np.split(parameters.copy(), np.cumsum([prod(x) for x in shapes.values()])[:-1])
        weights = {name: x.reshape(shapes[name]) for name, x in zip(shapes, parts, strict=True)}
        return replace(self, weights=weights)
