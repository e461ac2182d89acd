"""How the values of a grid's axes are spelt in paths."""

from collections.abc import Mapping
from typing import Any


def number_label(value: Any) -> str:
    """A value as it stands in a path, with every digit."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def axes_path(labels: Mapping[str, str]) -> str:
    """A path with a folder `axis=label` for each axis."""
    return "/".join(f"{axis}={label}" for axis, label in labels.items())
