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
    return "/".join(f"{axis}={label}" for axis, label in labels.items())


@dataclass(frozen=True)
class Task:
    path: Path
    fingerprint: str

    def state(self) -> State:
        try:
            found = read_record(self.path).get("fingerprint")
        except FileNotFoundError:
            return "missing"
        except (DamagedFileError, OSError):
            return "damaged"
        return "done" if found == self.fingerprint else "stale"

    def done(self) -> bool:
        return self.state() == "done"

    def require(self) -> Path:
        """The path, if it is fit to go into a table."""
        if (state := self.state()) != "done":
            raise PesweepError(f"{self.path} is {state}; run Snakemake again to make it")
        return self.path
