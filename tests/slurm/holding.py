"""Run a job that waits at its first checkpoint for a signal, while a file named `hold` exists."""

import signal
from pathlib import Path

from pesweep.pipeline.__main__ import main
from pesweep.training.checkpoints import Checkpoints

FOLDER = Path.cwd()
save = Checkpoints.save


def save_and_wait(*arguments):
    save(*arguments)  # after the signal, this ends the job
    if (FOLDER / "hold").exists():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        (FOLDER / "waiting").touch()
        signal.sigwait([signal.SIGTERM])
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        signal.raise_signal(signal.SIGTERM)


Checkpoints.save = save_and_wait
main()
