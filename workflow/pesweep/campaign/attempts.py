"""How the last attempt at each result went."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pesweep.campaign.tasks import Task
from pesweep.campaign.workers import this_worker
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, json_text, read_json, write_text

UNFINISHED = "did not finish: it was killed, or found the disk full"


class Attempts:
    """Time, memory and any failure of each result. They stay out of the results, which repeat."""

    def __init__(self, campaign: Path, log_path: str = "") -> None:
        self.campaign = campaign
        self.folder = campaign / "attempts"
        self.log_path = log_path
        self._clock = time.monotonic()  # so the first attempt includes the job's start

    def _path(self, result: Path) -> Path:
        return self.folder / f"{result.relative_to(self.campaign)}.json"

    def last(self, task: Task) -> dict[str, Any] | None:
        """The record of the last attempt at a task, unless that was with other inputs or code."""
        with suppress(FileNotFoundError, DamagedFileError):
            record = read_json(self._path(task.path))
            return record if task.state_of(record["fingerprint"]) == "done" else None
        return None

    def everything(self) -> Iterator[dict[str, Any]]:
        """Every record."""
        for path in sorted(self.folder.rglob("[!.]*.json")):
            with suppress(DamagedFileError):
                yield read_json(path)

    @contextmanager
    def making(self, task: Task, step: str) -> Iterator[None]:
        """Record an attempt. Its time adds to that of unfinished attempts before it."""
        last = self.last(task)
        record: dict[str, Any] = {
            "path": str(task.path),
            "fingerprint": task.fingerprint,
            "step": step,
            "log": self.log_path,
            "worker": this_worker(),
            "failure": UNFINISHED,
            "seconds": last["seconds"] if last and last["failure"] else 0.0,
        }
        write_text(self._path(task.path), json_text(record), durable=False)
        working = time.process_time()
        try:
            yield
            record["failure"] = None
        except Exception as error:
            plain = isinstance(error, PesweepError)
            record["failure"] = str(error) if plain else f"{type(error).__name__}: {error}"
            raise
        finally:
            began, self._clock = self._clock, time.monotonic()
            record |= {"seconds": record["seconds"] + self._clock - began, "peak_mb": _peak_mb()}
            record["cpu_seconds"] = time.process_time() - working  # without the job's start
            write_text(self._path(task.path), json_text(record), durable=False)


def _peak_mb() -> int:
    per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // per_mb
