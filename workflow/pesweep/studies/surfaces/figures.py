"""The study's figures. Those that cover the whole grid of fits are drawn here."""

from math import inf

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from pesweep.analysis.figures import COLOURS, DASHES, GREY, MARKERS, Plot, panels, shared_legend
from pesweep.analysis.tables import read_csv
from pesweep.studies.surfaces.display import UNITS
from pesweep.studies.surfaces.error_figures import ChosenFigures
from pesweep.studies.surfaces.plan import SurfacesPlan
from pesweep.studies.surfaces.tables import read_scores

ACTIVATIONS = {
    "shifted_softplus": lambda x: np.logaddexp(0, x) - np.log(2),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(0, x),
}


def build_figures(plan: SurfacesPlan) -> dict[str, Plot]:
    fits = read_csv(plan.folder / "tables/fits.csv")
    chosen = ChosenFigures(plan, fits)
    draw = {
        "rmse": lambda: _rmse(plan, fits),
        "energy_errors": chosen.energy_errors,
        "force_errors": chosen.force_errors,
        "contours": chosen.contours,
        "windows": chosen.windows,
        "learning_curves": lambda: _learning_curves(plan, fits),
        "activations": _activations,
    }
    return {name: draw[name]() for name in plan.figures()}


def _panel_title(plan: SurfacesPlan, system: str, rho: float) -> str:
    return f"{plan.systems[system].title}, " + ("energy only" if rho == inf else f"ρ = {rho:g}")


def _size_label(blocks: int, width: int, fits: pd.DataFrame) -> str:
    return f"{blocks} blocks" + f", width {width}" * (fits["width"].nunique() > 1)


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    decades = np.log10(high / low)
    subs = (1,) if decades > 3 else (1, 2, 5) if decades > 0.8 else range(1, 10)
    axes.yaxis.set_major_locator(LogLocator(subs=subs))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def _rmse(plan: SurfacesPlan, fits: pd.DataFrame) -> Plot:
    unit, groups = UNITS[plan.config.display_unit], fits.groupby(["system", "rho"], sort=False)
    figure, all_axes = panels(len(groups), size=(3.0, 2.6))
    for axes, ((system, rho), panel) in zip(all_axes, groups, strict=True):
        sizes = panel.groupby(["blocks", "width"])
        for place, (_, rows) in enumerate(sizes):
            for activation, errors in rows.groupby("activation", sort=False)["test_rmse_mev"]:
                index = list(ACTIVATIONS).index(activation)
                x, y = place + 0.25 * (index - 1), unit.per_mev * errors
                style = {"color": COLOURS[index], "label": activation.replace("_", " ")}
                axes.plot([x] * len(y), y, MARKERS[index], markerfacecolor="none", **style)
                axes.hlines(y.median(), x - 0.1, x + 0.1, "black")
        axes.plot([], [], color="black", label="median")
        labels = [
            _size_label(blocks, width, fits).replace(", ", "\n") for blocks, width in sizes.groups
        ]
        axes.set_xticks(range(len(sizes)), labels)
        axes.set(title=_panel_title(plan, system, rho), ylabel=f"test RMSE ({unit.label})")
        axes.set_ylim(0, 1.08 * unit.per_mev * panel["test_rmse_mev"].max())
    shared_legend(figure)
    return Plot("Test energy RMSE", "Each marker is one partition.", figure)


def _learning_curves(plan: SurfacesPlan, fits: pd.DataFrame) -> Plot:
    unit, settings = UNITS[plan.config.display_unit], ["activation", "blocks", "width"]
    curves = read_scores(plan, "curves").merge(fits[["path", "rho", *settings]], on="path")
    groups, sizes = curves.groupby(["system", "rho"], sort=False), fits.groupby(settings[1:]).groups
    figure, all_axes = panels(len(groups), size=(3.0, 2.6))
    for axes, ((system, rho), panel) in zip(all_axes, groups, strict=True):
        for (activation, blocks, width), rows in panel.groupby(settings, sort=False):
            axes.plot(
                unit.per_mev * rows.groupby("step")["validation_rmse_mev"].median(),
                color=COLOURS[list(ACTIVATIONS).index(activation)],
                linestyle=DASHES[list(sizes).index((blocks, width)) % len(DASHES)],
                label=f"{activation.replace('_', ' ')}, {_size_label(blocks, width, fits)}",
            )
        axes.set(title=_panel_title(plan, system, rho), xscale="log")
        axes.set(xlabel="step", ylabel=f"validation RMSE ({unit.label})")
        _logarithmic(axes)
    shared_legend(figure, columns=3)
    caption = "The validation energy RMSE of the best weights so far: the median over partitions."
    return Plot("Learning curves", caption, figure)


def _activations() -> Plot:
    figure, (axes,) = panels(1)
    x = np.linspace(-5, 5, 401)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.axvline(0, color=GREY, linewidth=0.6)
    for index, (name, function) in enumerate(ACTIVATIONS.items()):
        axes.plot(x, function(x), DASHES[index], color=COLOURS[index], label=name.replace("_", " "))
    axes.set(xlabel="x", ylabel="activation")
    axes.legend()
    caption = "Shifted softplus ln(1 + eˣ) − ln 2, swish x / (1 + e⁻ˣ), and softplus ln(1 + eˣ)."
    return Plot("Activation functions", caption, figure)
