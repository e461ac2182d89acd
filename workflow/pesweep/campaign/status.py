"""Which cells and fits are done, running or failed, why, and how to rerun each failure."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pesweep.campaign.attempts import UNFINISHED, Attempts
from pesweep.campaign.tasks import Task
from pesweep.campaign.workers import active_submissions, is_alive_here
from pesweep.files import DamagedFileError, read_json, write_json

LISTED = 10
CAUSES = {
    "missing": "missing",
    "stale": "stale: it is from other settings, data or code",
    "outdated": "outdated: it is from other code",
    "damaged": "damaged: the file cannot be read",
}


def record_command(
    results: Path, folder: Path, arguments: Sequence[str], targets: Collection[str], version: str
) -> None:
    """Keep a call from `folder` to this `version` of Snakemake, to repeat for other targets."""
    options = list(arguments)
    for target in set(targets) & set(options):
        options.remove(target)
    call = {"folder": str(folder), "options": options, "snakemake": version}
    write_json(results / "command.json", call)


def rerun_command(results: Path, path: Path, here: Path) -> str:
    """The shell line that remakes `path` as the campaign in `results` was run, from `here`."""
    call: dict[str, Any] = {"folder": str(here), "options": ["--profile", "profiles/local", "-j2"]}
    with suppress(FileNotFoundError, DamagedFileError):
        call = read_json(results / "command.json")
    command = shlex.join(["snakemake", str(path), *call["options"]])
    # A folder that is gone has been moved, and its campaign with it.
    elsewhere = Path(call["folder"]).is_dir() and not here.samefile(call["folder"])
    return f"cd {shlex.quote(call['folder'])} && {command}" if elsewhere else command


@dataclass(frozen=True)
class Entry:
    """How one result stands; and unless it is done, why, and the last attempt's log and worker."""

    path: Path
    state: str  # done, running, failed or missing
    cause: str = ""
    log: str = ""
    worker: dict[str, Any] | None = None


def _entry(task: Task, attempts: Attempts) -> Entry:
    if (state := task.state()) == "done":
        return Entry(task.path, "done")
    last = attempts.last(task)
    if last and last["failure"]:
        return Entry(task.path, "failed", last["failure"], last["log"], last.get("worker"))
    if state == "damaged":
        return Entry(task.path, "failed", CAUSES[state], last["log"] if last else "")
    return Entry(task.path, "missing", CAUSES[state])


def _unless_running(entry: Entry, submissions: Mapping[str, str]) -> Entry:
    """An attempt that has not ended is no failure, and nor is one that SLURM is to go on with."""
    if entry.worker is None:
        return entry
    is_unfinished = entry.cause == UNFINISHED
    job = submissions.get(entry.log)
    if job and (is_unfinished or job != entry.worker["slurm_job"]):
        return replace(entry, state="running", cause=f"SLURM job {job}")
    if is_unfinished and is_alive_here(entry.worker):
        return replace(entry, state="running", cause=f"process {entry.worker['pid']}")
    return entry


def survey(
    folder: Path, tasks: Mapping[str, list[Task]], others: Sequence[Task]
) -> dict[str, list[Entry]]:
    """How each group of a campaign's `tasks` stands, and which `others` have failed or run."""
    attempts = Attempts(folder)
    groups = {name: [_entry(task, attempts) for task in group] for name, group in tasks.items()}
    for task in others:
        last = attempts.last(task)
        if last and last["failure"]:
            entry = Entry(task.path, "failed", last["failure"], last["log"], last.get("worker"))
            groups.setdefault("other steps", []).append(entry)
    logs = [entry.log for group in groups.values() for entry in group if entry.log]
    submissions = active_submissions(logs)
    return {
        name: [_unless_running(entry, submissions) for entry in group]
        for name, group in groups.items()
    }


def status_lines(
    folder: Path, groups: Mapping[str, list[Entry]], here: Path, everything: bool
) -> Iterator[str]:
    """What `pesweep status` prints of the campaign in `folder`.

    Args:
        folder: The campaign's results.
        groups: Its `survey`.
        here: Where the user is, so that each rerun command works from there.
        everything: Whether to name every task, and not only failed and the first missing ones.
    """
    yield f"{folder.name} ({folder})"
    for name, group in groups.items():
        counts = Counter(entry.state for entry in group)
        states = [f"{counts[state]} {state}" for state in ("done", "failed", "missing")]
        if counts["running"]:
            states.append(f"{counts['running']} running")
        yield f"  {name}: {', '.join(states)}"
    entries = list({entry.path: entry for group in groups.values() for entry in group}.values())
    for entry in entries:
        if entry.state == "running":
            yield f"running {entry.path} ({entry.cause})"
    for entry in entries:
        if entry.state == "failed":
            yield f"\nfailed  {entry.path}\n  cause: {entry.cause}"
            if entry.log:
                yield f"  log:   {entry.log}"
            yield f"  rerun: {rerun_command(folder, entry.path, here)}"
    missing = [entry for entry in entries if entry.state == "missing"]
    listed = missing if everything else missing[:LISTED]
    for entry in listed:
        if entry.cause == CAUSES["missing"]:
            yield f"missing {entry.path}"
        else:
            yield f"missing {entry.path} ({entry.cause})"
    if len(listed) < len(missing):
        yield f"... and {len(missing) - len(listed)} more; --all lists every one"
    if everything:
        yield from (f"done    {entry.path}" for entry in entries if entry.state == "done")
