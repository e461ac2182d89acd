"""Random geometries to search from, near the training frames and far from them.

Each kind takes the training range, a count and a generator, and gives (count, atoms, 3) in bohr.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from pesweep.checks.floors import contact_distances
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs, pair_atoms
from pesweep.potentials.domain import Domain

MIN_CLOSENESS = 0.5  # the search stops at this share of a pair's contact distance
MIN_REACH_BOHR = 20.0  # fragments go at least this far apart, however compact the data
UNTANGLING_STEPS = 3

Starts = Callable[[Domain, int, np.random.Generator], Floats]


def shaken(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Training frames with Gaussian noise of 0.02 to 1.5 bohr."""
    return _examples(domain, count, rng, max_noise_bohr=1.5)


def scaled(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Shaken frames, shrunk or swollen as a whole."""
    return _examples(domain, count, rng) * _log_uniform(0.25, 2.0, count, rng)


def squeezed(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Shaken frames with one pair of atoms closer than in any training frame."""
    frames = _examples(domain, count, rng)
    shortest = domain.pair_range()[0]
    pairs = rng.integers(len(shortest), size=count)
    # Either atom of the pair may be the one that moves.
    fixed, moved = rng.permuted(pair_atoms(len(domain.numbers))[:, pairs], axis=0)
    rows = np.arange(count)
    lengths = rng.uniform(MIN_CLOSENESS * contact_distances(domain)[pairs], shortest[pairs])
    directions = _unit(frames[rows, moved] - frames[rows, fixed])
    frames[rows, moved] = frames[rows, fixed] + lengths[:, None] * directions
    return frames


def permuted(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Shaken frames whose atoms have changed places, regardless of their elements."""
    frames = _examples(domain, count, rng)
    orders = rng.random(frames.shape[:2]).argsort(1)
    frames = np.take_along_axis(frames, orders[..., None], 1)
    return untangled(frames, domain.pair_range()[0])


def clusters(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Gaussian clouds of atoms, from dense to dilute, which owe nothing to the training frames."""
    atoms = len(domain.numbers)
    size = domain.pair_range()[0].mean() * atoms ** (1 / 3)
    frames = rng.normal(size=(count, atoms, 3)) * size * _log_uniform(0.2, 1.5, count, rng)
    return untangled(frames, domain.pair_range()[0])  # hardly any large cloud is free of overlaps


def atom_moved(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Shaken or permuted frames with one atom moved, to another site or far away."""
    frames = _shaken_or_permuted(domain, count, rng)
    moved = rng.integers(len(domain.numbers), size=count)
    frames[np.arange(count), moved] += _shifts(domain, count, rng)[:, 0]
    return frames


def pulled_apart(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """Shaken or permuted frames, cut by a random plane, with one side turned and drawn away."""
    frames = _shaken_or_permuted(domain, count, rng)
    shifts = _shifts(domain, count, rng)
    ranks = (frames * shifts).sum(2).argsort(1).argsort(1)
    side = (ranks >= rng.integers(1, len(domain.numbers), (count, 1)))[..., None]
    centres = frames.mean(1, where=side, keepdims=True)
    turns = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
    return np.where(side, (frames - centres) @ turns + centres + shifts, frames)


KINDS: tuple[Starts, ...] = shaken, scaled, squeezed, permuted, clusters, atom_moved, pulled_apart


def untangled(frames: Floats, shortest_bohr: Floats) -> Floats:
    """`frames` with the atoms of each pair pushed apart, to about `shortest_bohr`, (pairs,)."""
    for _ in range(UNTANGLING_STEPS):
        pairs = Pairs(frames)
        overlaps = np.maximum(shortest_bohr - pairs.distances, 0)
        frames = frames + pairs.forces(-overlaps / 2)
    return frames


def _examples(
    domain: Domain, count: int, rng: np.random.Generator, max_noise_bohr: float = 0.8
) -> Floats:
    frames = rng.choice(domain.examples_bohr, count)
    return frames + rng.normal(size=frames.shape) * _log_uniform(0.02, max_noise_bohr, count, rng)


def _shaken_or_permuted(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    third = count // 3
    return np.concatenate([_examples(domain, count - third, rng), permuted(domain, third, rng)])


def _log_uniform(low: float, high: float, count: int, rng: np.random.Generator) -> Floats:
    """A factor for each frame, (count, 1, 1)."""
    return np.exp(rng.uniform(np.log(low), np.log(high), (count, 1, 1)))


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _shifts(domain: Domain, count: int, rng: np.random.Generator) -> Floats:
    """A displacement for each frame, (count, 1, 3), of up to twice the longest distance."""
    reach = max(2 * domain.distances_bohr.max(), MIN_REACH_BOHR)
    return _unit(rng.normal(size=(count, 1, 3))) * _log_uniform(1.0, reach, count, rng)
