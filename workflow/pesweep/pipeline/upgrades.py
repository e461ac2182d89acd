"""When the code has changed under a campaign: say what it would retrain, and let users choose."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from pesweep.campaign.decisions import Choice
from pesweep.campaign.tasks import FIRST_RELEASE, Task, parts_of
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, read_json, write_json
from pesweep.fingerprint import module_hashes
from pesweep.pipeline.campaign import Campaign

NAMED_MODULES = 5


def _code_path(campaign: Campaign) -> Path:
    return campaign.folder / "code.json"


def _earlier_code(campaign: Campaign) -> dict[str, dict[str, str]]:
    with suppress(FileNotFoundError, DamagedFileError):
        return read_json(_code_path(campaign))["modules"]
    return {}


def record_code(campaign: Campaign) -> None:
    """Keep each module's hash, so that a later run can say which have changed."""
    kinds = {task.code: task.roots for group in campaign.tasks().values() for task in group}
    today = {code: module_hashes(*roots) for code, roots in kinds.items()}
    write_json(_code_path(campaign), {"modules": _earlier_code(campaign) | today})


def _changes(campaign: Campaign, code: str) -> str:
    """What has become of the `code` with this hash, in words. It is empty if nothing has."""
    if code == FIRST_RELEASE:
        return f"pesweep {FIRST_RELEASE} made them"
    earlier = _earlier_code(campaign).get(code)
    if earlier is None:
        return "other code made them"
    today = module_hashes(*earlier)
    changed = sorted(name for name in earlier if earlier[name] != today[name])
    names = ", ".join(changed[:NAMED_MODULES])
    if len(changed) > NAMED_MODULES:
        names += f" and {len(changed) - NAMED_MODULES} more modules"
    return f"the code has changed in {names}" if changed else ""


def _outdated(campaign: Campaign) -> dict[str, dict[Task, str]]:
    """The results that await a decision, each with the reason, in the groups of `status`."""
    changes = cache(partial(_changes, campaign))
    groups: dict[str, dict[Task, str]] = {}
    for name, group in campaign.tasks().items():
        for task in group:
            if task.state() != "outdated":
                continue
            # A setting such as `engine` also chooses other code, but the user asked for that.
            if reason := changes(parts_of(task.stored_fingerprint())[1]):
                groups.setdefault(name, {})[task] = reason
    return groups


def question(earlier: Campaign, today: Campaign, command: str = "pesweep") -> str | None:
    """What must be decided before a campaign runs again, or None if nothing must.

    Args:
        earlier: The campaign as it was last started.
        today: As it is about to be.
        command: How to call the pesweep whose code it runs.
    """
    outdated = _outdated(earlier)
    if not outdated:
        return None
    lines = [f"Today's code would make these results of {earlier.folder} again:"]
    for name, reasons in outdated.items():
        lines.append(f"  {len(reasons):,} {name}: {next(iter(reasons.values()))}")
    known = {(task.path, task.inputs) for group in earlier.tasks().values() for task in group}
    wanted = {(task.path, task.inputs) for group in today.tasks().values() for task in group}
    if others := len(wanted - known):
        lines.append(
            f"Either way, {others:,} are made because their settings differ from the last run's. "
            f"To run as before, give --configfile {earlier.config_path}."
        )
    where = shlex.join([earlier.config.name, "-d", str(Path.cwd())])
    lines += [
        "Nothing is replaced until you choose one of these, and then run Snakemake again:",
        f"  {command} keep {where}     # they count as current",
        f"  {command} retrain {where}  # they are trained again; labels only with --labels",
    ]
    return "\n".join(lines)


def _inputs_of_first_release(campaign: Campaign) -> dict[Path, str]:
    """Today's hash of the inputs of each cell and fit, if 0.1.0 ran the campaign to its end.

    Its fingerprints cannot be taken apart. But it wrote a report only once every result was
    current, and removed the report as soon as a run began with other settings.
    """
    from pesweep.data.dataset import Dataset

    if not campaign.report_path.is_file() or _code_path(campaign).is_file():
        return {}
    inputs = {task.path: task.inputs for group in campaign.tasks().values() for task in group}
    if campaign.config.surfaces:
        plan = campaign.surfaces
        for system, fits in plan.fits.items():
            digest = Dataset.load(plan.dataset_path(system)).digest()
            inputs |= {plan.model_path(fit): plan.inputs(fit, digest) for fit in fits.values()}
    return inputs


def decide(campaign: Campaign, choice: Choice, labels: Choice) -> Iterator[str]:
    """Settle what becomes of the outdated results, and say so.

    Args:
        campaign: As it was last started.
        choice: For its cells, fits and datasets.
        labels: For its batches of labels.
    """
    groups = {name: list(tasks) for name, tasks in _outdated(campaign).items()}
    batches = set()
    if campaign.config.surfaces:
        plan = campaign.surfaces
        batches = {task for group in plan.batches.values() for task in group}
        datasets = [plan.dataset(system) for system in plan.systems]
        groups["datasets"] = [task for task in datasets if task.state() == "outdated"]
    groups = {name: group for name, group in groups.items() if group}
    if not groups:
        yield f"{campaign.folder} has no results from other code that await a decision."
        return
    first_release = _inputs_of_first_release(campaign) if choice == "keep" else {}
    for name, group in groups.items():
        chosen = labels if group[0] in batches else choice
        settled = [_settle(task, chosen, first_release, task in batches) for task in group]
        if chosen == "replace":
            yield f"The next run makes {len(group):,} {name} again."
        elif all(settled):
            yield f"Kept {len(group):,} {name}."
        elif name != "datasets":  # those are read again, which shows whether they have changed
            yield (
                f"Cannot keep {len(group):,} {name}: {FIRST_RELEASE} did not finish this campaign, "
                "so they may be from other settings. Finish it with that release, or retrain them."
            )
    for study in campaign.studies.values():
        study.decisions.save(study.folder)


def _settle(task: Task, choice: Choice, first_release: dict[Path, str], is_batch: bool) -> bool:
    """Record the choice, unless it is to keep a result whose inputs are unknown."""
    stored = task.stored_fingerprint()
    code = parts_of(stored)[1]
    # In 0.1.0 a batch's fingerprint was the hash of its inputs alone, as it is now.
    if choice == "keep" and code == FIRST_RELEASE and not is_batch:
        if task.path not in first_release:
            return False
        task.decisions.inputs[stored] = first_release[task.path]
    task.decisions.choose(code, task.code, choice)
    return True


def check_points(campaign: Campaign, system: str, digest: str) -> None:
    """Raise if today's code gives a fitted system other points, and nobody has agreed to that."""
    from pesweep.data.dataset import Dataset

    plan = campaign.surfaces
    task = plan.dataset(system)
    fitted = sum(plan.model_path(fit).is_file() for fit in plan.fits[system].values())
    if not fitted or task.state() != "outdated":
        return
    inputs, code = parts_of(task.stored_fingerprint())
    was_asked_for = code != FIRST_RELEASE and inputs != task.inputs
    if was_asked_for or Dataset.load(task.path).digest() == digest:
        return
    name = campaign.config.name
    message = (
        f"Today's code gives {system} other points, or groups them otherwise, which would retrain "
        f"its {fitted:,} fits. Nothing was replaced. To go ahead, run `pesweep retrain {name}`."
    )
    if code != FIRST_RELEASE:
        message += f" To keep the earlier points and fits, run `pesweep keep {name}`."
    raise PesweepError(message)
