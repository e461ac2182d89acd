"""Figures of each system's chosen fits: their errors, and their contours."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pesweep.campaign.plots import (
    BLUE,
    COLOURS,
    DASHES,
    DOTS,
    GREY,
    VERMILION,
    Plot,
    label_logarithmic,
    panels,
    shared_legend,
)
from pesweep.campaign.surfaces.choice import chosen_fits, describe
from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.campaign.surfaces.tables import read_scores, windows


class ChosenFigures:
    """Each method draws one figure, of the `fits` that validation picks."""

    def __init__(self, plan: SurfacesPlan, fits: pd.DataFrame) -> None:
        self.plan = plan
        self.unit = UNITS[plan.config.display_unit]
        self.chosen = {name: chosen_fits(rows) for name, rows in fits.groupby("system", sort=False)}

    def _title(self, system: str, role: str) -> str:
        setting = fill(describe(self.chosen[system][role]["setting"]), 40)
        return f"{self.plan.title(system)}: best {role}\n{setting}"

    def _scatter(self, table: str, x: str, y: str, x_label: str, per: str = "") -> Figure:
        """A panel for each chosen fit, of errors `y` in meV against references `x` in eV."""
        groups = read_scores(self.plan, table).groupby(["system", "fit"], sort=False)
        figure, all_axes = panels(len(groups), size=(3.6, 3.0))
        scale, unit = self.unit.per_mev, self.unit.label + per
        for axes, ((system, role), rows) in zip(all_axes, groups, strict=True):
            axes.axhline(0, color=GREY, linewidth=0.8)
            axes.scatter(1000 * scale * rows[x], scale * rows[y], **DOTS)
            axes.set_title(self._title(system, role))
            axes.set(xlabel=f"{x_label} ({unit})", ylabel=f"fit − reference ({unit})")
            axes.locator_params("x", nbins=5)
        return figure

    def energy_errors(self) -> Plot:
        """Each test point's energy error, against its energy."""
        figure = self._scatter(
            "energy_errors", "above_lowest_ev", "error_mev", "energy above the lowest"
        )
        caption = "The energy error at each test point, for the fits that validation picks."
        return Plot("Error against energy", caption, figure)

    def force_errors(self) -> Plot:
        """Each test force component's error, against its size."""
        columns = "reference_ev_bohr", "error_mev_bohr"
        figure = self._scatter("force_errors", *columns, "reference force component", per="/bohr")
        caption = "The error of each Cartesian force component at each test point."
        return Plot("Error against force", caption, figure)

    def windows(self) -> Plot:
        """The test RMSE in equal windows of energy."""
        groups = windows(read_scores(self.plan, "energy_errors")).groupby("system", sort=False)
        roles = list(dict.fromkeys(role for chosen in self.chosen.values() for role in chosen))
        figure, all_axes = panels(len(groups), max_columns=2)
        scale, label = self.unit.per_mev, self.unit.label
        for axes, (system, by_fit) in zip(all_axes, groups, strict=True):
            for role, rows in by_fit.groupby("fit", sort=False):
                index = roles.index(role)
                spans = (scale * rows[column] for column in ("rmse_mev", "from_mev", "to_mev"))
                axes.hlines(
                    *spans,
                    COLOURS[index % len(COLOURS)],
                    DASHES[index % len(DASHES)],
                    linewidth=2,
                    label=role,
                )
            axes.set(title=self.plan.title(system), yscale="log")
            axes.set(xlabel=f"energy above the lowest ({label})", ylabel=f"test RMSE ({label})")
            axes.locator_params("x", nbins=5)
            label_logarithmic(axes.yaxis)
        shared_legend(figure)
        return Plot("Errors by energy window", "The test RMSE in equal windows of energy.", figure)

    def contours(self) -> Plot:
        """Each triatomic's fit over two bonds, beside its reference if it has one."""
        groups = read_scores(self.plan, "contour").groupby(["system", "fit"], sort=False)
        figure, all_axes = panels(len(groups), max_columns=2, size=(4.0, 4.1))
        scale = 1000 * self.unit.per_mev
        for axes, ((name, role), rows) in zip(all_axes, groups, strict=True):
            styles = {"reference": (BLUE, "-", 1.4), "fit": (VERMILION, "--", 1.0)}
            if self.plan.reference_contour(name):
                top = 0.7 * self.plan.systems[name].ceiling_ev
            else:
                top = rows["fit_ev"].quantile(0.8)
                del styles["reference"]
            levels = MaxNLocator(8).tick_values(0, scale * top if top > 0 else 1)
            levels = np.array([levels[1] / 5, levels[1] / 2, *levels[1:]])  # finer in the valleys
            drawn = []
            for surface, (colour, dashes, width) in styles.items():
                grid = rows.pivot(index="second_bohr", columns="first_bohr", values=f"{surface}_ev")
                lines = axes.contour(
                    grid.columns,
                    grid.index,
                    scale * grid,
                    levels,
                    colors=colour,
                    linestyles=dashes,
                    linewidths=width,
                )
                axes.plot([], [], color=colour, linestyle=dashes, label=surface)
                drawn.append(lines)
            for text in axes.clabel(
                drawn[0], levels[2::2], fontsize=7, fmt="%g", inline=False, colors="black"
            ):
                text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.5})
            axes.set_title(self._title(name, role))
            first, second = rows.iloc[0][["first_bond", "second_bond"]]
            axes.set(xlabel=f"{first} (bohr)", ylabel=f"{second} (bohr)", box_aspect=1)
        shared_legend(figure)
        figure.legends[0].set_title(f"energy ({self.unit.label})")
        caption = (
            "Fit and reference over the two bond lengths, each with the angle relaxed to its own "
            "minimum among angles that keep the third distance in the sampled range. Energies "
            "are above the reactants; where there is no reference, above the data's lowest point."
        )
        return Plot("Contours", caption, figure)
