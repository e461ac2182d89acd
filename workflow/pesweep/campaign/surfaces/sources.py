"""Where each system's points come from, and whether its dataset is current."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pesweep.campaign.surfaces.own_systems import FromFile, Sampled
from pesweep.campaign.surfaces.systems import System
from pesweep.campaign.tasks import Task
from pesweep.errors import PesweepError
from pesweep.files import RESOURCES, read_record
from pesweep.fingerprint import code_fingerprint, file_sha256, fingerprint
from pesweep.studies.schnet.systems import Archive, Triatomic

READERS = "pesweep.data.reading.labelled", "pesweep.data.audit.report"


class DatasetsPlan:
    def __init__(self, systems: dict[str, System], folder: Path) -> None:
        self.systems, self.folder = systems, folder
        self._digests: dict[str, str | None] = {}

    def title(self, name: str) -> str:
        return (
            name if getattr(self.systems[name], "like", None) else self.systems[name].title or name
        )

    def archive_is_current(self, name: str) -> bool:
        system, path = self.systems[name], self.source_path(name)
        return isinstance(system, Archive) and path.is_file() and file_sha256(path) == system.sha256

    def source_path(self, name: str) -> Path:
        """The file that a system's labels are read from, unless a calculator makes them."""
        system = self.systems[name]
        if isinstance(system, FromFile):
            return Path(system.file).expanduser()
        if not isinstance(system, Triatomic):
            return self.folder / name / "source.zip"
        if system.labels == "shipped":
            return RESOURCES / f"{system.table}_sobol.csv.gz"
        if system.labels == "compile":
            return self.folder / name / "bkmp2_sobol.csv.gz"
        return Path(system.labels).expanduser()

    def made_sources(self, name: str) -> list[Path]:
        """Those that jobs make. Snakemake would take a brace in a user's path for a wildcard."""
        paths = [task.path for task in self.batches.get(name, ())] or [self.source_path(name)]
        return [path for path in paths if path.is_relative_to(self.folder)]

    def relaxed_angle_path(self, name: str) -> Path | None:
        """The reference for a system's contours, if it has one."""
        system = self.systems[name]
        if not isinstance(system, Triatomic):
            return None
        if system.labels == "compile":
            return self.folder / name / "bkmp2_relaxed_angle.csv.gz"
        return RESOURCES / f"{system.table}_relaxed_angle.csv.gz"

    @cached_property
    def batches(self) -> dict[str, list[Task]]:
        """The labelling jobs of each sampled system."""
        return {
            name: [
                Task(self.folder / name / f"labels/batch={index}.npz", key)
                for index, key in enumerate(_batch_fingerprints(system))
            ]
            for name, system in self.systems.items()
            if isinstance(system, Sampled)
        }

    def _origin(self, name: str) -> str:
        """A hash of what makes a system's points, before any is made."""
        system, path = self.systems[name], self.source_path(name)
        settings = (
            system.source(),
            system.group_repeats and code_fingerprint("pesweep.data.repeats"),
        )
        if isinstance(system, Archive):
            return fingerprint(settings, code_fingerprint(*READERS))
        if isinstance(system, Sampled):
            return fingerprint(settings, code_fingerprint("pesweep.learning.labelling", *READERS))
        if isinstance(system, Triatomic) and system.labels == "compile":
            return fingerprint(settings, code_fingerprint("pesweep.studies.schnet.bkmp2"))
        own = isinstance(system, FromFile)
        if not path.is_file():
            key = "file" if own else "labels"
            raise PesweepError(f"surfaces.systems.{name}.{key}: there is no file {path}")
        code = code_fingerprint(*READERS if own else ["pesweep.studies.schnet.triatomic"])
        return fingerprint(settings, file_sha256(path), code)

    @cached_property
    def datasets(self) -> dict[str, Task]:
        return {n: Task(self.folder / n / "dataset.npz", self._origin(n)) for n in self.systems}

    def digest(self, system: str) -> str | None:
        """The hash of a dataset's points, or None while it has yet to be made."""
        if self._digests.get(system) is None and self.datasets[system].done():
            self._digests[system] = read_record(self.datasets[system].path)["digest"]
        return self._digests.get(system)


def _batch_fingerprints(system: Sampled) -> Iterator[str]:
    """Labels are dear, so a batch rests only on its own points: on no code, and no later filter."""
    method = system.model_dump(
        include={"atoms", "calculator", "arguments", "forces", "bonded_to", "shortest_bohr"}
    )
    for first in range(0, system.most_points(), system.points_per_job):
        stretches: list[Any] = []
        end = 0
        for region in system.regions:
            start, end = end, end + region.points
            overlap = max(start, first), min(end, first + system.points_per_job)
            if overlap[0] < overlap[1]:
                stretches.append((overlap, region.bonds(), region.angle_degrees))
        yield fingerprint(method, stretches)
