"""Functions of lanes, accurate to the last bits. libm's would be one scalar call a lane."""

from collections.abc import Callable, Sequence
from functools import wraps
from math import factorial, log, perm, sqrt
from typing import Any

import numpy as np

from pesweep.kernels.emit import Dual, Number, Vectors, components
from pesweep.kernels.lanes import elementwise

# ln 2 in two parts; the first has so few bits that whole multiples of it are exact.
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469058e-4


def with_slope(slope: Callable[[Vectors, Vectors], Vectors]) -> Callable[[Any], Any]:
    """Extend y = f(x) to dual numbers, given f' as a function of x and y."""

    def decorate(function: Callable[[Vectors], Vectors]) -> Any:
        @wraps(function)
        def extended(x: Number) -> Number:
            if not isinstance(x, Dual):
                return function(x)
            y = function(x.value)
            return Dual(y, slope(x.value, y) * x.tangent)

        return extended

    return decorate


def _polynomial(x: Vectors, coefficients: Sequence[float]) -> Vectors:
    total = x.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


@elementwise(dual=True)
def dual(value: Vectors, tangent: Vectors) -> Dual:
    return Dual(value, tangent)


@elementwise(dual=False)
def value_of(x: Number) -> Vectors:
    return components(x)[0]


@elementwise(dual=False)
def tangent_of(x: Dual) -> Vectors:
    return x.tangent


@elementwise(dual=False)
def last_part(x: Number) -> Vectors:
    """The tangent of a dual number, and a plain number itself."""
    return components(x)[-1]


@elementwise()
def clip(x: Vectors, low: Vectors | float, high: Vectors | float) -> Vectors:
    """x held between the limits. NaN stays NaN, so that a diverged fit shows."""
    x = x.if_below(low, low, x)
    high = high if isinstance(high, Vectors) else x.constant(high)
    return high.if_below(x, high, x)


@elementwise()
def floor(x: Vectors) -> Vectors:
    return x.call("floor")


@elementwise()
def root(x: Vectors) -> Vectors:
    return x.call("sqrt")


@elementwise()
def flush(x: Vectors) -> Vectors:
    """Zero where x², or a small multiple of it, would be denormal: those are very slow."""
    return abs(x).if_below(100 * sqrt(np.finfo(x.real).tiny), 0, x)


@elementwise()
def flush_square(x: Vectors) -> Vectors:
    """`flush` for a quantity that is already a square."""
    return x.if_below(4 * float(np.finfo(x.real).tiny), 0, x)


def _exp_as_ratio(x: Vectors) -> tuple[Vectors, Vectors]:
    """eˣ as a Padé fraction, so that the functions below need only one division.

    It saturates at the square root of the number range, so products stay normal.
    """
    info = np.finfo(x.real)
    limit = log(2) * (info.maxexp // 2 - 4)
    x = clip(x, -limit, limit)
    # Adding this rounds x / ln 2 to a whole number, and leaves it in the low bits with its bias.
    rounder = 1.5 * 2**info.nmant + info.maxexp - 1
    biased = x * (1 / log(2)) + rounder
    whole = biased - rounder
    rest = x - whole * LN2_HIGH - whole * LN2_LOW
    n = 3 if x.real == np.float32 else 6
    terms = [perm(2 * n - k, n) // factorial(k) for k in range(n + 1)]
    even, odd = (_polynomial(rest * rest, terms[first::2]) for first in (0, 1))
    return (even + rest * odd) * biased.shift_bits_left(info.nmant), even - rest * odd


@elementwise()
@with_slope(lambda _, y: y)
def exp(x: Vectors) -> Vectors:
    above, below = _exp_as_ratio(x)
    return above / below


@elementwise()
@with_slope(lambda _, y: 1 - y * y)
def tanh(x: Vectors) -> Vectors:
    above, below = _exp_as_ratio(x + x)
    return (above - below) / (above + below)


@elementwise()
@with_slope(lambda _, y: y - y * y)
def sigmoid(x: Vectors) -> Vectors:
    above, below = _exp_as_ratio(x)
    return above / (above + below)


@elementwise()
@with_slope(lambda x, _: sigmoid(x))
def softplus(x: Vectors) -> Vectors:
    """max(x, 0) + ln(1 + t) for t = exp(-|x|), where ln(1 + t) = 2 artanh(t / (2 + t))."""
    above, below = _exp_as_ratio(x)  # shared with the sigmoid, which every caller needs too
    less, more = above.if_below(below, above, below), below.if_below(above, above, below)
    ratio = less / (2 * more + less)
    terms = 7 if x.real == np.float32 else 16
    series = _polynomial(ratio * ratio, [2 / (2 * k + 1) for k in range(terms)])
    return x.if_below(0, 0, x) + ratio * series
