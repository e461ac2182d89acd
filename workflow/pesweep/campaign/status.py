"""Which cells and fits are done, which failed and why, and how to rerun each."""

import argparse
import os
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.tasks import Task
from pesweep.files import DamagedFileError, read_json, write_json

# Snakemake's options that say what a campaign is and where it runs, as against what to do now.
KEPT_OPTIONS = {
    ("--profile",): None,
    ("--workflow-profile",): None,
    ("--snakefile", "-s"): None,
    ("--directory", "-d"): None,
    ("--jobs", "-j"): None,
    ("--cores", "-c"): None,
    ("--conda-prefix",): None,
    ("--slurm-qos",): None,
    ("--slurm-status-command",): None,
    ("--configfile", "--configfiles"): "+",
    ("--config", "-C"): "+",
    ("--default-resources", "--default-res"): "+",
    ("--sdm", "--software-deployment-method"): "+",
}
LISTED = 10
CAUSES = {
    "missing": "missing",
    "stale": "stale: it is from other settings, data or code",
    "damaged": "damaged: the file cannot be read",
}


def record_command(results: Path, arguments: Sequence[str], checkout: Path) -> None:
    """Keep enough of this Snakemake call to ask for any one file in the same way."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for names, count in KEPT_OPTIONS.items():
        parser.add_argument(*names, dest=names[0], nargs=count or "?")
    given = vars(parser.parse_known_args(arguments)[0])
    options = []
    for name, value in given.items():
        if value:
            options += [name, value] if isinstance(value, str) else [name, *value]
    folder = Path.cwd()
    if given["--directory"]:  # Snakemake has moved there, and does not say from where
        folder = Path(os.environ.get("PWD", checkout)) if given["--snakefile"] else checkout
    write_json(results / "command.json", {"folder": str(folder), "options": options})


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
    """How one result stands; and unless it is done, why."""

    path: Path
    state: str  # done, failed or missing
    cause: str = ""
    log: str = ""


def _entry(task: Task, attempts: Attempts) -> Entry:
    if (state := task.state()) == "done":
        return Entry(task.path, "done")
    last = attempts.last(task)
    if last and last["failure"]:
        return Entry(task.path, "failed", last["failure"], last["log"])
    if state == "damaged":
        return Entry(task.path, "failed", CAUSES[state], last["log"] if last else "")
    return Entry(task.path, "missing", CAUSES[state])


def survey(folder: Path, tasks: Mapping[str, list[Task]]) -> dict[str, list[Entry]]:
    """How each group of a campaign's `tasks` stands, and which other steps have failed."""
    attempts = Attempts(folder)
    groups = {name: [_entry(task, attempts) for task in group] for name, group in tasks.items()}
    other_failures = [
        Entry(Path(record["path"]), "failed", record["failure"], record["log"])
        for record in attempts.everything(since=(folder / "config.yaml").stat().st_mtime)
        if record["failure"] and not record["fingerprint"]
    ]
    if other_failures:
        groups["other steps"] = other_failures
    return groups


def status_lines(
    folder: Path, tasks: Mapping[str, list[Task]], here: Path, everything: bool
) -> Iterator[str]:
    """What `pesweep status` prints of the campaign in `folder`.

    Args:
        folder: The campaign's results.
        tasks: Its costly results, in named groups.
        here: Where the user is, so that each rerun command works from there.
        everything: Whether to name every task, and not only failed and the first missing ones.
    """
    groups = survey(folder, tasks)
    yield f"{folder.name} ({folder})"
    for name, group in groups.items():
        counts = Counter(entry.state for entry in group)
        states = (f"{counts[state]} {state}" for state in ("done", "failed", "missing"))
        yield f"  {name}: {', '.join(states)}"
    entries = list(dict.fromkeys(entry for group in groups.values() for entry in group))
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
