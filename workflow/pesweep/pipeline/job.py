"""What every job is given, and how it makes its costly results."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.steps import Costly, Step
from pesweep.campaign.tasks import Task
from pesweep.errors import DivergedError, PesweepError
from pesweep.pipeline import upgrades
from pesweep.pipeline.campaign import Campaign
from pesweep.training.checkpoints import Checkpoints

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A `step` of a `campaign` as it runs on some `cores`, with the record of its `attempts`."""

    campaign: Campaign
    step: Step
    attempts: Attempts
    cores: int

    @property
    def output(self) -> Path:
        """Its first output."""
        return self.step.outputs[0]

    def tasks(self) -> list[Task]:
        """The results of a costly step."""
        assert isinstance(self.step, Costly)
        return self.step.tasks()

    def checkpoints(self, task: Task) -> Checkpoints:
        """Where a costly step saves its place, on its way to `task`."""
        assert isinstance(self.step, Costly) and self.step.checkpoints
        seconds = self.campaign.surfaces.config.checkpoint_seconds
        return Checkpoints(self.step.checkpoints.resolve(), task.fingerprint, seconds)

    def make(self, what: str, work: Mapping[Task, Callable[[], None]]) -> None:
        """Do the `work` of each task that is not current, and record the attempt as `what`.

        A divergence is recorded for the tables, and is no failure of the job.

        Raises:
            PesweepError: At the end, if any failed. One that fails does not stop the others.
        """
        failed = 0
        for task, make_one in work.items():
            if task.done():
                continue
            try:
                with self.attempts.making(task, what):
                    make_one()
            except DivergedError as error:
                log.error("%s: %s", task.path, error)
                task.note_divergence(str(error))
            except Exception as error:
                log.error("%s: %s", task.path, error, exc_info=not isinstance(error, PesweepError))
                failed += 1
            else:
                log.info("made %s", task.path)
        if failed:
            raise PesweepError(f"{failed} of {len(work)} failed; `pesweep status` lists them")

    def refuse_surprise(self, system: str, digest: str) -> None:
        """Raise if points with this `digest` would retrain fits, only because the code changed."""
        upgrades.check_points(self.campaign, system, digest)

    def write_beside_output(self, items: Mapping[str, Any], note: str) -> None:
        """Write tables or figures by their names, each with the `note` on its budget."""
        for name, item in items.items():
            item.write(self.output.with_name(name), note)
