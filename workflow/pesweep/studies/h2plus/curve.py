"""The LCAO curve of H2+ in atomic units, its grid and its folds.

Python's scalar functions give the same bits on every CPU. NumPy's depend on the instruction set.
"""

from collections.abc import Callable
from math import exp, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray


def integrals(r: Any, exp: Callable[[Any], Any] = exp) -> tuple[Any, Any, Any]:
    """The overlap, Coulomb and exchange integrals S, J and K, at a bond length of `r` bohr.

    For a complex `r`, or an array, give an `exp` that takes it.
    """
    return exp(-r) * (1 + r + r * r / 3), 1 / r - exp(-2 * r) * (1 + 1 / r), exp(-r) * (1 + r)


def electronic_energy(r: Any, exp: Callable[[Any], Any] = exp) -> Any:
    """The energy in hartree without the nuclei's 1/R. The arguments are those of `integrals`."""
    overlap, coulomb, exchange = integrals(r, exp)
    return -0.5 - (coulomb + exchange) / (1 + overlap)


def electronic_slope(r: float) -> float:
    """The analytic derivative of `electronic_energy` at `r` bohr, in hartree/bohr."""
    overlap, coulomb, exchange = integrals(r)
    d_overlap = -exp(-r) * r * (1 + r) / 3
    d_coulomb = -1 / r**2 + exp(-2 * r) * (2 + 2 / r + 1 / r**2)
    d_exchange = -r * exp(-r)
    quotient = (coulomb + exchange) / (1 + overlap)
    return float((quotient * d_overlap - d_coulomb - d_exchange) / (1 + overlap))


def grid(shortest: float, longest: float, points: int) -> list[float]:
    """Bond lengths in bohr, evenly spaced in the logarithm, with exact ends."""
    exponents = np.linspace(log10(shortest), log10(longest), points).tolist()
    return [shortest, *(10**exponent for exponent in exponents[1:-1]), longest]


def fold_labels(points: int, folds: int, seed: int) -> NDArray[np.int64]:
    """Each point's fold, with shape (points,). Each run of `folds` neighbours has one of each."""
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.permutation(folds) for _ in range(0, points, folds)])[:points]
