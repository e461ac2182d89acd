"""Pair distances of frames, and the chain rule between them and Cartesian coordinates."""

import numpy as np

from pesweep.data.dataset import Floats


class Pairs:
    """Pairs are in the order (0, 1), (0, 2), ... (1, 2), ..."""

    def __init__(self, positions: Floats) -> None:
        atoms = np.eye(positions.shape[1])
        first, second = np.triu_indices(len(atoms), 1)
        self._incidence = atoms[first] - atoms[second]
        self._bonds = positions[:, first] - positions[:, second]
        self.distances: Floats = np.sqrt(np.einsum("fpx,fpx->fp", self._bonds, self._bonds))

    def forces(self, slopes: Floats) -> Floats:
        """Forces, from the energy's slope along each distance."""
        return -self._incidence.T @ ((slopes / self.distances)[..., None] * self._bonds)

    def internal_motions(self) -> tuple[Floats, Floats]:
        """Orthonormal displacements that span all changes of shape, and the pairs' stretches.

        Their shapes are (frames, motions, atoms × 3) and (frames, motions, pairs).
        """
        (frames, pairs), atoms = self.distances.shape, self._incidence.shape[1]
        directions = self._bonds / self.distances[..., None]
        wilson = np.einsum("pa,fpx->fpax", self._incidence, directions).reshape(frames, pairs, -1)
        motions = np.linalg.svd(wilson, full_matrices=False).Vh[:, : max(1, 3 * atoms - 6)]
        return motions, motions @ wilson.mT
