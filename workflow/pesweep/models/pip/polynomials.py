"""Polynomials in each pair's exp(-d / length) that no exchange of like atoms changes."""

from functools import cache
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from pesweep.data.dataset import Floats


@cache
def orbits(numbers: tuple[int, ...], degree: int) -> tuple[Floats, csr_array]:
    """Each monomial's powers, and the matrix that averages those that exchanges connect."""
    pairs = list(combinations(range(len(numbers)), 2))
    monomials = [
        factors
        for order in range(1, degree + 1)
        for factors in combinations_with_replacement(range(len(pairs)), order)
    ]
    place = {factors: index for index, factors in enumerate(monomials)}
    links = [(0, 0)]
    for a, b in (pair for pair in pairs if numbers[pair[0]] == numbers[pair[1]]):
        swap = {a: b, b: a}
        image = [pairs.index(tuple(sorted(swap.get(i, i) for i in pair))) for pair in pairs]  # type: ignore[arg-type]
        links += [
            (i, place[tuple(sorted(image[f] for f in factors))]) for factors, i in place.items()
        ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(place),) * 2)
    _, orbit = connected_components(graph, directed=False)
    powers = np.array([np.bincount(factors, minlength=len(pairs)) for factors in monomials], float)
    return powers, csr_array((1 / np.bincount(orbit)[orbit], (np.arange(len(orbit)), orbit)))


class Polynomials:
    """An `Encoding`: monomials exp(rates · distances), times a matrix, less an offset."""

    def __init__(
        self, rates: Floats, matrix: Floats | csr_array, offset: Floats | float, distances: Floats
    ) -> None:
        self._rates, self._matrix = rates, matrix
        self._monomials = np.exp(distances @ rates.T)
        self.values: Floats = self._monomials @ matrix - offset

    def along(self, stretches: Floats) -> Floats:
        return (self._monomials * (stretches @ self._rates.T)) @ self._matrix

    def backward(self, d_values: Floats) -> Floats:
        return ((d_values @ self._matrix.T) * self._monomials) @ self._rates
