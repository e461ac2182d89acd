"""File names as the commands' Python functions take them."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

Name = str | PathLike[str]
Names = Name | Sequence[Name]


def paths_of(names: Names | None) -> list[Path]:
    """A list of paths, from one name, several, or None."""
    if names is None:
        return []
    if isinstance(names, str | PathLike):
        return [Path(names)]
    return [Path(name) for name in names]
