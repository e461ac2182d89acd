"""The kinds of job in a campaign, and how each knows whether it has anything left to do.

Only the contents of files count. Neither their times nor Snakemake's own records do.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from typing_extensions import override

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.tasks import Task
from pesweep.fingerprint import file_sha256, fingerprint


@dataclass(eq=False, kw_only=True)
class Step(ABC):
    """One job.

    Attributes:
        outputs: What its rule declares. Snakemake is asked for the first.
        needs: Gives the steps that it reads from.
    """

    outputs: list[Path]
    needs: Callable[[], Sequence["Step"]] = tuple
    _is_settled: bool = field(default=False, init=False)

    @abstractmethod
    def done(self) -> bool:
        """Whether all that it makes is current."""

    def has_ended(self) -> bool:
        """Whether running it again would change nothing."""
        return self.done()

    def settled(self) -> bool:
        """Whether later steps need not wait for it. Within a run, what is settled stays so."""
        if not self._is_settled:
            self._is_settled = self.has_ended()
        return self._is_settled

    def waiting_for(self) -> list[Path]:
        """The files to ask for before it can run."""
        return [step.outputs[0] for step in self.needs() if not step.settled()]

    def files(self) -> list[Path]:
        """What later steps read of it."""
        return self.outputs


@dataclass(eq=False, kw_only=True)
class Costly(Step):
    """It trains or labels. Its output is only a receipt, so Snakemake never removes a result.

    Attributes:
        tasks: Gives its results.
        checkpoints: The folder in which it saves its place, if it does.
    """

    tasks: Callable[[], list[Task]]
    checkpoints: Path | None = None

    @override
    def done(self) -> bool:
        is_ready = all(step.settled() for step in self.needs())
        return is_ready and all(task.done() for task in self.tasks())

    @override
    def has_ended(self) -> bool:
        return all(task.done() or task.divergence() for task in self.tasks())

    @override
    def files(self) -> list[Path]:
        return [task.path for task in self.tasks()]

    def progress(self) -> set[Path]:
        """Its finished results and its checkpoints. A new one shows that it has got further."""
        saved = set(self.checkpoints.glob("[!.]*.npz")) if self.checkpoints else set()
        return saved | {task.path for task in self.tasks() if task.done()}


@dataclass(eq=False, kw_only=True)
class Recorded(Step):
    """A step whose whole run is one attempt."""

    @abstractmethod
    def task(self) -> Task:
        """What the record of that attempt is kept under."""


@dataclass(eq=False, kw_only=True)
class Stamped(Recorded):
    """It makes one file, which carries its own fingerprint."""

    stamp: Callable[[], Task]

    @override
    def task(self) -> Task:
        return self.stamp()

    @override
    def done(self) -> bool:
        return self.task().done()


@dataclass(eq=False, kw_only=True)
class Fetched(Recorded):
    """It brings in a file whose `sha256` is known."""

    sha256: str

    @override
    def task(self) -> Task:
        return Task(self.outputs[0], self.sha256)

    @override
    def done(self) -> bool:
        return _hash_of(self.outputs[0]) == self.sha256


@dataclass(eq=False, kw_only=True)
class Derived(Recorded):
    """It makes tables, figures or the like, whose fingerprint is in the record of its attempt.

    Attributes:
        roots: Its code.
        settings: Gives all else that it rests on, as JSON can hold it.
        resources: The files that it reads and no job makes.
        attempts: Where its attempts are recorded.
        is_withdrawn: Says whether the next start will remove its outputs.
    """

    roots: tuple[str, ...]
    settings: Callable[[], Any]
    resources: Sequence[Path]
    attempts: Attempts
    is_withdrawn: Callable[[], bool]

    @override
    def task(self) -> Task:
        read = [*self.resources, *(path for step in self.needs() for path in step.files())]
        inputs = fingerprint(self.settings(), [_hash_of(path) for path in read])
        return Task(self.outputs[0], inputs, self.roots)

    @override
    def done(self) -> bool:
        if self.is_withdrawn() or not all(path.is_file() for path in self.outputs):
            return False
        if not all(step.settled() for step in self.needs()):
            return False
        last = self.attempts.last(self.task())
        return last is not None and last["failure"] is None


def _hash_of(path: Path) -> str | None:
    return file_sha256(path) if path.is_file() else None
