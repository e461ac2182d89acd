"""Pair distances of frames, and the chain rule between them and Cartesian coordinates."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Floats
from pesweep.errors import PesweepError

Prediction = tuple[Floats, Floats | None]  # energies, and their derivatives if asked for
Outputs = dict[str, Floats]  # named as a dataset's targets are, each with a leading axis of frames
FRAMES_AT_ONCE = 1024


def in_parts(count: int, size: int = FRAMES_AT_ONCE) -> list[slice]:
    """Slices of at most `size` that cover `count` items, so that memory stays bounded."""
    return [slice(start, start + size) for start in range(0, count, size)]


@cache
def pair_atoms(atoms: int) -> NDArray[np.intp]:
    """The first and the second atom of the pairs (0, 1), (0, 2), ... (1, 2), ...: (2, pairs)."""
    return np.array(np.triu_indices(atoms, 1))


@cache
def _incidence(atoms: int) -> Floats:
    first, second = np.eye(atoms)[pair_atoms(atoms)]
    return first - second


def count_internal_motions(atoms: int) -> int:
    """The ways in which a molecule's shape can change: 3N - 6, or 1 for a diatomic."""
    return max(1, 3 * atoms - 6)


class Pairs:
    """Frames, with their pair distances worked out once.

    Attributes:
        positions: (frames, atoms, 3).
        distances: (frames, pairs) in the order of `pair_atoms`, in the unit of the positions.
    """

    def __init__(self, positions: Floats) -> None:
        self.positions = positions
        self._incidence = _incidence(positions.shape[1])
        self._bonds = self._incidence @ positions
        self.distances: Floats = np.sqrt(np.einsum("fpx,fpx->fp", self._bonds, self._bonds))

    def forces(self, d_energy_d_distance: Floats) -> Floats:
        """Forces (frames, atoms, 3), from the energy's derivatives (frames, pairs)."""
        along_bonds = (d_energy_d_distance / self.distances)[..., None] * self._bonds
        return -self._incidence.T @ along_bonds

    def wilson(self) -> Floats:
        """Wilson's B matrix, each distance's derivative: (frames, pairs, atoms × 3)."""
        directions = self._bonds / self.distances[..., None]
        by_atom = np.einsum("pa,fpx->fpax", self._incidence, directions)
        return by_atom.reshape(*self.distances.shape, -1)

    def internal_motions(self) -> Floats:
        """Orthonormal displacements spanning all changes of shape: (frames, motions, atoms × 3)."""
        count = count_internal_motions(self.positions.shape[1])
        return np.linalg.svd(self.wilson(), full_matrices=False).Vh[:, :count]


def evaluate_in_parts(
    evaluate: Callable[[Pairs], Outputs], atoms: int, positions: Floats
) -> Outputs:
    """Check `positions` (frames, atoms, 3), and `evaluate` them a bounded number at a time."""
    # The kernels check no bounds, and index by distance.
    if positions.shape[1:] != (atoms, 3) or not np.isfinite(positions).all():
        raise PesweepError(f"positions should be finite, with the shape (frames, {atoms}, 3)")
    parts = []
    for part in in_parts(max(1, len(positions))):
        frames = Pairs(positions[part])
        if not frames.distances.all():
            frame = part.start + frames.distances.min(1).argmin()
            raise PesweepError(f"frame {frame} has two atoms in one place")
        parts.append(evaluate(frames))
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
