"""Figures of the comparison against training depth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from pesweep.campaign.plots import COLOURS, MARKERS, Plot, panels, shared_legend
from pesweep.campaign.table import read_csv
from pesweep.studies.h2plus.figures import RATIO_LABEL

DEPTH_LABELS = {"adam": "Adam steps", "lm": "LM iterations"}
LETTERS = {"A": "A", "B": "B", "tie": "=", "rounding": "·"}


def build_figures(tables: Path) -> dict[str, Plot]:
    """The convergence study's figures, by file name, from the CSV files in the folder `tables`."""
    depths = read_csv(tables / "depth.csv")
    crossovers = read_csv(tables / "depth_crossover.csv")
    return {
        "depth_map": _map(depths),
        "depth_crossover": _crossovers(crossovers, depths["cutoff_bohr"].max()),
        "depth_curves": _curves(depths),
    }


def _grid(depths: pd.DataFrame) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    """A row of panels for each optimiser, and a column for each λ."""
    groups = depths.groupby(["optimizer", "lambda"])
    figure, all_axes = panels(len(groups), depths["lambda"].nunique(), size=(3.6, 3.1))
    for axes, (optimizer, weight) in zip(all_axes, groups.groups, strict=True):
        axes.set(title=f"λ = {weight:g}", xlabel=DEPTH_LABELS[optimizer])
    return figure, zip(all_axes, (rows for _, rows in groups), strict=True)


def _short(depth: int) -> str:
    return f"{depth / 1000:g}k" if depth % 1000 == 0 else str(depth)


def _map(depths: pd.DataFrame) -> Plot:
    figure, grid = _grid(depths)
    colours = ScalarMappable(LogNorm(0.01, 100), "PuOr")
    for axes, rows in grid:
        ratios = rows.pivot(index="cutoff_bohr", columns="depth", values="ratio")
        winners = rows.pivot(index="cutoff_bohr", columns="depth", values="winner")
        shown = ratios.mask(winners == "rounding")
        axes.imshow(shown, colours.cmap, colours.norm, aspect="auto", origin="lower")
        for (row, column), winner in np.ndenumerate(winners.to_numpy()):
            colour = "white" if abs(np.log10(shown.iat[row, column])) > 1 else "black"
            axes.text(column, row, LETTERS[winner], ha="center", va="center", color=colour, size=7)
        axes.set_xticks(range(ratios.shape[1]), map(_short, ratios.columns), size=8)
        axes.set_yticks(range(len(ratios)), [f"{cutoff:.2f}" for cutoff in ratios.index], size=8)
        axes.set_ylabel("cutoff (bohr)")
    figure.colorbar(colours, ax=figure.axes, label=RATIO_LABEL, extend="both", shrink=0.6)
    caption = (
        "The scheme with the lower held-out error: A fits the total energy, and B subtracts 1/R. "
        "A tie is =, and a dot is where both errors are at rounding."
    )
    return Plot("Winner by cutoff and depth", caption, figure)


def _crossovers(rows: pd.DataFrame, last_cutoff: float) -> Plot:
    groups = rows.groupby("optimizer")
    off_scale = last_cutoff + 0.5  # where a curve with no crossover is drawn
    figure, all_axes = panels(len(groups), size=(3.8, 3.0), sharey=True)
    for axes, (optimizer, panel) in zip(all_axes, groups, strict=True):
        for index, (weight, line) in enumerate(panel.groupby("lambda")):
            style = {
                "color": COLOURS[index % len(COLOURS)],
                "marker": MARKERS[index % len(MARKERS)],
            }
            crossover = line["first_parity_bohr"].clip(upper=off_scale)
            axes.plot(
                line["depth"], crossover, markerfacecolor="none", label=f"λ = {weight:g}", **style
            )
        axes.set(xlabel=DEPTH_LABELS[optimizer], ylabel="crossover C (bohr)", xscale="log")
        axes.set_xticks(line["depth"], map(_short, line["depth"]), size=8)
        axes.minorticks_off()
    ticks = np.arange(0, last_cutoff + 0.01, 0.5)
    axes.set_yticks([*ticks, off_scale], [*map(str, ticks), "none"])
    shared_legend(figure)
    return Plot("Crossover against depth", "The first cutoff at parity, at each depth.", figure)


def _curves(depths: pd.DataFrame) -> Plot:
    figure, grid = _grid(depths)
    colours = ScalarMappable(Normalize(0, depths["cutoff_bohr"].max()), colormaps["viridis"])
    for axes, rows in grid:
        for cutoff, curve in rows.groupby("cutoff_bohr"):
            for scheme, dashes in {"a": "-", "b": "--"}.items():
                errors = curve[f"energy_{scheme}_cm"]
                axes.loglog(
                    curve["depth"], errors, dashes, color=colours.to_rgba(cutoff), linewidth=0.9
                )
        axes.set_ylabel("held-out RMSE (cm⁻¹)")
    axes.plot([], [], "k-", label="A: total energy")
    axes.plot([], [], "k--", label="B: 1/R subtracted")
    shared_legend(figure)
    figure.colorbar(colours, ax=figure.axes, label="cutoff (bohr)", shrink=0.6)
    caption = "Both schemes' median errors, from the same starting weights and at the same depths."
    return Plot("Matched learning curves", caption, figure)
