"""`pesweep init`"""

import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from pesweep.commands.paths import Name, Names, paths_of
from pesweep.data.audit.report import Audit, audit
from pesweep.data.elements import formula
from pesweep.data.reading.labelled import Labelled, read_labelled
from pesweep.data.reading.options import Reading, reading_from
from pesweep.errors import PesweepError
from pesweep.files import PACKAGE, SHIPPED
from pesweep.fitting.recipe import FULL_BUDGETS, recipe

PARTS = "Snakefile", "workflow", "config", "envs", "profiles", "resources"
CONDA_LINE = "software-deployment-method: [conda]\n"
HEADER = """\
# Your data, with the accurate recipe. config/README.md lists every key.
# Give an axis a list, such as `members: [1, 2]`, to compare its values on shared partitions.
# A fit ends at `steps`, or at the first of `iterations` and its FLOP budget, `teraflops`.
"""


@dataclass(frozen=True)
class NewCampaign:
    """The `folder` that `init` laid out, whether its jobs use `conda`, and its data's `audit`."""

    folder: Path
    conda: bool
    audit: Audit | None

    def __str__(self) -> str:
        where = "conda environments" if self.conda else "this Python, without conda"
        lines = [str(self.audit)] if self.audit else []
        lines += [
            f"Laid out a campaign in {self.folder}. Its jobs run in {where}.",
            "Edit config/config.yaml there if you like, and run, in that folder:",
            "  snakemake --profile profiles/local -j2",
        ]
        return "\n".join(lines)


def init(
    directory: Name, data: Names | None = None, conda: bool | None = None, **reading: Any
) -> NewCampaign:
    """Lay out a campaign, with its own copy of the workflow, so that no upgrade retrains it.

    Args:
        directory: Where. It must not hold a campaign already.
        data: The file or files to fit. Without any, it reproduces the two published studies.
        conda: Whether its jobs run in conda environments. By default they do if conda is found.
        **reading: How to read the data: the options of `Reading`, such as `energy_unit="hartree"`.
    """
    folder = Path(directory)
    options = reading_from(reading)
    if taken := [part for part in PARTS if (folder / part).exists()]:
        raise PesweepError(f"{folder} already has {', '.join(taken)}; choose another folder")
    if data is None and options != Reading():
        raise PesweepError("these options say how to read a file, but there is no --data")
    report, config = None, None
    if data is not None:
        read = read_labelled(paths_of(data), options)
        report = audit(read)
        report.require()
        config = _config_for(read, options, folder)
    if conda is None:
        conda = bool(shutil.which("conda"))
    _copy_workflow(folder)
    if config is not None:
        (folder / "config/config.yaml").write_text(config, "utf-8")
    if not conda:
        _do_without_conda(folder)
    return NewCampaign(folder, conda, report)


def _copy_workflow(folder: Path) -> None:
    # Only contents are copied: an installed package's files may be read-only.
    sources = {part: SHIPPED / part for part in PARTS} | {"workflow/pesweep": PACKAGE}
    for part, source in sources.items():
        paths = [source] if source.is_file() else source.rglob("*")
        for path in paths:
            inner = path.relative_to(source)
            if path.is_file() and not {"__pycache__", "shipped"} & set(inner.parts):
                (folder / part / inner).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / part / inner)


def _do_without_conda(folder: Path) -> None:
    for profile in folder.glob("profiles/*/config.yaml"):
        profile.write_text(profile.read_text("utf-8").replace(CONDA_LINE, ""), "utf-8")
    if find_spec("schnetpack"):
        return
    for path in folder.glob("config/*.yaml"):
        with path.open("a", encoding="utf-8") as file:
            file.write("\ntorch_checks: false # they need SchNetPack, or conda\n")


def _config_for(read: Labelled, options: Reading, folder: Path) -> str:
    home = folder.absolute()
    paths = [path.absolute() for path in read.paths]
    files = [str(path.relative_to(home) if path.is_relative_to(home) else path) for path in paths]
    system = {"file": files[0] if len(files) == 1 else files}
    system |= options.model_dump(mode="json", exclude_defaults=True)
    data = read.data
    span_ev = data.energies.max() - data.energies.min()
    settings = recipe(data.numbers, len(data), data.forces is not None, span_ev=span_ev)
    settings |= FULL_BUDGETS[settings["optimizer"]]
    surfaces = {"systems": {formula(data.numbers): system}, **settings, "partitions": 5}
    config = {"name": "default", "surfaces": surfaces}
    return HEADER + yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
