"""Tanh layers on standardised polynomials. With no layers, the fit is linear."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import sqrt
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from typing_extensions import override

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs
from pesweep.models.interface import MAX_STACK_NUMBERS, Architecture, CTemplate, ModelSettings
from pesweep.models.model import Model, Weights
from pesweep.models.pip.polynomials import Polynomials, orbits
from pesweep.models.pip.predictor import PipPredictor
from pesweep.models.pip.settings import (
    INPUTS_PER_PAIR,
    MAX_INPUTS,
    LinearPipSettings,
    PipNetworkSettings,
    PipSettings,
)

SAMPLE = 4000  # frames are in random order, and this many fix a polynomial's scale well enough
MIN_VARIANCE = 1e-3  # added to each component's, so that the faintest are not blown up


@dataclass(frozen=True)
class PipArchitecture(Architecture):
    """The polynomials of a molecule, how they are standardised, and the layers on them."""

    numbers: tuple[int, ...]
    degree: int
    decay_bohr: float
    layers: tuple[int, ...]
    centres: tuple[float, ...]  # each polynomial's mean over the training set
    spreads: tuple[float, ...]  # and its standard deviation
    mixing: tuple[float, ...] = ()  # a network's (polynomials, inputs) matrix, row by row

    @classmethod
    @override
    def create(cls, settings: ModelSettings, training: Dataset) -> Self:
        assert isinstance(settings, PipSettings)
        powers, average = orbits(training.numbers, settings.degree)
        frames = Pairs(training.positions[:SAMPLE])
        values = Polynomials(-powers / settings.decay_bohr, average, 0.0, frames).values
        centres = values.mean(0)
        spreads = np.where(values.std(0) > 1e-14, values.std(0), 1.0)
        mixing = np.empty(0)
        if settings.layer_sizes:
            inputs = min(MAX_INPUTS, INPUTS_PER_PAIR * frames.distances.shape[1])
            mixing = _mixing((values - centres) / spreads, inputs)
        return cls(
            training.numbers,
            settings.degree,
            settings.decay_bohr,
            settings.layer_sizes,
            tuple(centres.tolist()),
            tuple(spreads.tolist()),
            tuple(mixing.ravel().tolist()),
        )

    @override
    def settings(self) -> ModelSettings:
        if not self.layers:
            return LinearPipSettings(degree=self.degree, decay_bohr=self.decay_bohr)
        layers = "x".join(map(str, self.layers))
        return PipNetworkSettings(degree=self.degree, decay_bohr=self.decay_bohr, layers=layers)

    @cached_property
    def _encoder(self) -> tuple[Floats, Floats | csr_array, Floats]:
        """The rates, matrix and offset of its `Polynomials`."""
        powers, average = orbits(self.numbers, self.degree)
        spreads = np.array(self.spreads)
        matrix = csr_array(average / spreads)
        offset = self.centres / spreads
        if self.mixing:
            mixing = np.reshape(self.mixing, (len(spreads), -1))
            matrix = matrix @ mixing
            offset = offset @ mixing
        return -powers / self.decay_bohr, matrix, offset

    @override
    def encode(self, frames: Pairs) -> Polynomials:
        return Polynomials(*self._encoder, frames)

    @override
    def predictor(self, model: Model, forces: bool) -> PipPredictor:
        return PipPredictor(model, forces)

    @override
    def shapes(self) -> dict[str, tuple[int, ...]]:
        inputs = len(self.mixing) // len(self.centres) if self.mixing else len(self.centres)
        shapes: dict[str, tuple[int, ...]] = {}
        for index, shape in enumerate(pairwise([inputs, *self.layers, 1])):
            shapes[f"layer{index}_weight"] = shape
            shapes[f"layer{index}_bias"] = shape[1:]
        return shapes

    @override
    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Glorot-uniform, with biases spread so that the units start apart; zeros if linear."""
        if not self.layers:
            return {name: np.zeros(shape) for name, shape in self.shapes().items()}
        return {
            name: rng.uniform(-1, 1, shape) * sqrt(6 / sum(shape))
            for name, shape in self.shapes().items()
        }

    @override
    def c_template(self, weights: dict[str, Floats]) -> CTemplate:
        """Each monomial is an earlier one times one variable. The mixing joins the first layer."""
        powers, average = orbits(self.numbers, self.degree)
        factors = powers.argmax(1)
        constant = np.zeros_like(powers[0])
        places = {row.tobytes(): place for place, row in enumerate([constant, *powers])}
        parents = [places[row.tobytes()] for row in powers - np.eye(powers.shape[1])[factors]]
        layers = [
            [weights[f"layer{index}_weight"], weights[f"layer{index}_bias"]]
            for index in range(len(self.layers) + 1)
        ]
        if self.mixing:
            layers[0][0] = np.reshape(self.mixing, (len(self.centres), -1)) @ layers[0][0]
        layers[0][0] = layers[0][0] / np.array(self.spreads)[:, None]
        values = {
            "decay": float(self.decay_bohr),
            "parents": parents,
            "factors": factors,
            "orbits": average.indices,
            "shares": average.data,
            "centres": np.array(self.centres, float),
            "layers": layers,
            "on_stack": 2 * (len(parents) + len(self.centres)) <= MAX_STACK_NUMBERS,
        }
        return CTemplate(Path(__file__).with_name("pip.c.jinja").read_text(), {"net": values})


def _mixing(standardised: Floats, count: int) -> Floats:
    """The leading principal components, each over the square root of its deviation.

    Polynomials are so alike that a network learns their differences slowly. Whitening them fully
    would make it rough along directions in which the data hardly vary, so this goes half way.
    """
    _, singular, axes = np.linalg.svd(standardised, full_matrices=False)
    variances = singular[:count] ** 2 / len(standardised) + MIN_VARIANCE
    return axes[:count].T / variances**0.25 / np.sqrt(np.sqrt(variances).mean())
