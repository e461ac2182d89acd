"""Frames of like shape, and what their forces say of the change in energy between them.

Shapes are compared by their inverse distances, so frames need no aligning, and a torsion or a
distant atom moves them little.
"""

import numpy as np
from scipy.spatial.distance import cdist

from pesweep.data.dataset import Dataset, Floats, Ints
from pesweep.data.pairs import Pairs, in_parts

MAX_CANDIDATES = 20_000  # frames that are searched for neighbours
MIN_DISTANCE_BOHR = 1e-3  # so that atoms in one place have an inverse distance too


def pair_distances(positions: Floats) -> Floats:
    """(frames, pairs) in bohr, from positions (frames, atoms, 3)."""
    return np.concatenate([Pairs(positions[part]).distances for part in in_parts(len(positions))])


def inverse_distances(positions: Floats) -> Floats:
    """(frames, pairs) in 1/bohr, from positions (frames, atoms, 3)."""
    return 1 / pair_distances(positions).clip(MIN_DISTANCE_BOHR)


def sample(frames: Ints, size: int = MAX_CANDIDATES) -> Ints:
    """At most `size` of the frames, drawn in the same way each time."""
    return np.random.default_rng(0).permutation(frames)[:size]


def nearest(points: Floats, among: Floats, count: int) -> tuple[Ints, Floats]:
    """For each point, which `count` of `among` are nearest and how near: two (points, count)."""
    count = min(count, len(among))
    indices, distances = [], []
    for part in in_parts(len(points), 256):
        between = cdist(points[part], among)
        closest = np.argpartition(between, count - 1, axis=1)[:, :count]
        in_order = np.take_along_axis(between, closest, 1).argsort(1)
        indices.append(np.take_along_axis(closest, in_order, 1))
        distances.append(np.take_along_axis(between, indices[-1], 1))
    return np.concatenate(indices), np.concatenate(distances)


def energy_slopes(data: Dataset) -> Floats:
    """The energy's derivative by each inverse distance, from the forces: (frames, pairs)."""
    assert data.forces is not None
    pairs = Pairs(data.positions)
    with np.errstate(divide="ignore", invalid="ignore"):
        wilson = np.nan_to_num(-pairs.wilson() / pairs.distances[..., None] ** 2)
    forces = data.forces.reshape(len(data), 1, -1)
    return -(forces @ np.linalg.pinv(wilson, rtol=1e-6))[:, 0]
