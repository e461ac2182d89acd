"""One self-contained HTML page for a campaign."""

import json
import platform
from base64 import b64encode
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt
from markupsafe import Markup
from PIL import Image

from pesweep import __version__
from pesweep.analysis.tables import Table
from pesweep.campaign.plan import Campaign
from pesweep.campaign.summary import convergence_sentences, findings_count, verdict_sentence
from pesweep.files import read_json
from pesweep.studies.h2plus import plan as h2plus
from pesweep.studies.surfaces import plan as surfaces
from pesweep.tasks import Attempts

MARKDOWN = MarkdownIt("js-default")  # tables on, and raw HTML off, so text stays text
OPEN_ROWS, MOST_ROWS = 30, 2000


def _table(text: str, csv: str = "") -> dict[str, Any]:
    title, caption, grid = text.split("\n\n", 2)
    lines = grid.splitlines()
    lines[0] = lines[0].replace("_", " ")  # so that long headings wrap
    return {
        "title": title.removeprefix("## "),
        "caption": Markup(MARKDOWN.renderInline(caption)),
        "html": Markup(MARKDOWN.render("\n".join(lines[: MOST_ROWS + 2]))),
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


def render(campaign: Campaign, snakemake_version: str) -> str:
    versions = {
        "pesweep": __version__,
        "python": platform.python_version(),
        "snakemake": snakemake_version,
    }
    versions |= {
        name: version(name) for name in ("numba", "numpy", "scipy", "pandas", "matplotlib")
    }
    studies = []
    if campaign.config.h2plus:
        folder = campaign.h2plus.folder
        verdict = read_json(folder / "verdict.json")
        first, *rest = _tables(folder, h2plus.TABLES)
        studies.append(
            {
                "id": "h2plus",
                "title": "H₂⁺ force weights",
                "question": "Does a heavier force weight keep moving the 1/R crossover inwards?",
                "answer": verdict_sentence(verdict),
                "note": campaign.h2plus.note(),
                "headline": first,
                "tables": [_gates(verdict), *rest],
                "figures": [_figure(folder / f"figures/{name}.png") for name in h2plus.FIGURES],
            }
        )
    if campaign.config.h2plus and campaign.config.h2plus.convergence:
        first, *rest = _tables(folder, h2plus.DEPTH_TABLES)
        studies.append(
            {
                "id": "depth",
                "title": "Training depth",
                "question": "Does the crossover stop moving as training goes on?",
                "answer": " ".join(convergence_sentences(campaign.h2plus)),
                "note": campaign.h2plus.sample_note(),
                "headline": first,
                "tables": rest,
                "figures": [_figure(folder / f"figures/{n}.png") for n in h2plus.DEPTH_FIGURES],
            }
        )
    if campaign.config.surfaces:
        plan = campaign.surfaces
        check = "The chosen fits were not checked against SchNetPack."
        if campaign.config.torch_checks:
            rescore = read_json(plan.folder / "rescore.json")
            versions |= rescore["versions"]
            check = f"SchNetPack repeats the chosen fits within {rescore['tolerance_mev']:g} meV."
        first, *rest = _tables(plan.folder, surfaces.TABLES)
        studies.append(
            {
                "id": "surfaces",
                "title": "Reactive surfaces",
                "question": "Which of the paper's findings hold on shared partitions?",
                "answer": findings_count(plan),
                "note": f"{plan.note()} {check}",
                "headline": first,
                "tables": rest,
                "figures": [
                    _figure(plan.folder / f"figures/{name}.png") for name in plan.figures()
                ],
            }
        )
    for name, study in campaign.studies.items():
        versions |= {f"{name} fingerprint ({key})": value for key, value in study.sources().items()}
    rows = pd.DataFrame(versions.items(), columns=["what", "version"])
    environment = Environment(loader=PackageLoader("pesweep.campaign", "."), autoescape=True)
    return environment.get_template("report.html").render(
        name=campaign.config.name,
        studies=studies,
        config=campaign.config.to_yaml(),
        versions=_made_here("Versions", "The software and data behind these results.", rows),
        times=_times(campaign),
        open_rows=OPEN_ROWS,
        most_rows=MOST_ROWS,
    )
