"""Questions to SLURM: how long a job may run, and how each job stands."""

import re
import subprocess
from collections.abc import Collection

QUERY_SECONDS = 60
# The states in which a job has ended, from "JOB STATE CODES" in the manual of squeue.
ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
FORGOTTEN = "FORGOTTEN"  # our word for a job that has left the queue, and is in no accounts


def partition_minutes(partition: str | None) -> int | None:
    """The time limit of a SLURM partition, or of the default one. None if it has none."""
    command = ["sinfo", "--all", "--noheader", "--format=%P %l"]  # --all shows hidden ones
    listing = subprocess.run(command, capture_output=True, text=True, check=True)
    limits = []
    for name, limit in map(str.split, listing.stdout.splitlines()):
        wanted = name.rstrip("*") in partition.split(",") if partition else name.endswith("*")
        clock = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)
        if wanted and clock:
            days, hours, minutes = (int(part or 0) for part in clock.groups())
            limits.append((24 * days + hours) * 60 + minutes)
    return min(limits, default=None)


def job_states(name: str, ids: Collection[str], all_clusters: bool = False) -> dict[str, str]:
    """The state of each job that SLURM answers for, by its id.

    The queue knows of a job until a few minutes after its end. Only then are the accounts asked,
    which a cluster need not keep.

    Args:
        name: The name that the jobs share. Snakemake gives one to each run.
        ids: The jobs.
        all_clusters: Whether some were sent to other clusters.
    """
    options = ["--noheader", "--name", name]
    if all_clusters:
        options += ["--clusters", "all"]
    queued = _ask(["squeue", "--all", "--array", "--states=all", "--format=%i|%T", *options])
    states = dict(queued or {})
    if others := [job for job in ids if job not in states]:
        options += ["--jobs", ",".join(others)]
        recorded = _ask(["sacct", "-X", "--parsable2", "--format=JobID,State", *options])
        states = (recorded or {}) | states
    if queued is not None:  # a controller that is down has forgotten nothing
        states = dict.fromkeys(ids, FORGOTTEN) | states
    return {job: states[job] for job in ids if job in states}


def has_ended(state: str) -> bool:
    """Whether a job in this state will do no more."""
    return state in ENDED or state == FORGOTTEN


def _ask(command: list[str]) -> dict[str, str] | None:
    """The states in lines such as `12|CANCELLED by 1000`, or None if the command fails."""
    try:
        answer = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=QUERY_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return dict(re.findall(r"^\s*([\d_]+)\|([A-Z_]+)", answer.stdout, re.MULTILINE))
