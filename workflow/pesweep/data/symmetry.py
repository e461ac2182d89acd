"""Descriptions of a geometry that no motion, mirror or exchange of like atoms changes."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pesweep.data.dataset import Floats
from pesweep.data.pairs import pair_atoms


@cache
def pair_kinds(numbers: tuple[int, ...]) -> tuple[int, ...]:
    """A number for each pair, which pairs of the same two elements share."""
    elements = np.sort(np.array(numbers)[pair_atoms(len(numbers))], axis=0)
    return tuple(np.unique(elements, axis=1, return_inverse=True)[1].ravel().tolist())


@cache
def _alike(kinds: tuple[int, ...]) -> list[NDArray[np.intp]]:
    return [np.flatnonzero(np.equal(kinds, kind)) for kind in set(kinds) if kinds.count(kind) > 1]


def sort_within(kinds: tuple[int, ...], values: Floats) -> Floats:
    """Each row, sorted among the columns of each kind. Columns keep their kinds."""
    result = values.copy()
    for columns in _alike(kinds):
        result[:, columns] = np.sort(values.take(columns, 1))
    return result


def ranked_distances(numbers: tuple[int, ...], distances: Floats) -> Floats:
    """The shortest H-H distance in the first H-H column, the next in the second, and so on."""
    return sort_within(pair_kinds(numbers), distances)


def shape_descriptors(numbers: tuple[int, ...], distances: Floats) -> Floats:
    """Numbers that move no more than the distances do, and tell different shapes apart.

    Two shapes can have the same distances between different atoms, so each atom's mean distance,
    weighted by its partners' elements, stands beside them.
    """
    first, second = pair_atoms(len(numbers))
    atoms = np.eye(len(numbers))
    charges = np.sqrt(numbers)
    weights = atoms[first] * charges[second, None] + atoms[second] * charges[first, None]
    means = sort_within(numbers, distances @ (weights / weights.sum(0)))
    return np.hstack([ranked_distances(numbers, distances), means])


def matching_order(numbers: NDArray[np.integer], wanted: tuple[int, ...]) -> NDArray[np.intp]:
    """Which atom of each row goes in each place of `wanted`. Like atoms keep their order."""
    by_element = np.argsort(numbers, kind="stable")
    rank_of_place = np.argsort(np.argsort(wanted, kind="stable"))
    return by_element[..., rank_of_place]
