"""A surface's loss as a least-squares problem, for any kind of model."""

from __future__ import annotations

from collections.abc import Iterator
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from pesweep.data.pairs import Pairs

if TYPE_CHECKING:
    from pesweep.data.dataset import Dataset, Floats
    from pesweep.models.model import Model

BLOCK_NUMBERS = 2**20  # in one block of the Jacobian: 8 MB, so that it stays in the cache


class Residuals:
    """Energy errors, then force errors along each internal motion in turn.

    A model's forces neither move nor turn the molecule, so 3N - 6 rows say all that 3N would.
    """

    def __init__(
        self, model: Model, data: Dataset, rho: float, emphasis: Floats | float = 1.0
    ) -> None:
        self.model, self.data, self.uses_forces = model, data, isfinite(rho)
        pairs, share = Pairs(data.positions), np.sqrt(emphasis * np.ones(len(data)) / len(data))
        self.distances = pairs.distances
        self.energy_scale = share * np.sqrt(rho if self.uses_forces else 1)
        if self.uses_forces:
            motions, stretches = pairs.internal_motions()
            force_scale = (share / np.sqrt(len(data.numbers)))[:, None, None]
            self.motions, self.stretches = motions * force_scale, stretches * force_scale

    def residuals(self, parameters: Floats) -> Floats:
        predictor = self.model.with_parameters(parameters).predictor(self.uses_forces)
        energies, forces = predictor(self.data.positions)
        energy_errors = self.energy_scale * (energies - self.data.energies)
        if forces is None or self.data.forces is None:
            return energy_errors
        slope_errors = (self.data.forces - forces).reshape(len(forces), -1)
        return np.concatenate([energy_errors, *np.einsum("fmx,fx->mf", self.motions, slope_errors)])

    def jacobian(self, parameters: Floats) -> Iterator[Floats]:
        predictor = self.model.with_parameters(parameters).predictor(self.uses_forces)
        size = max(256, BLOCK_NUMBERS // len(parameters))
        parts = [slice(start, start + size) for start in range(0, len(self.data), size)]
        for part in parts:
            rows = predictor.jacobian(self.distances[part], None)
            rows *= self.energy_scale[part, None]
            yield rows
        for stretches in self.stretches.transpose(1, 0, 2) if self.uses_forces else ():
            yield from (predictor.jacobian(self.distances[part], stretches[part]) for part in parts)
