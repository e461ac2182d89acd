"""`pesweep init`"""

import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from pesweep.data.audit.report import Audit, audit
from pesweep.data.elements import formula
from pesweep.data.reading.labelled import Labelled, read_labelled
from pesweep.data.reading.options import Reading, reading_from
from pesweep.errors import PesweepError
from pesweep.files import PACKAGE, SHIPPED
from pesweep.fitting.recipe import recipe

PARTS = "Snakefile", "workflow", "config", "envs", "profiles", "resources"
CONDA_LINE = "software-deployment-method: [conda]\n"
HEADER = """\
# Your data, with the accurate recipe. config/README.md lists every key.
# Give an axis a list, such as `degree: [2, 3]`, to compare its values on shared partitions.
# A fit ends at `iterations` or at `teraflops`, whichever comes first.
"""


@dataclass(frozen=True)
class Started:
    folder: Path
    conda: bool
    audit: Audit | None

    def __str__(self) -> str:
        where = "conda environments" if self.conda else "this Python, without conda"
        return (
            f"{self.audit}\n" * bool(self.audit)
            + f"Laid out a campaign in {self.folder}. Its jobs run in {where}.\n"
            + "Edit config/config.yaml there if you like, and run, in that folder:\n"
            + "  snakemake --profile profiles/local -j2"
        )


def init(
    directory: str | PathLike[str],
    data: str | PathLike[str] | None = None,
    conda: bool | None = None,
    **reading: Any,
) -> Started:
    """Lay out a campaign, with its own copy of the workflow, so that no upgrade retrains it.

    By default its jobs use conda if that is on the PATH.
    """
    folder, options = Path(directory), reading_from(reading)
    if taken := [part for part in PARTS if (folder / part).exists()]:
        raise PesweepError(f"{folder} already has {', '.join(taken)}; choose another folder")
    if data is None and options != Reading():
        raise PesweepError("these options say how to read a file, but there is no --data")
    read = None if data is None else read_labelled(Path(data), options)
    report = None if read is None else audit(read)
    if report:
        report.require()
    conda = bool(shutil.which("conda")) if conda is None else conda
    _copy_workflow(folder)
    config = folder / "config/config.yaml"
    if read:
        config.write_text(_config_for(read, options, folder), "utf-8")
    if not conda:
        for profile in folder.glob("profiles/*/config.yaml"):
            profile.write_text(profile.read_text("utf-8").replace(CONDA_LINE, ""), "utf-8")
        for path in folder.glob("config/*.yaml") if not find_spec("schnetpack") else ():
            with path.open("a", encoding="utf-8") as file:
                file.write("\ntorch_checks: false # they need SchNetPack, or conda\n")
    return Started(folder, conda, report)


def _copy_workflow(folder: Path) -> None:
    # Only contents are copied: an installed package's files may be read-only.
    sources = {part: SHIPPED / part for part in PARTS} | {"workflow/pesweep": PACKAGE}
    for part, source in sources.items():
        for path in [source] if source.is_file() else source.rglob("*"):
            inner = path.relative_to(source)
            if path.is_file() and not {"__pycache__", "shipped"} & set(inner.parts):
                (folder / part / inner).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / part / inner)


def _config_for(read: Labelled, options: Reading, folder: Path) -> str:
    path, home = read.path.absolute(), folder.absolute()
    file = path.relative_to(home) if path.is_relative_to(home) else path
    system = {"file": str(file)} | options.model_dump(mode="json", exclude_defaults=True)
    settings = recipe(read.data.numbers, read.data.forces is not None)
    surfaces = {"systems": {formula(read.data.numbers): system}, **settings, "partitions": 5}
    config = {"name": "default", "h2plus": None, "surfaces": surfaces}
    return HEADER + yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
