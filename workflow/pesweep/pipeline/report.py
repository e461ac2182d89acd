"""A campaign's report, from the sections of the studies that it has."""

import platform
from importlib.metadata import version

from pesweep.campaign.report import render
from pesweep.files import read_json
from pesweep.pipeline.campaign import Campaign
from pesweep.studies.h2plus import report as h2plus
from pesweep.studies.schnet import report as surfaces
from pesweep.version import __version__

LIBRARIES = "numba", "numpy", "scipy", "pandas", "matplotlib"


def report_page(campaign: Campaign) -> str:
    """The HTML of a finished campaign."""
    sections = []
    versions = {
        "pesweep": __version__,
        "python": platform.python_version(),
        "snakemake": read_json(campaign.folder / "command.json")["snakemake"],
    }
    if campaign.config.h2plus:
        sections += h2plus.sections(campaign.h2plus)
    if campaign.config.surfaces:
        rescore = read_json(campaign.surfaces.rescore_path) if campaign.rescores() else {}
        sections.append(surfaces.section(campaign.surfaces, rescore))
        versions |= rescore.get("versions", {})
    versions |= {name: version(name) for name in LIBRARIES}
    for name, study in campaign.studies.items():
        versions |= {f"{name} fingerprint ({key})": value for key, value in study.sources().items()}
    return render(campaign.folder, sections, campaign.config.to_yaml(), versions)
