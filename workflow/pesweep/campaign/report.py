"""One self-contained HTML page for a campaign, from its studies' sections."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt
from markupsafe import Markup
from PIL import Image

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.table import ShownTable, Table

MARKDOWN = MarkdownIt("js-default")  # raw HTML is off, so text stays text
OPEN_ROWS = 30  # a longer table is folded away
IMAGE_SCALE = 0.55  # screen pixels for each of a PNG's


@dataclass(frozen=True)
class ShownFigure:
    """A PNG in base 64, with the title and caption that it carries."""

    title: str
    caption: str
    width: int
    data: str


@dataclass(frozen=True)
class Section:
    """A question and its answer. Its first table comes before its figures, and the rest after."""

    id: str
    title: str
    question: str
    answer: list[str]  # in sentences
    note: str
    tables: list[ShownTable]
    figures: list[ShownFigure]


def read_tables(study: Path, names: Iterable[str]) -> list[ShownTable]:
    """Those of these tables, in a study's folder, that have any rows."""
    tables = [ShownTable.read(study / "tables" / name) for name in names]
    return [table for table in tables if table.rows]


def read_figures(study: Path, names: Iterable[str]) -> list[ShownFigure]:
    """These figures, from a study's folder."""
    figures = []
    for name in names:
        path = study / f"figures/{name}.png"
        with Image.open(path) as image:
            title, caption = image.info["Title"], image.info["Description"]
            width = int(IMAGE_SCALE * image.width)
        figures.append(ShownFigure(title, caption, width, b64encode(path.read_bytes()).decode()))
    return figures


def _job_times(folder: Path) -> ShownTable:
    finished = [record for record in Attempts(folder).everything() if not record["failure"]]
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
    return Table("Job times", "The latest run of each, without queue waits.", rows).shown()


def render(
    folder: Path, sections: Sequence[Section], config: str, versions: Mapping[str, str]
) -> str:
    """The page for the campaign in `folder`, with its `config` as YAML and its `versions`."""
    version_rows = pd.DataFrame(versions.items(), columns=["what", "version"])
    caption = "The software and data behind these results."
    environment = Environment(loader=PackageLoader("pesweep.campaign", "."), autoescape=True)
    environment.filters["markdown"] = lambda text: Markup(MARKDOWN.renderInline(text))
    return environment.get_template("report.html").render(
        name=folder.name,
        studies=sections,
        config=config,
        versions=Table("Versions", caption, version_rows).shown(),
        times=_job_times(folder),
        open_rows=OPEN_ROWS,
    )
