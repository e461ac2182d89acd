"""Tanh layers on standardised polynomials. With no layers, the fit is linear."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import TYPE_CHECKING, Self

import numpy as np

from pesweep.data.pairs import Pairs
from pesweep.models.pip.polynomials import Polynomials

if TYPE_CHECKING:
    from pesweep.config.surfaces import SurfaceProtocol
    from pesweep.data.dataset import Dataset
    from pesweep.models.model import Weights
    from pesweep.studies.surfaces.fit import Fit

SAMPLE = 2000  # frames are in random order, and this many fix a polynomial's scale well enough


@dataclass(frozen=True)
class Architecture:
    numbers: tuple[int, ...]
    degree: int
    decay_bohr: float
    layers: tuple[int, ...]
    centres: tuple[float, ...]
    spreads: tuple[float, ...]

    @classmethod
    def of(cls, fit: Fit, _protocol: SurfaceProtocol, data: Dataset) -> Self:
        assert fit.degree and fit.decay_bohr
        sizes = data.numbers, fit.degree, fit.decay_bohr
        values = Polynomials(*sizes, Pairs(data.positions[:SAMPLE]).distances).values
        layers = tuple(map(int, fit.layers.split("x"))) if fit.layers else ()
        spreads = np.where(values.std(0) > 0, values.std(0), 1.0)
        return cls(*sizes, layers, tuple(values.mean(0).tolist()), tuple(spreads.tolist()))

    def output_scale(self, deviation: float) -> float:
        return deviation

    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {}
        for index, shape in enumerate(pairwise([len(self.centres), *self.layers, 1])):
            shapes |= {f"layer{index}_weight": shape, f"layer{index}_bias": shape[1:]}
        return shapes

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Glorot-uniform, with biases spread so that the units start apart."""
        limits = {name: sqrt(6 / sum(shape)) for name, shape in self.shapes().items()}
        return {
            name: rng.uniform(-1, 1, shape) * limits[name] * bool(self.layers)
            for name, shape in self.shapes().items()
        }
