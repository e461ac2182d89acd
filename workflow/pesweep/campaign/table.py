"""A table as CSV with every digit, and as captioned Markdown for reading."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from pesweep.files import write_text


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    rows: pd.DataFrame
    digits: int = 4

    def markdown(self) -> str:
        cells = [[self._text(value) for value in row] for row in self.rows.to_numpy(object)]
        alignment = ["right" if kind.kind in "if" else "left" for kind in self.rows.dtypes]
        options = {"disable_numparse": True, "colalign": alignment} if cells else {}
        return tabulate(cells, list(self.rows.columns), "pipe", **options)

    def _text(self, value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:.{self.digits}g}".replace("inf", "∞")
        return str(value).replace("|", r"\|")

    def write(self, stem: Path, note: str) -> None:
        """`note` says what budget the numbers come from."""
        write_csv(stem.with_suffix(".csv"), self.rows)
        text = f"## {self.title}\n\n{self.caption} {note}\n\n{self.markdown()}\n"
        write_text(stem.with_suffix(".md"), text)


def write_csv(path: Path, rows: pd.DataFrame) -> None:
    write_text(path, rows.to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path, types: dict[str, str] | None = None) -> pd.DataFrame:
    """Only a blank is missing, and a system's name stays text, whatever it looks like."""
    blanks = {"keep_default_na": False, "na_values": [""]}
    types = {"system": "str"} | (types or {})
    return pd.read_csv(path, dtype=types, float_precision="round_trip", **blanks)
