"""The study's figures, drawn from its tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from pesweep.campaign.plots import (
    BLUE,
    GREY,
    ORANGE,
    VERMILION,
    Plot,
    label_logarithmic,
    panels,
    shared_legend,
)
from pesweep.campaign.table import read_csv
from pesweep.studies.h2plus.config import H2Plus

RATIO_LABEL = r"RMSE$_\mathrm{A}$ / RMSE$_\mathrm{B}$"


def build_figures(config: H2Plus, tables: Path) -> dict[str, Plot]:
    """The study's figures, by file name, from the CSV files in the folder `tables`."""
    crossover = read_csv(tables / "crossover.csv")
    audit = read_csv(tables / "audit.csv")
    ratios = read_csv(tables / "ratios.csv")
    figure, (left, right) = panels(2, size=(3.9, 3.2))
    _draw_crossover(left, crossover, config)
    _draw_audit(right, audit, config)
    shared_legend(figure, columns=4)
    caption = (
        "Left: the first cutoff at which subtracting 1/R no longer helps, with its bracket. "
        "Right: the median ratio at both ends of each audited bracket, at two training budgets."
    )
    return {
        "crossover": Plot("Crossover and audit", caption, figure),
        "ratios": _ratios(ratios[ratios["steps"] == config.steps]),
    }


def _draw_crossover(axes: Axes, rows: pd.DataFrame, config: H2Plus) -> None:
    found = np.isfinite(rows["first_parity_bohr"])
    first = rows["first_parity_bohr"].where(found, config.cutoffs[-1])
    axes.vlines(
        rows.index, rows["bracket_low_bohr"], first, BLUE, linewidth=3, alpha=0.35, label="bracket"
    )
    kinds = {
        "first parity": (found & ~rows["crosses_back"], "D", BLUE),
        "later crosses back": (found & rows["crosses_back"], "D", "white"),
        "no parity up to here": (~found, "^", BLUE),
    }
    for label, (chosen, marker, face) in kinds.items():
        if chosen.any():
            axes.plot(first[chosen], marker, color=BLUE, markerfacecolor=face, label=label)
    for place in rows.index[rows["tie"]]:
        axes.annotate("tie", (place, first[place]), (6, -3), textcoords="offset points", color=GREY)
    axes.set_xticks(rows.index, [f"{weight:g}" for weight in rows["lambda"]])
    axes.set(xlabel="force weight λ", ylabel="crossover C (bohr)", title="(a) Crossover")
    axes.margins(0.1)


def _draw_audit(axes: Axes, rows: pd.DataFrame, config: H2Plus) -> None:
    axes.set_title("(b) Audit")
    if rows.empty:
        axes.text(0.5, 0.5, "This grid has no audited weight.", ha="center", color=GREY)
        axes.set_axis_off()
        return
    for count, place in enumerate(rows.index[~rows["same_side"]]):
        label = "changed sides" if count == 0 else None  # once in the legend
        axes.axvspan(place - 0.4, place + 0.4, color=ORANGE, alpha=0.2, linewidth=0, label=label)
    axes.axhline(1, color=GREY, linestyle="--", linewidth=1, label="parity")
    axes.plot(rows.index - 0.1, rows["ratio"], "o", color=BLUE, label=f"{config.steps:,} steps")
    label = f"{config.audit_steps:,} steps"
    axes.plot(rows.index + 0.1, rows["audit_ratio"], "s", color=VERMILION, label=label)
    ends = zip(rows["lambda"], rows["cutoff_bohr"], strict=True)
    axes.set_xticks(rows.index, [f"{weight:g}\n{cutoff:.2f}" for weight, cutoff in ends])
    axes.set(xlabel="λ, and cutoff (bohr)", ylabel=RATIO_LABEL, yscale="log")
    label_logarithmic(axes.yaxis)


def _ratios(rows: pd.DataFrame) -> Plot:
    figure, all_axes = panels(rows["lambda"].nunique(), size=(3.0, 2.5), sharey=True)
    for axes, (weight, curve) in zip(all_axes, rows.groupby("lambda"), strict=True):
        main = curve[~curve["control"]]
        controls = curve[curve["control"]]
        cutoffs = main["cutoff_bohr"]
        spread = main["ratio_low"], main["ratio_high"]
        axes.axhline(1, color=GREY, linestyle="--", linewidth=1, label="parity")
        axes.fill_between(
            cutoffs, *spread, color=BLUE, alpha=0.2, linewidth=0, label="range of seeds"
        )
        axes.plot(cutoffs, main["ratio"], "o-", color=BLUE, markersize=3, label="median")
        if not controls.empty:
            bars = abs(controls[["ratio_low", "ratio_high"]].T - controls["ratio"])
            style = {"fmt": "D", "color": VERMILION, "markersize": 3, "label": "control"}
            axes.errorbar(controls["cutoff_bohr"], controls["ratio"], bars, **style)
        axes.set(title=f"λ = {weight:g}", xlabel="cutoff (bohr)", yscale="log")
        axes.yaxis.set_major_locator(LogLocator(numticks=12))
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel(RATIO_LABEL)
    shared_legend(figure)
    caption = "The paired ratio of the two schemes' energy errors. Above 1, subtracting 1/R wins."
    return Plot("Ratio against cutoff", caption, figure)
