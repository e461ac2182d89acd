"""A fit's checkpoints: when to write one, and which one may be resumed."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, read_arrays, write_arrays

log = logging.getLogger(__name__)

KEPT = 2  # the newest, and one to fall back on


class StoppedError(PesweepError):
    """The job was told to end, and has saved its place."""


class Checkpoints:
    """Files are named by fingerprint, so those of other settings are neither resumed nor lost."""

    def __init__(self, folder: Path, fingerprint: str, seconds: float) -> None:
        self.folder = folder
        self.fingerprint = fingerprint
        self.seconds = seconds  # between checkpoints
        self._saved_at = time.monotonic()
        self._signal: signal.Signals | None = None

    def of_member(self, member: int) -> "Checkpoints":
        """Those of one member of an ensemble, counted from 0."""
        if member == 0:
            return Checkpoints(self.folder, self.fingerprint, self.seconds)
        return self.of_stage(str(member))

    def of_stage(self, stage: str) -> "Checkpoints":
        """Those of another part of the same fit, by its name."""
        return Checkpoints(self.folder, f"{self.fingerprint}_{stage}", self.seconds)

    def _own(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.fingerprint}-*.npz"))

    def latest(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """The record and arrays of the newest sound checkpoint, if there is one."""
        fit = self.fingerprint.partition("_")[0]
        for path in sorted(self.folder.glob("[!.]*.npz")):
            if not path.name.startswith(fit):
                log.info("not resuming %s: it is from other data, settings or code", path)
        for path in reversed(self._own()):
            try:
                record, arrays = read_arrays(path)
            except DamagedFileError as error:
                log.warning("%s; going back to the checkpoint before it", error)
                path.replace(path.with_suffix(".damaged"))
                continue
            if record["fingerprint"] == self.fingerprint:
                log.info("resuming from %s", path)
                return record, arrays
        return None

    @contextmanager
    def watching_signals(self) -> Iterator[None]:
        """Turn a request to end into a checkpoint, and then a `StoppedError`."""

        def note(number: int, _frame: Any) -> None:
            self._signal = signal.Signals(number)

        usual = {}
        if current_thread() is main_thread():
            usual = {x: signal.signal(x, note) for x in (signal.SIGTERM, signal.SIGINT)}
        try:
            yield
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)

    def due(self) -> bool:
        """Whether it is time to `save`."""
        return self._signal is not None or time.monotonic() - self._saved_at >= self.seconds

    def save(self, step: int, record: dict[str, Any], arrays: dict[str, Any]) -> None:
        """Write a checkpoint, and raise a `StoppedError` if the job has been told to end."""
        record = record | {"fingerprint": self.fingerprint}
        write_arrays(self.folder / f"{self.fingerprint}-{step:012d}.npz", record, arrays)
        for path in self._own()[:-KEPT]:
            path.unlink()
        self._saved_at = time.monotonic()
        if self._signal is not None:
            raise StoppedError(
                f"stopped by {self._signal.name} at step {step:,}; a rerun resumes from there"
            )

    def discard(self) -> None:
        """Remove this member's checkpoints."""
        for path in self._own():
            path.unlink()

    def discard_all(self) -> None:
        """Remove those of every member, and their folder if it is then empty."""
        for path in self.folder.glob(f"{self.fingerprint}[-_]*.npz"):
            path.unlink()
        with suppress(OSError):
            self.folder.rmdir()
