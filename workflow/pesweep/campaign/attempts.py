"""How the last attempt at each result went."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pesweep.campaign.tasks import Task
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, json_text, read_json, write_text

UNFINISHED = "did not finish: it was killed, found the disk full, or is still running"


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
        """The record of the last attempt at a task, unless that was for another fingerprint."""
        with suppress(FileNotFoundError, DamagedFileError):
            record = read_json(self._path(task.path))
            return record if record["fingerprint"] == task.fingerprint else None
        return None

    def everything(self, since: float = 0.0) -> Iterator[dict[str, Any]]:
        """Every record that was written after the file time `since`."""
        for path in sorted(self.folder.rglob("[!.]*.json")):
            if path.stat().st_mtime >= since:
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
