"""What every system of a campaign has: its atoms, its split, and a source of points."""

import re
from abc import abstractmethod
from math import inf
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import ConfigDict, Field, model_validator
from typing_extensions import override

from pesweep.campaign.surfaces.axes import AXES, AxisChanges
from pesweep.data.dataset import Dataset
from pesweep.data.elements import symbols
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError
from pesweep.fingerprint import file_sha256
from pesweep.settings import Nullable, Size, Strict, Text

# Settings that say where something is, or how long it takes, and change no point.
PLACES = {"url", "local_copy", "labels", "file", "test", "start", "like", "environment"}


class Download(NamedTuple):
    """A file's address and hash, and the path of a copy to take in its place."""

    url: str
    sha256: str
    local_copy: str | None


class System(AxisChanges):
    """One molecule or reaction to fit. Besides these, it may have its own values for any axis."""

    numbers: ClassVar[tuple[int, ...]]
    has_forces: ClassVar[bool] = False
    title: ClassVar[str] = ""

    train: Annotated[Size | None, Nullable] = 0.8
    validation: Size = 0.1
    group_repeats: bool = True

    @model_validator(mode="after")
    def _check_forces(self) -> Self:
        if self.rho and self.numbers and not self.has_forces and self.rho != (inf,):
            raise ValueError("rho: this system has no forces, so the only value is .inf")
        return self

    @abstractmethod
    def max_points(self) -> int:
        """No dataset made from these settings is larger."""

    @abstractmethod
    def origin(self, name: str) -> list[str]:
        """Hashes of the files that the points of the system called `name` come from."""

    def code_roots(self) -> tuple[str, ...]:
        """The code of its own that makes its points, as `code_fingerprint` takes it."""
        return (type(self).__module__,)

    def source(self) -> dict[str, Any]:
        """The settings that decide which points there are."""
        return self.model_dump(exclude={*AXES, *PLACES, "train", "validation", "seconds_per_point"})

    @property
    def start_path(self) -> Path | None:
        """The model that its fits go on from, if there is one."""
        return None

    def downloads(self) -> dict[str, Download]:
        """The files that it fetches, by their names in its folder."""
        return {}

    def made_source(self, folder: Path) -> Path | None:
        """A table that a job must put into the system's `folder` before its dataset is made."""
        return None

    def reference_contour(self, folder: Path) -> Path | None:
        """A table of the true surface over two bonds, for a triatomic that has one."""
        return None


class Tabulated(System):
    """A system that makes its own dataset, from labels that need no audit."""

    @abstractmethod
    def build(self, folder: Path) -> tuple[Dataset, dict[str, int]]:
        """The points that pass its filters, and how many each filter dropped in turn."""


Url = Annotated[str, Field(pattern="^https?://")]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Downloaded(System):
    """A public data set of at most `points` frames. Its first download holds those to fit."""

    points: ClassVar[int]

    local_copy: Text = None

    @abstractmethod
    def reading(self) -> Reading:
        """How to read its files."""

    def test_paths_in(self, folder: Path) -> list[Path]:
        """The files of its test set in its `folder`, if it has a given one."""
        return []

    @override
    def max_points(self) -> int:
        return self.points

    @override
    def origin(self, name: str) -> list[str]:
        return [download.sha256 for download in self.downloads().values()]


class Archive(Downloaded):
    """A zip file of plain XYZ in ångström, with each energy in hartree as a comment."""

    url: Url
    sha256: Sha256

    @override
    def downloads(self) -> dict[str, Download]:
        return {"source.zip": Download(self.url, self.sha256, self.local_copy)}

    @override
    def reading(self) -> Reading:
        return Reading(energy_unit="hartree", atoms=symbols(self.numbers))


def hash_of_input(path: Path, name: str, key: str) -> str:
    """The hash of a file that the `key` of the system `name` gives, which must be there."""
    if not path.is_file():
        raise PesweepError(f"surfaces.systems.{name}.{key}: there is no file {path}")
    return file_sha256(path)


class Systems(Strict):
    """The systems to fit, by name. A subclass says which kinds a config may hold."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not self.by_name():
            raise ValueError("names no system; write [h3], or {h3: {}}")
        for name in self.model_extra or ():
            if not re.fullmatch(r"[^\W\d_][\w-]{0,59}", name) or name in ("tables", "figures"):
                raise ValueError(
                    f"{name!r} would name a folder: use a letter, then up to 59 letters, digits, "
                    "_ and -, and not `tables` or `figures`"
                )
        return self

    def by_name(self) -> dict[str, System]:
        """Those that are not null."""
        return {name: system for name, system in self if system is not None}
