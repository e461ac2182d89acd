"""Functions of lanes, accurate to the last bits. libm's would be one scalar call a lane."""

from collections.abc import Callable, Sequence
from functools import wraps
from math import factorial, log, perm, sqrt
from typing import Any

import numpy as np

from pesweep.kernels.emit import Dual, Number, Vectors, components
from pesweep.kernels.lanes import elementwise

# ln 2 in two parts; the first has so few bits that whole multiples of it are exact.
LN2_HIGH = 0.693359375
LN2_LOW = -2.1219444005469058e-4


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
    """Σ_k coefficients[k] · xᵏ, by Horner's rule."""
    total = x.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


@elementwise(dual=True)
def dual(value: Vectors, tangent: Vectors) -> Dual:
    """The dual number value + ε · tangent."""
    return Dual(value, tangent)


@elementwise(dual=False)
def value_of(x: Number) -> Vectors:
    """x without its ε part. A plain number is its own value."""
    return components(x)[0]


@elementwise(dual=False)
def tangent_of(x: Dual) -> Vectors:
    """The ε part of a dual number: the derivative that it carries."""
    return x.tangent


@elementwise(dual=False)
def last_part(x: Number) -> Vectors:
    """The tangent of a dual number, and a plain number itself."""
    return components(x)[-1]


@elementwise()
def clip(x: Vectors, low: Vectors | float, high: Vectors | float) -> Vectors:
    """x held between the limits. NaN stays NaN, so that a diverged fit shows."""
    x = x.if_below(low, low, x)
    if not isinstance(high, Vectors):
        high = x.constant(high)
    return high.if_below(x, high, x)


@elementwise()
def floor(x: Vectors) -> Vectors:
    """The largest whole number that is at most x, still as a float."""
    return x.call("floor")


@elementwise()
def root(x: Vectors) -> Vectors:
    """The square root of a plain number."""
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
    """eˣ as a Padé fraction's numerator and denominator, so its users need only one division.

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
    order = 3 if x.real == np.float32 else 6
    terms = [perm(2 * order - k, order) // factorial(k) for k in range(order + 1)]
    even = _polynomial(rest * rest, terms[0::2])
    odd = _polynomial(rest * rest, terms[1::2])
    # The shift moves the whole number into the exponent, which gives 2 to that power.
    numerator = (even + rest * odd) * biased.shift_bits_left(info.nmant)
    denominator = even - rest * odd
    return numerator, denominator


@elementwise()
@with_slope(lambda _, y: y)
def exp(x: Vectors) -> Vectors:
    """eˣ, of a plain or dual number. It saturates for |x| past 41 in float32, or 352 in float64."""
    numerator, denominator = _exp_as_ratio(x)
    return numerator / denominator


@elementwise()
@with_slope(lambda _, y: 1 - y * y)
def tanh(x: Vectors) -> Vectors:
    """(e²ˣ - 1) / (e²ˣ + 1), of a plain or dual number."""
    numerator, denominator = _exp_as_ratio(x + x)
    return (numerator - denominator) / (numerator + denominator)


@elementwise()
@with_slope(lambda _, y: y - y * y)
def sigmoid(x: Vectors) -> Vectors:
    """The logistic function 1 / (1 + e⁻ˣ), of a plain or dual number."""
    numerator, denominator = _exp_as_ratio(x)
    return numerator / (numerator + denominator)


@elementwise()
@with_slope(lambda x, _: sigmoid(x))
def softplus(x: Vectors) -> Vectors:
    """ln(1 + eˣ), of a plain or dual number.

    It is max(x, 0) + ln(1 + t) for t = exp(-|x|), where ln(1 + t) = 2 artanh(t / (2 + t)).
    """
    # LLVM shares this with the sigmoid, which every caller needs too.
    numerator, denominator = _exp_as_ratio(x)
    smaller = numerator.if_below(denominator, numerator, denominator)
    larger = denominator.if_below(numerator, numerator, denominator)
    ratio = smaller / (2 * larger + smaller)
    terms = 7 if x.real == np.float32 else 16
    series = _polynomial(ratio * ratio, [2 / (2 * k + 1) for k in range(terms)])
    return x.if_below(0, 0, x) + ratio * series


@elementwise()
@with_slope(lambda _, y: -0.5 * y * y * y)
def inverse_root(x: Vectors) -> Vectors:
    """1 / √x, of a plain or dual number."""
    return 1 / x.call("sqrt")
