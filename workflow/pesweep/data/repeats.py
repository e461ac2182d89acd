"""Frames that are one geometry, up to symmetry."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pesweep.data.dataset import Dataset, Floats, Ints
from pesweep.data.pairs import Pairs, in_parts
from pesweep.data.symmetry import shape_descriptors
from pesweep.units import ANGSTROM_PER_BOHR

SAME_BOHR = 1e-4 / ANGSTROM_PER_BOHR  # in every distance
MAX_CHAIN_BOHR = 10 * SAME_BOHR  # how far near neighbours may lead, and still be one geometry
NEIGHBOURS = 8


def shapes(numbers: tuple[int, ...], positions: Floats) -> Floats:
    """Each frame's `shape_descriptors` in bohr, from positions (frames, atoms, 3) in bohr."""
    parts = (Pairs(positions[part]).distances for part in in_parts(len(positions)))
    return np.concatenate([shape_descriptors(numbers, distances) for distances in parts])


def close_pairs(points: Floats, radius: float) -> tuple[Ints, Floats]:
    """Pairs (earlier, later) within `radius` in every coordinate, and how far apart each is.

    They connect each cluster, but are not all its pairs, whose number would grow as its square.
    """
    # A tree cannot split equal points, so each is tied to the first of its kind beforehand.
    cells = np.round(points * (100 / radius)).astype(np.int64)
    rows = cells.view(np.dtype((np.void, cells.strides[0]))).ravel()
    _, firsts, kinds = np.unique(rows, return_index=True, return_inverse=True)
    _, near = KDTree(points[firsts]).query(
        points[firsts], 1 + NEIGHBOURS, p=np.inf, distance_upper_bound=radius
    )
    found = near < len(firsts)
    first = np.concatenate([firsts[kinds], firsts[found.nonzero()[0]]])
    second = np.concatenate([np.arange(len(points)), firsts[near[found]]])
    pairs = np.unique(np.sort(np.column_stack([first, second])[first != second]), axis=0)
    return pairs, abs(points[pairs[:, 0]] - points[pairs[:, 1]]).max(1)


def clusters(frames: int, pairs: Ints) -> Ints:
    """A number for each frame, shared by all that the pairs connect, in order of appearance."""
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(frames, frames))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def without_chains(points: Floats, pairs: Ints, radius: float = SAME_BOHR) -> Ints:
    """Of the `pairs` within `radius`, those whose points are one geometry.

    In a dense scan each point is near the next, and the pairs join the whole scan. Where they lead
    that far, only points ten times as close count as a pair.
    """
    labels = clusters(len(points), pairs)
    joined = np.unique(pairs)
    firsts = np.unique(labels, return_index=True)[1]
    reach = abs(points[joined] - points[firsts[labels[joined]]]).max(1, initial=0)
    chained = np.isin(labels, labels[joined[reach > MAX_CHAIN_BOHR]])
    if not chained.any():
        return pairs
    members = np.flatnonzero(chained)
    closer, _ = close_pairs(points[members], radius / 10)
    closer = without_chains(points[members], closer, radius / 10)
    return np.vstack([pairs[~chained[pairs[:, 0]]], members[closer]])


def with_repeats_grouped(data: Dataset) -> Dataset:
    """The data with its repeats in one group, joined to any groups that it has."""
    points = shapes(data.numbers, data.positions)
    pairs = without_chains(points, close_pairs(points, SAME_BOHR)[0])
    if data.groups is not None:
        _, firsts, kinds = np.unique(data.groups, return_index=True, return_inverse=True)
        pairs = np.vstack([pairs, np.column_stack([firsts[kinds], np.arange(len(data))])])
    return replace(data, groups=clusters(len(data), pairs))


def found_among(data: Dataset, positions: Floats) -> NDArray[np.bool_]:
    """Which frames of `data` repeat one of `positions` (frames, atoms, 3), in bohr."""
    tree = KDTree(shapes(data.numbers, positions))
    ours = shapes(data.numbers, data.positions)
    return np.isfinite(tree.query(ours, p=np.inf, distance_upper_bound=SAME_BOHR)[0])
