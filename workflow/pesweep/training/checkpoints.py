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
        self.folder, self.fingerprint, self.seconds = folder, fingerprint, seconds
        self._saved_at = time.monotonic()
        self._signal: signal.Signals | None = None

    def _own(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.fingerprint}-*.npz"))

    def latest(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        own = self._own()
        for path in sorted(set(self.folder.glob("[!.]*.npz")) - set(own)):
            log.info("not resuming %s: it is from other data, settings or code", path)
        for path in reversed(own):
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

        watched = (signal.SIGTERM, signal.SIGINT) if current_thread() is main_thread() else ()
        usual = {number: signal.signal(number, note) for number in watched}
        try:
            yield
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)

    def due(self) -> bool:
        return self._signal is not None or time.monotonic() - self._saved_at >= self.seconds

    def save(self, step: int, record: dict[str, Any], arrays: dict[str, Any]) -> None:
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
        """Remove this fit's checkpoints, once its model is stored."""
        for path in self._own():
            path.unlink()
        with suppress(OSError):
            self.folder.rmdir()
