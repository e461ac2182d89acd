"""Who is working on a job: a process on some host, or a job in SLURM's queue."""

import os
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pesweep.campaign.slurm import has_ended, job_states
from pesweep.files import DamagedFileError, json_text, read_json, write_text

CLOCK_SLACK_SECONDS = 2  # the system gives a process's start only roughly


def this_worker() -> dict[str, Any]:
    """What tells this process from any other."""
    return {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "alive_at": time.time(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
    }


def is_alive_here(worker: dict[str, Any]) -> bool:
    """Whether the process that `this_worker` described is still running on this host."""
    import psutil  # no job needs it

    if worker["host"] != socket.gethostname():
        return False
    try:
        process = psutil.Process(worker["pid"])
        is_the_same = process.create_time() <= worker["alive_at"] + CLOCK_SLACK_SECONDS
        return is_the_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def note_submission(log: Path, name: str, job: str) -> None:
    """Record, beside a job's `log`, the name and the id under which SLURM has queued it."""
    write_text(log.with_suffix(".slurm"), json_text({"name": name, "job": job}), durable=False)


def active_submissions(logs: Iterable[str]) -> dict[str, str]:
    """The SLURM id of each of these logs' jobs that is queued or running now, by its log."""
    by_name: dict[str, dict[str, str]] = {}
    for log in set(logs):
        with suppress(FileNotFoundError, DamagedFileError):
            record = read_json(Path(log).with_suffix(".slurm"))
            by_name.setdefault(record["name"], {})[record["job"]] = log
    return {
        jobs[job]: job
        for name, jobs in by_name.items()
        for job, state in job_states(name, jobs).items()
        if not has_ended(state)
    }
