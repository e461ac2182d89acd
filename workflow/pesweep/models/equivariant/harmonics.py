"""Real spherical harmonics, and the Clebsch-Gordan coefficients that couple two of them to a third.

A feature of degree l has 2l + 1 components. Features of all degrees up to L lie end to end, so
there are (L + 1)² components, and those of degree l start at l².
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from math import isqrt, sqrt
from typing import Any, NamedTuple

import numpy as np

from pesweep.data.dataset import Floats

# Polynomials in a unit vector: a factor, and the coefficient of each monomial. On the sphere, the
# squares of one degree's components add up to 1.
POLYNOMIALS: list[tuple[float, dict[str, float]]] = [
    (1, {"": 1}),
    (1, {"x": 1}),
    (1, {"y": 1}),
    (1, {"z": 1}),
    (sqrt(3), {"xy": 1}),
    (sqrt(3), {"yz": 1}),
    (sqrt(3), {"xz": 1}),
    (sqrt(3) / 2, {"xx": 1, "yy": -1}),
    (1 / 2, {"zz": 2, "xx": -1, "yy": -1}),
    (sqrt(5 / 8), {"xxy": 3, "yyy": -1}),
    (sqrt(5 / 8), {"xxx": 1, "xyy": -3}),
    (sqrt(15), {"xyz": 1}),
    (sqrt(15) / 2, {"xxz": 1, "yyz": -1}),
    (sqrt(3 / 8), {"yzz": 4, "xxy": -1, "yyy": -1}),
    (sqrt(3 / 8), {"xzz": 4, "xxx": -1, "xyy": -1}),
    (1 / 2, {"zzz": 2, "xxz": -3, "yyz": -3}),
]


def count_components(max_degree: int) -> int:
    """How many components the degrees from 0 to `max_degree` have together."""
    return (max_degree + 1) ** 2


def components_of(degree: int) -> range:
    """Where the components of one degree lie."""
    return range(degree**2, (degree + 1) ** 2)


def harmonics(direction: Sequence[Any], count: int, factor: Any) -> list[Any]:
    """`factor` times each of the first `count` harmonics of a unit vector's x, y and z."""
    results = []
    for scale, monomials in POLYNOMIALS[:count]:
        terms = []
        for axes, coefficient in monomials.items():
            term = factor * (scale * coefficient)
            for axis in axes:
                term = term * direction["xyz".index(axis)]
            terms.append(term)
        results.append(sum(terms[1:], terms[0]))
    return results


class Path(NamedTuple):
    """One way to multiply two features so that the product turns as a feature does."""

    first: int  # the degrees of the two factors
    second: int
    result: int  # and of their product

    def terms(self) -> list[tuple[int, int, int, float]]:
        """Each i, j, k and c, where component k of the product gains c · first[i] · second[j]."""
        return _terms(self)


@cache
def paths(first: int, second: int, result: int) -> tuple[Path, ...]:
    """The paths among features with these numbers of components.

    The degrees of each add up to an even number, so that a mirror image has the same energy.
    """
    degrees = product(*(range(isqrt(count)) for count in (first, second, result)))
    return tuple(
        Path(a, b, c) for a, b, c in degrees if abs(a - b) <= c <= a + b and (a + b + c) % 2 == 0
    )


@cache
def _triple_integrals() -> Floats:
    """Each product of three harmonics, integrated over the sphere by a rule that is exact."""
    z, weights = np.polynomial.legendre.leggauss(6)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    radii = np.sqrt(1 - z**2)
    direction = radii * np.cos(angles), radii * np.sin(angles), z
    values = np.array(harmonics(direction, len(POLYNOMIALS), np.ones((12, 6))))
    return np.einsum("iab,jab,kab,b->ijk", values, values, values, weights)


@cache
def _terms(path: Path) -> list[tuple[int, int, int, float]]:
    """The largest coefficient is 1. Rounding makes those that should be equal exactly so."""
    integrals = _triple_integrals()
    found = {index: integrals[index] for index in product(*map(components_of, path))}
    largest = max(map(abs, found.values()))
    return [
        (i, j, k, round(float(value / largest), 13))
        for (i, j, k), value in found.items()
        if abs(value) > 1e-9 * largest
    ]
