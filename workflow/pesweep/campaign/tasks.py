"""Results that are costly to make: where each lies, and whether it is current."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, read_record

State = Literal["done", "missing", "stale", "damaged"]


def number_label(value: Any) -> str:
    """A value as it stands in a path, with every digit."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def axes_path(labels: Mapping[str, str]) -> str:
    """A path with a folder `axis=label` for each axis."""
    return "/".join(f"{axis}={label}" for axis, label in labels.items())


@dataclass(frozen=True)
class Task:
    """A result's file, and the fingerprint that it must carry."""

    path: Path
    fingerprint: str

    def state(self) -> State:
        """Whether the file is there, readable and current."""
        try:
            found = read_record(self.path).get("fingerprint")
        except FileNotFoundError:
            return "missing"
        except (DamagedFileError, OSError):
            return "damaged"
        return "done" if found == self.fingerprint else "stale"

    def done(self) -> bool:
        """Whether nothing is left to do for it."""
        return self.state() == "done"

    def require(self) -> Path:
        """The path, if it is fit to go into a table."""
        if (state := self.state()) != "done":
            raise PesweepError(f"{self.path} is {state}; run Snakemake again to make it")
        return self.path
