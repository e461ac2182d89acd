"""A grid's figures. Those that cover the whole grid of fits are drawn here."""

from math import inf
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pesweep.campaign.plots import (
    COLOURS,
    DASHES,
    GREY,
    MARKERS,
    Plot,
    label_logarithmic,
    panels,
    shared_legend,
)
from pesweep.campaign.surfaces.choice import axes_of, describe
from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.error_figures import ChosenFigures
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.campaign.surfaces.tables import read_scores
from pesweep.campaign.table import read_csv

ACTIVATIONS = {
    "shifted_softplus": lambda x: np.logaddexp(0, x) - np.log(2),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(0, x),
}


def build_figures(plan: SurfacesPlan) -> dict[str, Plot]:
    """Each of the plan's figures, by its name."""
    fits = read_csv(plan.folder / "tables/fits.csv").dropna(subset="test_rmse_mev")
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
    for name, table in {"force_errors": "force_errors", "contours": "contour"}.items():
        if read_scores(plan, table).empty:
            draw[name] = _nothing_to_show
    return {name: draw[name]() for name in plan.figures()}


def _nothing_to_show() -> Plot:
    sentence = "Every fit that this figure would show has diverged."
    figure = Figure((5, 1), layout="constrained")
    figure.suptitle(sentence, fontsize=10)
    return Plot("No figure", sentence, figure)


def _style(setting: str) -> int:
    """Which colour and marker a setting gets: its activation's, or the next one."""
    activation = axes_of(setting).get("activation")
    return [*ACTIVATIONS, None].index(activation)


def _rmse(plan: SurfacesPlan, fits: pd.DataFrame) -> Plot:
    unit = UNITS[plan.config.display_unit]
    systems = fits.groupby("system", sort=False)
    row = fits["method"] + ": " + fits["setting"].map(lambda name: describe(name, "activation"))
    heights = [0.7 + 0.42 * row[panel.index].nunique() for _, panel in systems]
    figure = Figure((7.5, min(sum(heights) + 0.6, 60)), layout="constrained")
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (system, panel) in zip(all_axes, systems, strict=True):
        rows = panel.groupby(row, sort=False)
        for place, (_, group) in enumerate(rows):
            axes.axhline(place + 0.5, color="0.9", linewidth=0.6)
            for setting, errors in group.groupby("setting", sort=False)["test_rmse_mev"]:
                index = _style(setting)
                x = unit.per_mev * errors
                y = place + 0.27 * (index - 1) if index < len(ACTIVATIONS) else place
                name = axes_of(setting).get("activation", "polynomial model").replace("_", " ")
                style = {"color": COLOURS[index], "markerfacecolor": "none", "label": name}
                axes.plot(x, [y] * len(x), MARKERS[index], **style)
                axes.vlines(x.median(), y - 0.13, y + 0.13, "black")
        axes.set_yticks(range(len(rows)), [fill(label, 42) for label, _ in rows], fontsize=8)
        axes.set(title=plan.title(system), xscale="log", ylim=(len(rows) - 0.5, -0.5))
        axes.set_xlabel(f"test RMSE ({unit.label})")
        label_logarithmic(axes.xaxis)
    axes.plot([], [], "|", color="black", markersize=8, label="median")
    shared_legend(figure)
    return Plot("Test energy RMSE", "Each marker is one partition.", figure)


def _learning_curves(plan: SurfacesPlan, fits: pd.DataFrame) -> Plot:
    unit = UNITS[plan.config.display_unit]
    keys = ["system", "method", "rho"]
    curves = read_scores(plan, "curves").merge(fits[["path", "setting", *keys[1:]]], on="path")
    # One key for every panel: SchNet's colour is its activation's, and the dashes tell the rest.
    rest = {name: describe(name, "activation", "rho") for name in fits["setting"]}
    dashes = {text: DASHES[i % len(DASHES)] for i, text in enumerate(dict.fromkeys(rest.values()))}
    groups = curves.groupby(keys, sort=False)
    figure, all_axes = panels(len(groups), size=(3.0, 2.6))
    for axes, ((system, method, rho), panel) in zip(all_axes, groups, strict=True):
        for setting, rows in panel.groupby("setting", sort=False):
            each = rows.pivot(index="step", columns="path", values="validation_rmse_mev")
            errors = unit.per_mev * each.ffill().median(axis=1)  # fits may end at different steps
            style = {"color": COLOURS[_style(setting)], "linestyle": dashes[rest[setting]]}
            label = fill(describe(setting, "rho"), 36)
            axes.plot(errors, marker="o" if len(errors) == 1 else "", label=label, **style)
        loss = "energy only" if rho == inf else f"ρ = {rho:g}"
        axes.set(title=f"{plan.title(system)}\n{method}, {loss}", xscale="log", yscale="log")
        axes.set(xlabel="step", ylabel=f"validation RMSE ({unit.label})")
        label_logarithmic(axes.yaxis)
    shared_legend(figure, columns=4)
    caption = (
        "The validation energy RMSE of the best weights so far: the median over partitions. "
        "For a mean of several fits, it is the first one's."
    )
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
