"""Which of a file's keys hold the energies and the forces."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pesweep.data.reading.frames import DataError, option

ENERGY = re.compile(r"(^|_)(total|potential)?energ(y|ies)(_|$)|^(e|v|u|e_?tot|e_?pot|pes)$")
FORCES = re.compile(r"(^|_)forces?(_|$)|^f$|^columns_")
GRADIENTS = re.compile(r"(^|_)grad(ients?)?(_|$)")
OTHER = re.compile(r"kinetic|weight|uncertainty|std|error|sigma|unit|per_atom|fermi")


def _is(pattern: re.Pattern[str], key: str) -> bool:
    words = re.sub(r"\W+", "_", key.lower())
    return bool(pattern.search(words)) and not OTHER.search(words)


def is_energy(key: str) -> bool:
    return _is(ENERGY, key)


def is_gradient(key: str) -> bool:
    return _is(GRADIENTS, key)


def is_force(key: str) -> bool:
    return _is(FORCES, key) or is_gradient(key)


def is_label(key: str) -> bool:
    return is_energy(key) or is_force(key)


def named(key: str, values: Mapping[str, Any], setting: str) -> str:
    """The key that the user means: that very one, or the only one like it in another case."""
    alike = [name for name in values if name.lower() == key.lower()]
    if key not in values and len(alike) != 1:
        raise DataError(
            f"frame 0 has no '{key}', which {option(setting)} names, and nor has any other. "
            f"The keys of that shape are: {', '.join(values) or 'none'}"
        )
    return key if key in values else alike[0]


def the_only(candidates: list[str], same: Callable[[str, str], bool], setting: str) -> str:
    """Several candidates are one, if they hold the same values."""
    if not all(same(candidates[0], other) for other in candidates[1:]):
        raise DataError(
            f"{' and '.join(candidates)} could each be the {setting.removesuffix('_key')}, and "
            f"they differ. Choose one with {option(setting)}."
        )
    return candidates[0]
