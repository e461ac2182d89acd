"""The user's systems: from files, or sampled and labelled by a calculator."""

from pathlib import Path
from typing import Annotated

from typing_extensions import override

from pesweep.campaign.surfaces.systems import System, hash_of_input
from pesweep.data.reading.options import Reading, atomic_numbers
from pesweep.learning.settings import Sampling
from pesweep.settings import Axis, Count, Nullable, Positive, Text, Values


class Own(System):
    """A system of the user's. Its fits may go on from the model file `start`."""

    start: Text = None

    @property
    @override
    def start_path(self) -> Path | None:
        return Path(self.start).expanduser() if self.start else None

    @override
    def origin(self, name: str) -> list[str]:
        return [hash_of_input(self.start_path, name, "start")] if self.start_path else []


class FromFile(Reading, Own):
    """The user's files. Its `atoms`, `forces` and `points` are filled in when a campaign starts."""

    file: Axis[str]
    test: Values[str] = ()
    points: Annotated[Count | None, Nullable] = None

    @property
    def numbers(self) -> tuple[int, ...]:  # type: ignore[override]
        """The atomic numbers, or none while the files are yet to be read."""
        return atomic_numbers(self.atoms) if self.atoms and self.points else ()

    @property
    def has_forces(self) -> bool:  # type: ignore[override]
        """Whether the files have forces, once they are read."""
        return bool(self.forces)

    @property
    def paths(self) -> list[Path]:
        """The files of frames to fit."""
        return [Path(name).expanduser() for name in self.file]

    @property
    def test_paths(self) -> list[Path]:
        """The files of a given test set, if there is one."""
        return [Path(name).expanduser() for name in self.test]

    def reading(self) -> Reading:
        """Those of its settings that say how to read a file."""
        return Reading(**self.model_dump(include=set(Reading.model_fields)))

    @override
    def max_points(self) -> int:
        return self.points or 0

    @override
    def origin(self, name: str) -> list[str]:
        files = [hash_of_input(path, name, "file") for path in self.paths]
        tests = [f"test {hash_of_input(path, name, 'test')}" for path in self.test_paths]
        return [*super().origin(name), *files, *tests]


class Sampled(Sampling, Own):  # type: ignore[override]
    """Points that an ASE calculator labels, in the conda `environment` that has it."""

    environment: Text = None
    seconds_per_point: Positive = 1.0

    @property
    def has_forces(self) -> bool:  # type: ignore[override]
        """Whether the calculator is asked for forces."""
        return self.forces

    @override
    def max_points(self) -> int:
        return sum(region.points for region in self.regions)
