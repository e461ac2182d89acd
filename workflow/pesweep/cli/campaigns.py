"""The commands that work on the results of campaigns."""

import shlex
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from pesweep.campaign.status import status_lines, survey
from pesweep.errors import PesweepError
from pesweep.files import PACKAGE
from pesweep.pipeline import upgrades
from pesweep.pipeline.campaign import Campaign
from pesweep.pipeline.runner import run
from pesweep.pipeline.steps import Steps
from pesweep.pipeline.summary import summary_lines


def _status(campaign: Campaign, here: Path, everything: bool) -> Iterator[str]:
    others = [step.task() for step in Steps(campaign).recorded()]
    groups = survey(campaign.folder, campaign.tasks(), others)
    yield from status_lines(campaign.folder, groups, here, everything)
    if question := upgrades.question(campaign, campaign):
        yield f"\n{question}"


def _keep(campaign: Campaign) -> Iterator[str]:
    yield from upgrades.decide(campaign, "keep", "keep")
    if campaign.config.surfaces:
        for system in campaign.surfaces.systems:
            # Only reading its files again can show that a dataset of 0.1.0 is current.
            if campaign.surfaces.dataset(system).state() == "outdated":
                run("build_dataset", [system], campaign.config.name)


def _check_same_code(library: Path, command: str) -> None:
    """A folder from `pesweep init` has its own code, which alone can judge its results."""

    def sources(package: Path) -> set[bytes]:
        paths = set(package.rglob("*.py")) - set(package.glob("shipped/**/*.py"))
        return {path.read_bytes() for path in paths}

    own = library / "pesweep"
    if own.is_dir() and sources(own) != sources(PACKAGE):
        raise PesweepError(
            f"These campaigns run the pesweep in {library}, which differs from this one. "
            f"Put PYTHONPATH={shlex.quote(str(library))} before `pesweep {command}`."
        )


def run_on_campaigns(
    command: str, names: list[str], directory: Path, everything: bool = False, labels: bool = False
) -> None:
    """Run `status`, `summary`, `keep` or `retrain`, on the named campaigns or else on all."""
    found = sorted(path.parent.name for path in directory.glob("results/*/config.yaml"))
    if not found:
        raise PesweepError(f"No campaign has run in {directory.resolve()}; see --directory.")
    if command != "summary":
        _check_same_code(directory / "workflow", command)
    here = Path.cwd()
    with chdir(directory):
        for campaign in map(Campaign.stored, names or found):
            if command == "status":
                lines = _status(campaign, here, everything)
            elif command == "summary":
                lines = summary_lines(campaign)
            elif command == "keep":
                lines = _keep(campaign)
            else:
                lines = upgrades.decide(campaign, "replace", "replace" if labels else "keep")
            for line in lines:
                print(line)
