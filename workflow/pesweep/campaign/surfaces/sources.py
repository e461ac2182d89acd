"""Where each system's points come from, and whether its dataset is current."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pesweep.campaign.decisions import Decisions
from pesweep.campaign.surfaces.own_systems import Sampled
from pesweep.campaign.surfaces.systems import System
from pesweep.campaign.tasks import Task, job_code
from pesweep.errors import PesweepError
from pesweep.files import read_record
from pesweep.fingerprint import fingerprint


class DatasetsPlan:
    """The datasets of some systems, each in a folder of its name. Methods take that name."""

    def __init__(self, systems: dict[str, System], folder: Path) -> None:
        self.systems = systems
        self.folder = folder
        self.decisions = Decisions.load(folder)
        self._origins: dict[str, str] = {}
        self._digests: dict[Path, str] = {}

    def title(self, name: str) -> str:
        """What figures call a system."""
        system = self.systems[name]
        is_variant = bool(getattr(system, "like", None))
        return system.title if system.title and not is_variant else name

    def made_sources(self, name: str) -> list[Path]:
        """The files that jobs make for a system's dataset. Its labels must be current."""
        system, folder = self.systems[name], self.folder / name
        if source := system.made_source(folder):
            return [source]
        downloads = [folder / file for file in system.downloads()]
        return downloads + [task.require() for task in self.batches.get(name, ())]

    def reference_contour(self, name: str) -> Path | None:
        """The reference for a system's contours, if it has one."""
        return self.systems[name].reference_contour(self.folder / name)

    @cached_property
    def batches(self) -> dict[str, list[Task]]:
        """The labelling jobs of each sampled system."""
        roots = (job_code("label_points"),)
        return {
            name: [
                Task(self.folder / name / f"labels/batch={index}.npz", key, roots, self.decisions)
                for index, key in enumerate(_batch_inputs(system))
            ]
            for name, system in self.systems.items()
            if isinstance(system, Sampled)
        }

    def batch_named(self, name: str, batch: str) -> Task:
        """The batch that a path calls `batch`, which the system must have."""
        batches = self.batches.get(name, [])
        if not batch.isdecimal() or int(batch) >= len(batches):
            raise PesweepError(f"{name} has {len(batches)} batches of labels, and no batch={batch}")
        return batches[int(batch)]

    def dataset_path(self, name: str) -> Path:
        """Where a system's dataset goes."""
        return self.folder / name / "dataset.npz"

    def dataset_roots(self, name: str) -> tuple[str, ...]:
        """The code that makes a system's dataset."""
        return job_code("build_dataset"), *self.systems[name].code_roots()

    def origin(self, name: str) -> str:
        """A hash of the settings and the given files that make a system's points."""
        if name not in self._origins:
            system = self.systems[name]
            try:
                files = system.origin(name)
            except PesweepError:  # one has moved since the last run, whose dataset is then stale
                files = []
            self._origins[name] = fingerprint(system.source(), files)
        return self._origins[name]

    def dataset(self, name: str) -> Task:
        """A system's dataset. It rests on the labels themselves, if a calculator makes them."""
        labels = [self._digest_of(batch) for batch in self.batches.get(name, ())]
        inputs = fingerprint(self.origin(name), labels)
        return Task(self.dataset_path(name), inputs, self.dataset_roots(name), self.decisions)

    def digest(self, name: str) -> str | None:
        """The hash of a dataset's points, or None while it has yet to be made."""
        return self._digests.get(self.dataset_path(name)) or self._digest_of(self.dataset(name))

    def _digest_of(self, task: Task) -> str | None:
        if task.path not in self._digests and task.done():
            self._digests[task.path] = read_record(task.path)["digest"]
        return self._digests.get(task.path)


def _batch_inputs(system: Sampled) -> Iterator[str]:
    """Labels are dear, so a batch rests only on its own points, and on no later filter."""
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
