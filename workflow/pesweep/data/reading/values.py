"""Numbers as files spell them."""

import re
from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np

NUMBER = r"[-+−]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+−]?\d+)?|nan|inf)"
WITH_UNIT = re.compile(rf"(?>({NUMBER}))\s*([(\[]?[^\W\d_].*)", re.I)
FORTRAN_AND_TYPESET = str.maketrans("Dd−", "ee-")


def number(value: Any) -> float:
    """`value` as a number, or NaN if it is not one."""
    if isinstance(value, bool | np.bool_):
        return nan
    try:
        return float(value.translate(FORTRAN_AND_TYPESET) if isinstance(value, str) else value)
    except (ValueError, TypeError):
        return nan


def numbers_in(words: Sequence[str]) -> list[float]:
    """`number` of each word, quickly where they are all plain."""
    try:
        return list(map(float, words))
    except ValueError:
        return list(map(number, words))


def quantity(value: Any) -> tuple[float, str | None]:
    """The number in a value such as "-6.097eV", or NaN, and the unit that follows it, or None."""
    if isinstance(value, str) and (found := WITH_UNIT.fullmatch(value)):
        return number(found[1]), found[2]
    return number(value), None


def is_blank(value: Any) -> bool:
    """Whether a value is one of the ways in which files say nothing."""
    return str(value).strip().lower() in ("", "none", "null", "nan", "n/a", "unknown", "-", "?")


def is_cut_short(last_words: Sequence[str]) -> bool:
    """Whether a column's last number has lost some of the decimals that those before it have."""
    *earlier, last = (len(word.partition(".")[2]) for word in last_words)
    if len(earlier) < 5 or len(set(earlier)) > 1:
        return False
    return earlier[0] > 3 and last < earlier[0]
