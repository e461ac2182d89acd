"""A table as CSV with every digit, and as captioned text for reading."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from pesweep.files import read_json, write_json, write_text

MAX_REPORTED_ROWS = 2000


@dataclass(frozen=True)
class ShownTable:
    """A table as a report shows it: its cells are text, and the first rows stand for a long one."""

    title: str
    caption: str  # in Markdown
    headings: list[str]
    alignments: list[str]  # "left" or "right"
    cells: list[list[str]]
    rows: int  # in the whole table
    csv: str = ""  # the file that has them all

    @classmethod
    def read(cls, stem: Path) -> "ShownTable":
        """The one that `Table.write` left for the report."""
        return cls(**read_json(shown_path(stem))["table"])


def shown_path(stem: Path) -> Path:
    """Where the report finds the table that is written under `stem`."""
    return stem.with_suffix(".json")


@dataclass(frozen=True)
class Table:
    """Rows of results with their title and caption. Text shows `digits` significant figures."""

    title: str
    caption: str
    rows: pd.DataFrame
    digits: int = 4

    def _cells(self, rows: pd.DataFrame) -> list[list[str]]:
        return [[self._text(value) for value in row] for row in rows.to_numpy(object)]

    def _alignments(self) -> list[str]:
        return ["right" if kind.kind in "if" else "left" for kind in self.rows.dtypes]

    def _text(self, value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:.{self.digits}g}".replace("inf", "∞")
        return str(value)

    def markdown(self) -> str:
        """The rows as a Markdown table."""
        cells = [[cell.replace("|", r"\|") for cell in row] for row in self._cells(self.rows)]
        options = {"disable_numparse": True, "colalign": self._alignments()} if cells else {}
        return tabulate(cells, list(self.rows.columns), "pipe", **options)

    def shown(self, note: str = "", csv: str = "") -> ShownTable:
        """As a report shows it, with the `note` after its caption."""
        return ShownTable(
            self.title,
            f"{self.caption} {note}".strip(),
            [str(column) for column in self.rows.columns],
            self._alignments(),
            self._cells(self.rows[:MAX_REPORTED_ROWS]),
            len(self.rows),
            csv,
        )

    def write(self, stem: Path, note: str) -> None:
        """Write CSV, Markdown, and the report's JSON. `note` says what budget they come from."""
        csv = stem.with_suffix(".csv")
        write_csv(csv, self.rows)
        text = f"## {self.title}\n\n{self.caption} {note}\n\n{self.markdown()}\n"
        write_text(stem.with_suffix(".md"), text)
        write_json(shown_path(stem), {"table": asdict(self.shown(note, str(csv)))})


def write_csv(path: Path, rows: pd.DataFrame) -> None:
    """Write the rows with every digit, whole or not at all."""
    write_text(path, rows.to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path, types: dict[str, str] | None = None) -> pd.DataFrame:
    """Only a blank is missing, and a system's name stays text, whatever it looks like."""
    blanks = {"keep_default_na": False, "na_values": [""]}
    types = {"system": "str"} | (types or {})
    return pd.read_csv(path, dtype=types, float_precision="round_trip", **blanks)
