"""One self-contained HTML page for a campaign."""

import json
import platform
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt
from markupsafe import Markup
from PIL import Image

from pesweep import __version__
from pesweep.campaign.attempts import Attempts
from pesweep.campaign.summary import (
    convergence_sentences,
    findings_count,
    picked_sentences,
    verdict_sentence,
)
from pesweep.campaign.surfaces import plan as surfaces
from pesweep.campaign.table import Table
from pesweep.files import read_json
from pesweep.pipeline.campaign import Campaign
from pesweep.studies.h2plus import plan as h2plus

MARKDOWN = MarkdownIt("js-default")  # tables on, and raw HTML off, so text stays text
OPEN_ROWS, MAX_ROWS = 30, 2000


def _table(text: str, csv: str = "") -> dict[str, Any]:
    title, caption, grid = text.split("\n\n", 2)
    lines = grid.splitlines()
    lines[0] = lines[0].replace("_", " ")  # so that long headings wrap
    return {
        "title": title.removeprefix("## "),
        "caption": Markup(MARKDOWN.renderInline(caption)),
        "html": Markup(MARKDOWN.render("\n".join(lines[: MAX_ROWS + 2]))),
        "rows": len(lines) - 2,
        "csv": csv,
    }


def _tables(folder: Path, names: tuple[str, ...]) -> list[dict[str, Any]]:
    paths = (folder / "tables" / name for name in names)
    return [_table(path.with_suffix(".md").read_text("utf-8"), f"{path}.csv") for path in paths]


def _figure(path: Path) -> dict[str, Any]:
    with Image.open(path) as image:
        facts = {"title": image.info["Title"], "caption": image.info["Description"]}
        return facts | {
            "width": int(0.55 * image.width),
            "data": b64encode(path.read_bytes()).decode(),
        }


def _figures(folder: Path, names: Iterable[str]) -> list[dict[str, Any]]:
    return [_figure(folder / f"figures/{name}.png") for name in names]


def _made_here(title: str, caption: str, rows: pd.DataFrame) -> dict[str, Any]:
    return _table(f"{title}\n\n{caption}\n\n{Table(title, caption, rows).markdown()}")


def _gates(verdict: dict[str, Any]) -> dict[str, Any]:
    words = {True: "passed", False: "**failed**", None: "not checked"}
    rows = [
        (name, words[gate["passed"]], f"`{json.dumps(gate['evidence'], ensure_ascii=False)}`")
        for name, gate in verdict["gates"].items()
    ]
    caption = "A failed gate makes the verdict inconclusive."
    return _made_here("Gates", caption, pd.DataFrame(rows, columns=["gate", "result", "evidence"]))


def _times(campaign: Campaign) -> dict[str, Any]:
    finished = [
        record for record in Attempts(campaign.folder).everything() if not record["failure"]
    ]
    rows = (
        pd.DataFrame(finished, columns=["step", "seconds", "peak_mb"])
        .groupby("step")
        .agg(
            count=("seconds", "size"),
            total_seconds=("seconds", "sum"),
            longest_seconds=("seconds", "max"),
            peak_mb=("peak_mb", "max"),
        )
    )
    rows = rows.sort_values("total_seconds", ascending=False).round(2).reset_index()
    return _made_here("Job times", "The latest run of each, without queue waits.", rows)


@dataclass(frozen=True)
class Section:
    """A question and its answer. Its first table comes before its figures, and the rest after."""

    id: str
    title: str
    question: str
    answer: str
    note: str
    tables: list[dict[str, Any]]
    figures: list[dict[str, Any]]


def _h2plus_sections(plan: h2plus.H2PlusPlan) -> Iterator[Section]:
    verdict, tables = read_json(plan.folder / "verdict.json"), _tables(plan.folder, h2plus.TABLES)
    yield Section(
        "h2plus",
        "H₂⁺ force weights",
        "Does a heavier force weight keep moving the 1/R crossover inwards?",
        verdict_sentence(verdict),
        plan.note(),
        [tables[0], _gates(verdict), *tables[1:]],
        _figures(plan.folder, h2plus.FIGURES),
    )
    if plan.config.convergence:
        yield Section(
            "depth",
            "Training depth",
            "Does the crossover stop moving as training goes on?",
            " ".join(convergence_sentences(plan)),
            plan.sample_note(),
            _tables(plan.folder, h2plus.DEPTH_TABLES),
            _figures(plan.folder, h2plus.DEPTH_FIGURES),
        )


def _surfaces_section(plan: surfaces.SurfacesPlan, rescore: dict[str, Any]) -> Section:
    check = "No fit was checked against SchNetPack."
    if rescore.get("largest_differences"):
        check = (
            f"SchNetPack repeats the chosen SchNet fits within {rescore['tolerance_mev']:g} meV."
        )
    question = "How accurate is the fit that validation picks?"
    answer = " ".join(picked_sentences(plan))
    if plan.published and plan.has_schnet():
        question = "Which of the SchNet paper's findings hold on shared partitions?"
        answer = findings_count(plan)
    return Section(
        "surfaces",
        "Surfaces",
        question,
        answer,
        f"{plan.note()} {check * plan.has_schnet()}",
        [table for table in _tables(plan.folder, surfaces.TABLES) if table["rows"]],
        _figures(plan.folder, plan.figures()),
    )


def _versions(campaign: Campaign, elsewhere: dict[str, str]) -> dict[str, Any]:
    """`elsewhere` holds the versions of what runs in other environments."""
    versions = {"pesweep": __version__, "python": platform.python_version()} | elsewhere
    versions |= {
        name: version(name) for name in ("numba", "numpy", "scipy", "pandas", "matplotlib")
    }
    for name, study in campaign.studies.items():
        versions |= {f"{name} fingerprint ({key})": value for key, value in study.sources().items()}
    rows = pd.DataFrame(versions.items(), columns=["what", "version"])
    return _made_here("Versions", "The software and data behind these results.", rows)


def render(campaign: Campaign, snakemake_version: str) -> str:
    config, rescore = campaign.config, {}
    sections = list(_h2plus_sections(campaign.h2plus)) if config.h2plus else []
    if config.surfaces:
        if campaign.rescores():
            rescore = read_json(campaign.surfaces.folder / "rescore.json")
        sections.append(_surfaces_section(campaign.surfaces, rescore))
    environment = Environment(loader=PackageLoader("pesweep.campaign", "."), autoescape=True)
    return environment.get_template("report.html").render(
        name=config.name,
        studies=sections,
        config=config.to_yaml(),
        versions=_versions(
            campaign, {"snakemake": snakemake_version} | rescore.get("versions", {})
        ),
        times=_times(campaign),
        open_rows=OPEN_ROWS,
        most_rows=MAX_ROWS,
    )
