"""One look for every figure, and how figures are saved."""

import textwrap
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from pesweep.files import atomic

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
ORANGE = "#E69F00"
SKY = "#56B4E9"
PURPLE = "#CC79A7"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE)
GREY = "#666666"
MARKERS = "os^Dv<"
DASHES = ("-", "--", ":", "-.")
DOTS = {"s": 4, "alpha": 0.5, "linewidths": 0, "color": BLUE, "rasterized": True}

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 8,
        "lines.linewidth": 1.3,
        "lines.markersize": 5,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    }
)


def panels(
    count: int, max_columns: int = 3, size: tuple[float, float] = (3.4, 2.9), **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of panels.

    Args:
        count: How many panels there are.
        max_columns: The maximum number of panels in a row.
        size: One panel's width and height, in inches.
        **sharing: Matplotlib's `sharex` and `sharey`.

    Returns:
        The figure, and its `count` axes in reading order.
    """
    rows = ceil(count / max_columns)
    columns = ceil(count / rows)
    width, height = size
    figure = Figure((width * columns, height * rows + 0.3), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def label_logarithmic(axis: Axis) -> None:
    """Plain numbers on a logarithmic axis, closer together the less it spans."""
    low, high = axis.get_view_interval()
    decades = np.log10(high / low)
    if decades > 2.5:
        leading_digits = [1]
    elif decades > 0.8:
        leading_digits = [1, 2, 5]
    else:
        leading_digits = list(range(1, 10))
    axis.set_major_locator(LogLocator(subs=leading_digits))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def shared_legend(figure: Figure, columns: int = 6) -> None:
    """Put one legend above all panels, with each label once, in at most `columns` columns."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = min(columns, int(figure.get_figwidth() / 1.5))
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns)


@dataclass(frozen=True)
class Plot:
    """A finished figure, with the title and caption that the report shows beside it."""

    title: str
    caption: str
    figure: Figure

    def write(self, stem: Path, note: str) -> None:
        """Save as PNG and PDF, each with the title and caption in its metadata.

        Args:
            stem: The path, without a suffix.
            note: A footer that says what budget the numbers come from.
        """
        footer = textwrap.fill(note, int(17 * self.figure.get_figwidth()))
        self.figure.supxlabel(footer, fontsize=7, color=GREY)
        metadata = {
            ".png": {"Title": self.title, "Description": self.caption},
            ".pdf": {"Title": self.title, "Subject": self.caption, "CreationDate": None},
        }
        for suffix, fields in metadata.items():
            with atomic(stem.with_suffix(suffix)) as temporary:
                self.figure.savefig(temporary, dpi=200, metadata=fields)
