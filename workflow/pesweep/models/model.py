"""One fitted network as plain data, and what every kind of model offers.

A kind is a package with an `architecture.Architecture` and a `predictor.Predictor`. They are
imported by name, so that a job loads, and a fingerprint covers, only the kind in use.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib import import_module
from math import prod
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pesweep.errors import PesweepError

Weights = dict[str, NDArray[np.floating]]
Prediction = tuple[NDArray[np.float64], NDArray[Any] | None]
PACKAGES = {
    "schnet": "pesweep.models.schnet",
    "pipnn": "pesweep.models.pip",
    "pip": "pesweep.models.pip",
}


def architecture_type(kind: str) -> Any:
    return import_module(f"{PACKAGES[kind]}.architecture").Architecture


class Predictor(Protocol):
    def __call__(self, positions: NDArray[Any]) -> Prediction:
        """Energies in eV of positions in bohr, and forces if it was made to give them."""

    def jacobian(self, distances: NDArray[Any], stretches: NDArray[Any] | None) -> NDArray[Any]:
        """A row for each frame: the derivative, by each parameter, of the energy.

        With `stretches`, it is that of the energy's slope along this change of the distances.
        """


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

    def check(self, positions: NDArray[Any]) -> None:
        atoms = len(self.architecture.numbers)
        if positions.shape[1:] != (atoms, 3) or not np.isfinite(positions).all():
            raise PesweepError(f"positions should be finite, with the shape (frames, {atoms}, 3)")
