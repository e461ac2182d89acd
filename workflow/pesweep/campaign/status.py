"""Which cells and fits are done, which failed and why, and how to rerun each."""

import argparse
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.tasks import Task
from pesweep.files import DamagedFileError, read_json, write_json
from pesweep.pipeline.campaign import Campaign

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


def record_command(campaign: Campaign, arguments: Sequence[str], checkout: Path) -> None:
    """Keep enough of this Snakemake call to ask for any one file in the same way."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for names, count in KEPT_OPTIONS.items():
        parser.add_argument(*names, dest=names[0], nargs=count or "?")
    given = vars(parser.parse_known_args(arguments)[0])
    options = [
        word
        for name, value in given.items()
        if value
        for word in (name, *([value] if isinstance(value, str) else value))
    ]
    folder = Path.cwd()
    if given["--directory"]:  # Snakemake has moved there, and does not say from where
        folder = Path(os.environ.get("PWD", checkout)) if given["--snakefile"] else checkout
    write_json(campaign.folder / "command.json", {"folder": str(folder), "options": options})


def rerun_command(campaign: Campaign, path: Path, here: Path) -> str:
    call: dict[str, Any] = {"folder": str(here), "options": ["--profile", "profiles/local", "-j2"]}
    with suppress(FileNotFoundError, DamagedFileError):
        call = read_json(campaign.folder / "command.json")
    command = shlex.join(["snakemake", str(path), *call["options"]])
    # A folder that is gone has been moved, and its campaign with it.
    elsewhere = Path(call["folder"]).is_dir() and not here.samefile(call["folder"])
    return f"cd {shlex.quote(call['folder'])} && {command}" if elsewhere else command


@dataclass(frozen=True)
class Entry:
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


def survey(campaign: Campaign) -> dict[str, list[Entry]]:
    attempts, groups = Attempts(campaign.folder), {}
    if campaign.config.h2plus:
        plan = campaign.h2plus
        groups["H2+ cells"] = [plan.task(cell) for cell in plan.main_cells()]
        with suppress(FileNotFoundError, DamagedFileError):  # the audit is yet to be chosen
            groups["H2+ audit cells"] = [plan.task(cell) for cell in plan.audit_cells()]
        if plan.config.convergence:
            groups["H2+ convergence cells"] = [plan.task(cell) for cell in plan.depth_cells()]
    if campaign.config.surfaces:
        for system, batches in campaign.surfaces.batches.items():
            groups[f"{system} batches of labels"] = batches
        for system, fits in campaign.surfaces.fits.items():
            groups[f"{system} fits"] = [campaign.surfaces.task(fit) for fit in fits.values()]
    entries = {name: [_entry(task, attempts) for task in tasks] for name, tasks in groups.items()}
    other_failures = [
        Entry(Path(record["path"]), "failed", record["failure"], record["log"])
        for record in attempts.everything(since=campaign.config_path.stat().st_mtime)
        if record["failure"] and not record["fingerprint"]
    ]
    return entries | ({"other steps": other_failures} if other_failures else {})


def status_lines(campaign: Campaign, here: Path, everything: bool) -> Iterator[str]:
    groups = survey(campaign)
    yield f"{campaign.config.name} ({campaign.folder})"
    for name, entries in groups.items():
        counts = (
            f"{sum(e.state == s for e in entries)} {s}" for s in ("done", "failed", "missing")
        )
        yield f"  {name}: {', '.join(counts)}"
    entries = list(dict.fromkeys(entry for group in groups.values() for entry in group))
    for entry in entries:
        if entry.state == "failed":
            yield f"\nfailed  {entry.path}\n  cause: {entry.cause}"
            yield from [f"  log:   {entry.log}"] * bool(entry.log)
            yield f"  rerun: {rerun_command(campaign, entry.path, here)}"
    missing = [entry for entry in entries if entry.state == "missing"]
    for entry in missing if everything else missing[:LISTED]:
        yield f"missing {entry.path}" + f" ({entry.cause})" * (entry.cause != "missing")
    if everything:
        yield from (f"done    {entry.path}" for entry in entries if entry.state == "done")
    elif len(missing) > LISTED:
        yield f"... and {len(missing) - LISTED} more; --all lists every one"
