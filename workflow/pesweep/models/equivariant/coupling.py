"""The tensor product of two features and its derivatives, unrolled for the kernel.

Each argument is a tile: a feature's components, or one weight for each path.
"""

from collections import defaultdict
from math import isqrt
from typing import Any

from pesweep.kernels.emit import multiply_add
from pesweep.kernels.unrolled import unrolled
from pesweep.models.equivariant.harmonics import components_of, harmonics, paths

Numbers = list[Any]
Terms = list[tuple[int, int, int, float]]


def _contract(terms: Terms, a: Numbers, b: Numbers) -> dict[int, Any]:
    """Σ c · a[i] · b[j] for each k. Terms whose c is of one size share a multiplication by it."""
    groups: dict[int, dict[float, Any]] = defaultdict(dict)
    for i, j, k, c in terms:
        factor = a[i] if c > 0 else -a[i]
        if abs(c) in groups[k]:
            groups[k][abs(c)] = multiply_add(groups[k][abs(c)], factor, b[j])
        else:
            groups[k][abs(c)] = factor * b[j]
    sums = {}
    for k, by_size in groups.items():
        first, *rest = (size * total for size, total in sorted(by_size.items(), reverse=True))
        sums[k] = sum(rest, first)
    return sums


@unrolled
def couple(total: Numbers, weights: Numbers, a: Numbers, b: Numbers) -> Numbers:
    """total + Σ_paths weight · (a ⊗ b)."""
    total = list(total)
    for weight, path in zip(weights, paths(len(a), len(b), len(total)), strict=True):
        if path.second == 0:  # it is cheaper to weigh the scalar than the product
            scalar = weight * b[0]
            for k in components_of(path.result):
                total[k] = multiply_add(total[k], a[k], scalar)
        else:
            for k, value in _contract(path.terms(), a, b).items():
                total[k] = multiply_add(total[k], weight, value)
    return total


@unrolled
def pull_back_second(
    d_b: Numbers, d_total: Numbers, weights: Numbers, a: Numbers, b: Numbers
) -> tuple[Numbers, Numbers]:
    """From the cotangent of `couple`'s result: `d_b` plus that of b, and that of the weights."""
    d_b = list(d_b)
    d_weights = []
    for weight, path in zip(weights, paths(len(a), len(b), len(d_total)), strict=True):
        unweighted = _contract([(i, k, j, c) for i, j, k, c in path.terms()], a, d_total)
        d_weight = None
        for j, value in unweighted.items():
            d_b[j] = multiply_add(d_b[j], weight, value)
            d_weight = b[j] * value if d_weight is None else multiply_add(d_weight, b[j], value)
        d_weights.append(d_weight)
    return d_b, d_weights


@unrolled
def pull_back_first(d_a: Numbers, d_total: Numbers, weights: Numbers, b: Numbers) -> Numbers:
    """From the cotangent of `couple`'s result: `d_a` plus that of a."""
    d_a = list(d_a)
    for weight, path in zip(weights, paths(len(d_a), len(b), len(d_total)), strict=True):
        for i, value in _contract(
            [(j, k, i, c) for i, j, k, c in path.terms()], b, d_total
        ).items():
            d_a[i] = multiply_add(d_a[i], weight, value)
    return d_a


@unrolled
def inverted(feature: Numbers) -> Numbers:
    """The feature after inversion through the origin, which negates the odd degrees."""
    return [-value if isqrt(index) % 2 else value for index, value in enumerate(feature)]


@unrolled
def harmonics_like(like: Numbers, direction: Numbers, factor: Numbers) -> Numbers:
    """`factor` times the harmonics of a unit vector, with as many components as `like` has."""
    return harmonics(direction, len(like), factor[0])


@unrolled
def dot(a: Numbers, b: Numbers) -> Numbers:
    """The sum of the products of two tiles' features."""
    total = a[0] * b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        total = multiply_add(total, x, y)
    return [total]


@unrolled
def dot_by_degree(a: Numbers, b: Numbers) -> Numbers:
    """The scalar product of two features' components of each degree."""
    parts = [slice(degree**2, (degree + 1) ** 2) for degree in range(isqrt(len(a)))]
    return [dot(a[part], b[part])[0] for part in parts]


@unrolled
def scale_by_degree(factors: Numbers, feature: Numbers) -> Numbers:
    """Each component of a feature, times the factor of its degree."""
    return [factors[isqrt(index)] * value for index, value in enumerate(feature)]
