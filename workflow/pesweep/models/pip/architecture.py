"""Tanh layers on standardised polynomials. With no layers, the fit is linear."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import sqrt
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.sparse import csr_array

from pesweep.data.pairs import Pairs
from pesweep.models.pip import MAX_INPUTS
from pesweep.models.pip.polynomials import Polynomials, orbits

if TYPE_CHECKING:
    from pesweep.campaign.surfaces.config import SurfaceProtocol
    from pesweep.campaign.surfaces.grid import Fit
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.models.model import Weights

SAMPLE = 4000  # frames are in random order, and this many fix a polynomial's scale well enough
INPUTS_PER_PAIR = 7
MIN_VARIANCE = 1e-3  # added to each component's, so that the faintest are not blown up


@dataclass(frozen=True)
class Architecture:
    numbers: tuple[int, ...]
    degree: int
    decay_bohr: float
    layers: tuple[int, ...]
    centres: tuple[float, ...]
    spreads: tuple[float, ...]
    mixing: tuple[float, ...] = ()  # a network's (polynomials, inputs) matrix, row by row

    @classmethod
    def of(cls, fit: Fit, _protocol: SurfaceProtocol, data: Dataset) -> Self:
        assert fit.degree and fit.decay_bohr
        powers, average = orbits(data.numbers, fit.degree)
        distances = Pairs(data.positions[:SAMPLE]).distances
        values = Polynomials(-powers / fit.decay_bohr, average, 0.0, distances).values
        centres, spreads = values.mean(0), np.where(values.std(0) > 1e-14, values.std(0), 1.0)
        layers = tuple(map(int, fit.layers.split("x"))) if fit.layers else ()
        inputs = min(MAX_INPUTS, INPUTS_PER_PAIR * distances.shape[1])
        mixing = _mixing((values - centres) / spreads, inputs) if layers else np.empty(0)
        constants = (tuple(x.ravel().tolist()) for x in (centres, spreads, mixing))
        return cls(data.numbers, fit.degree, fit.decay_bohr, layers, *constants)

    @cached_property
    def encoder(self) -> tuple[Floats, Floats | csr_array, Floats]:
        """The rates, matrix and offset of its `Polynomials`."""
        (powers, average), spreads = orbits(self.numbers, self.degree), np.array(self.spreads)
        matrix, offset = csr_array(average / spreads), self.centres / spreads
        if self.mixing:
            mixing = np.reshape(self.mixing, (len(spreads), -1))
            matrix, offset = matrix @ mixing, offset @ mixing
        return -powers / self.decay_bohr, matrix, offset

    def encode(self, distances: Floats) -> Polynomials:
        return Polynomials(*self.encoder, distances)

    def output_scale(self, deviation: float) -> float:
        return deviation

    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {}
        inputs = len(self.mixing) // len(self.centres) or len(self.centres)
        for index, shape in enumerate(pairwise([inputs, *self.layers, 1])):
            shapes |= {f"layer{index}_weight": shape, f"layer{index}_bias": shape[1:]}
        return shapes

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Glorot-uniform, with biases spread so that the units start apart."""
        limits = {name: sqrt(6 / sum(shape)) for name, shape in self.shapes().items()}
        return {
            name: rng.uniform(-1, 1, shape) * limits[name] * bool(self.layers)
            for name, shape in self.shapes().items()
        }


def _mixing(standardised: Floats, count: int) -> Floats:
    """The leading principal components, each over the square root of its deviation.

    Polynomials are so alike that a network learns their differences slowly. Whitening them fully
    would make it rough along directions in which the data hardly vary, so this goes half way.
    """
    _, singular, axes = np.linalg.svd(standardised, full_matrices=False)
    variances = singular[:count] ** 2 / len(standardised) + MIN_VARIANCE
    return axes[:count].T / variances**0.25 / np.sqrt(np.sqrt(variances).mean())
