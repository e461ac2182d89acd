"""What every kind of model offers: distances -> inputs -> energy, and the derivatives of each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from pesweep.data.pairs import from_distances

if TYPE_CHECKING:
    from pesweep.data.dataset import Floats
    from pesweep.data.pairs import Prediction
    from pesweep.models.model import Model


class Encoding(Protocol):
    """A model's inputs at some frames. They have no parameters, so a fit makes them once."""

    values: Floats

    def along(self, stretches: Floats) -> Floats:
        """Each input's slope along this change of the distances."""

    def backward(self, d_values: Floats) -> Floats:
        """From derivatives by the inputs, to derivatives by the distances."""


@dataclass
class Distances:
    """The encoding of a model that takes the distances as they are."""

    values: Floats

    def along(self, stretches: Floats) -> Floats:
        return stretches

    def backward(self, d_values: Floats) -> Floats:
        return d_values


class Predictor:
    """Parameters are differentiated for `seeds` · energy + the energy's slope along `tangents`."""

    def __init__(self, model: Model, forces: bool) -> None:
        self.model, self.forces, self.net = model, forces, model.architecture

    def evaluate(self, inputs: Floats) -> Prediction:
        """Energies in eV, and with `forces` their derivatives by the inputs."""
        raise NotImplementedError

    def jacobian(self, inputs: Floats, seeds: Floats, tangents: Floats | None) -> Floats:
        """A row for each frame, and a column for each parameter."""
        raise NotImplementedError

    def gradient(self, inputs: Floats, seeds: Floats, tangents: Floats | None) -> Floats:
        """The sum of those rows."""
        raise NotImplementedError

    def at_distances(self, distances: Floats) -> Prediction:
        encoded = self.net.encode(distances)
        energies, slopes = self.evaluate(encoded.values)
        return energies, None if slopes is None else encoded.backward(slopes)

    def __call__(self, positions: Floats) -> Prediction:
        """Energies in eV of positions in bohr, and with `forces` those in eV/bohr."""
        return from_distances(self.at_distances, len(self.net.numbers), positions, self.forces)
