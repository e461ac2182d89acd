"""Polynomials in each pair's exp(-d / length) that no exchange of like atoms changes."""

from functools import cache
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.models.encodings import Distances


@cache
def orbits(numbers: tuple[int, ...], degree: int) -> tuple[Floats, csr_array]:
    """The monomials up to `degree`, and which of them an exchange of like atoms connects.

    Returns:
        Each monomial's power of each pair's variable, (monomials, pairs); and the matrix that
        averages those that are connected, (monomials, polynomials).
    """
    pairs = list(combinations(range(len(numbers)), 2))
    monomials = [
        factors
        for order in range(1, degree + 1)
        for factors in combinations_with_replacement(range(len(pairs)), order)
    ]
    place = {factors: index for index, factors in enumerate(monomials)}
    links = [(0, 0)]
    for a, b in pairs:
        if numbers[a] != numbers[b]:
            continue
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
    """An `Encoding`: the monomials exp(rates · distances), times a matrix, less an offset.

    Args:
        rates: (monomials, pairs), in 1/bohr.
        matrix: (monomials, inputs).
        offset: (inputs,).
        frames: Those to encode, in bohr.
    """

    def __init__(
        self, rates: Floats, matrix: Floats | csr_array, offset: Floats | float, frames: Pairs
    ) -> None:
        self._rates = rates
        self._matrix = matrix
        self._distances = Distances(frames)
        self._monomials = np.exp(frames.distances @ rates.T)
        self.values: Floats = self._monomials @ matrix - offset

    def along(self, displacements: Floats) -> Floats:
        """How displacements (frames, motions, atoms × 3) change them: (motions, frames, inputs)."""
        changes = [
            (self._monomials * (d_distances @ self._rates.T)) @ self._matrix
            for d_distances in self._distances.along(displacements)
        ]
        return np.array(changes)

    def forces(self, d_energy_d_values: Floats) -> Floats:
        """Forces (frames, atoms, 3), from the energy's derivatives (frames, inputs)."""
        d_energy_d_monomials = d_energy_d_values @ self._matrix.T
        return self._distances.forces((d_energy_d_monomials * self._monomials) @ self._rates)
