"""Where each system's points come from, and whether its dataset is current."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pesweep.campaign.surfaces.own_systems import Sampled
from pesweep.campaign.surfaces.systems import System
from pesweep.campaign.tasks import Task
from pesweep.files import read_record
from pesweep.fingerprint import code_fingerprint, file_sha256, fingerprint


class DatasetsPlan:
    """The datasets of some systems, each in a folder of its name. Methods take that name."""

    def __init__(self, systems: dict[str, System], folder: Path) -> None:
        self.systems = systems
        self.folder = folder
        self._digests: dict[str, str] = {}

    def title(self, name: str) -> str:
        """What figures call a system."""
        system = self.systems[name]
        is_variant = bool(getattr(system, "like", None))
        return system.title if system.title and not is_variant else name

    def download_is_current(self, name: str, file: str) -> bool:
        """Whether one of a system's downloads is there, with the right hash."""
        path = self.folder / name / file
        download = self.systems[name].downloads().get(file)
        return download is not None and path.is_file() and file_sha256(path) == download.sha256

    def made_sources(self, name: str) -> list[Path]:
        """Those that jobs make. Snakemake would take a brace in a user's path for a wildcard."""
        system, folder = self.systems[name], self.folder / name
        if source := system.made_source(folder):
            return [source]
        downloads = [folder / file for file in system.downloads()]
        return downloads + [task.path for task in self.batches.get(name, ())]

    def reference_contour(self, name: str) -> Path | None:
        """The reference for a system's contours, if it has one."""
        return self.systems[name].reference_contour(self.folder / name)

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

    @cached_property
    def datasets(self) -> dict[str, Task]:
        """Each system's dataset, with a hash of what makes its points."""
        tasks = {}
        for name, system in self.systems.items():
            grouping = code_fingerprint("pesweep.data.repeats") if system.group_repeats else None
            key = fingerprint(system.source(), grouping, system.origin(name))
            tasks[name] = Task(self.folder / name / "dataset.npz", key)
        return tasks

    def digest(self, name: str) -> str | None:
        """The hash of a dataset's points, or None while it has yet to be made."""
        if name not in self._digests and self.datasets[name].done():
            self._digests[name] = read_record(self.datasets[name].path)["digest"]
        return self._digests.get(name)


def _batch_fingerprints(system: Sampled) -> Iterator[str]:
    """Labels are dear, so a batch rests only on its own points: on no code, and no later filter."""
    method = system.model_dump(
        include={"atoms", "calculator", "arguments", "forces", "bonded_to", "shortest_bohr"}
    )
    for first in range(0, system.max_points(), system.points_per_job):
        pieces: list[Any] = []  # of the regions that this batch covers
        end = 0
        for region in system.regions:
            start, end = end, end + region.points
            overlap = max(start, first), min(end, first + system.points_per_job)
            if overlap[0] < overlap[1]:
                pieces.append((overlap, region.bonds(), region.angle_degrees))
        yield fingerprint(method, pieces)
