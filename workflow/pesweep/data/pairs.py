"""Pair distances of frames, and the chain rule between them and Cartesian coordinates."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Floats
from pesweep.errors import PesweepError

Prediction = tuple[Floats, Floats | None]  # energies, and perhaps forces or slopes
FRAMES_AT_ONCE = 1024


def in_parts(count: int, size: int = FRAMES_AT_ONCE) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


@cache
def pair_atoms(atoms: int) -> NDArray[np.intp]:
    """The first and the second atom of the pairs (0, 1), (0, 2), ... (1, 2), ..."""
    return np.array(np.triu_indices(atoms, 1))


@cache
def _incidence(atoms: int) -> Floats:
    first, second = np.eye(atoms)[pair_atoms(atoms)]
    return first - second


class Pairs:
    def __init__(self, positions: Floats) -> None:
        self._incidence = _incidence(positions.shape[1])
        self._bonds = self._incidence @ positions
        self.distances: Floats = np.sqrt(np.einsum("fpx,fpx->fp", self._bonds, self._bonds))

    def forces(self, slopes: Floats) -> Floats:
        """Forces, from the energy's slope along each distance."""
        return -self._incidence.T @ ((slopes / self.distances)[..., None] * self._bonds)

    def wilson(self) -> Floats:
        """Each distance's derivative by each coordinate: (frames, pairs, atoms × 3)."""
        directions = self._bonds / self.distances[..., None]
        by_atom = np.einsum("pa,fpx->fpax", self._incidence, directions)
        return by_atom.reshape(*self.distances.shape, -1)

    def internal_motions(self) -> tuple[Floats, Floats]:
        """Orthonormal displacements that span all changes of shape, and the pairs' stretches.

        Their shapes are (frames, motions, atoms × 3) and (frames, motions, pairs).
        """
        wilson = self.wilson()
        motions = np.linalg.svd(wilson, full_matrices=False).Vh[:, : max(1, wilson.shape[2] - 6)]
        return motions, motions @ wilson.mT


def from_distances(
    surface: Callable[[Floats], Prediction], atoms: int, positions: Floats, forces: bool
) -> Prediction:
    """Energies and perhaps forces, of a `surface` that gives energies and slopes of distances."""
    # The kernels check no bounds, and index by distance.
    if positions.shape[1:] != (atoms, 3) or not np.isfinite(positions).all():
        raise PesweepError(f"positions should be finite, with the shape (frames, {atoms}, 3)")
    energies, pulls = np.empty(len(positions)), np.empty(positions.shape) if forces else None
    for part in in_parts(len(positions)):
        pairs = Pairs(positions[part])
        if not pairs.distances.all():
            frame = part.start + pairs.distances.min(1).argmin()
            raise PesweepError(f"frame {frame} has two atoms in one place")
        energies[part], slopes = surface(pairs.distances)
        if pulls is not None and slopes is not None:
            pulls[part] = pairs.forces(slopes)
    return energies, pulls
