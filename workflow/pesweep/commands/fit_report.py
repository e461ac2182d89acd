"""What `pesweep fit` reports: its errors, and its plots."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tabulate import tabulate

from pesweep.campaign.plots import BLUE, COLOURS, DOTS, GREY, Plot, label_logarithmic, panels
from pesweep.campaign.surfaces.scoring import errors_mev
from pesweep.data.audit.report import Audit
from pesweep.data.dataset import Dataset
from pesweep.data.partition import Partition
from pesweep.potentials.fitted import FittedPotential
from pesweep.training.loop import History
from pesweep.units import ANGSTROM_PER_BOHR

HEADINGS = {
    "frames": "frames",
    "rmse_mev": "RMSE\nmeV",
    "mae_mev": "MAE\nmeV",
    "max_error_mev": "largest\nmeV",
    "force_rmse_mev_angstrom": "force RMSE\nmeV/Å",
    "force_mae_mev_angstrom": "force MAE\nmeV/Å",
}


@dataclass(frozen=True)
class Fitted:
    model: Path
    audit: Audit
    errors: dict[str, dict[str, float]]  # for each of train, validation and test: `HEADINGS`
    iterations: list[int]  # that each member reached
    refitted: bool
    figures: dict[str, Plot] = field(repr=False)

    @property
    def plots(self) -> Path:
        return self.model.with_name(f"{self.model.stem}_plots")

    def write_plots(self) -> None:
        for name, plot in self.figures.items():
            plot.write(self.plots / name, "Before the refit on all frames." * self.refitted)

    def __str__(self) -> str:
        rows = [[part, *values.values()] for part, values in self.errors.items()]
        headings = ["", *(HEADINGS[name] for name in self.errors["test"])]
        refit = "These errors are from before the refit, after which no frame is held out.\n"
        unused = self.audit.facts["frames"] - sum(part["frames"] for part in self.errors.values())
        too_many = (
            f"{unused:,} frames, drawn at random, were not used: they do not fit in memory.\n"
        )
        return (
            f"{tabulate(rows, headings, floatfmt='.3g', intfmt=',')}\n\n"
            f"{too_many * bool(unused)}{refit * self.refitted}"
            f"The model is the mean of {len(self.iterations)} fit(s); "
            f"--iterations {','.join(map(str, self.iterations))} repeats them.\n"
            f"Model: {self.model}\nPlots: {self.plots}"
        )


def _errors(potential: FittedPotential, data: Dataset) -> dict[str, float]:
    energy, force = errors_mev(potential, data)
    values = [np.sqrt(np.mean(energy**2)), abs(energy).mean(), abs(energy).max()]
    if force is not None:
        values += [x / ANGSTROM_PER_BOHR for x in (np.sqrt(np.mean(force**2)), abs(force).mean())]
    return dict(zip(HEADINGS, [len(data), *map(float, values)], strict=False))


def _error_plot(potential: FittedPotential, test: Dataset, lowest: float) -> Plot:
    energy, force = errors_mev(potential, test)
    shown = [(test.energies - lowest, energy, "energy above the lowest (eV)", "meV")]
    if force is not None and test.forces is not None:
        reference, error = (x.ravel() / ANGSTROM_PER_BOHR for x in (test.forces, force))
        shown.append((reference, error, "reference force component (eV/Å)", "meV/Å"))
    figure, all_axes = panels(len(shown), size=(4.0, 3.0))
    for axes, (x, y, label, unit) in zip(all_axes, shown, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.scatter(x, y, **DOTS | {"s": 8, "color": BLUE})
        axes.set(xlabel=label, ylabel=f"fit − reference ({unit})")
    figure.suptitle("Errors on the test set")
    return Plot("Test errors", "The error at each test point.", figure)


def _learning_plot(histories: list[History]) -> Plot:
    figure, (axes,) = panels(1, size=(4.5, 3.0))
    for index, history in enumerate(histories):
        (steps, _, rmse, _), colour = np.transpose(history.curve), COLOURS[index % len(COLOURS)]
        axes.plot(steps, 1000 * rmse, color=colour, linewidth=0.8)
        axes.plot(history.best_step, 1000 * rmse[steps == history.best_step], "o", color=colour)
    axes.set(xlabel="iteration", ylabel="validation RMSE (meV)", yscale="log")
    axes.set_title("Each member; a dot marks the weights kept")
    label_logarithmic(axes.yaxis)
    return Plot("Learning curves", "The validation energy RMSE of each member.", figure)


def describe_fit(
    model: Path,
    audit: Audit,
    potential: FittedPotential,
    histories: list[History],
    data: Dataset,
    frames: Partition,
    refitted: bool,
) -> Fitted:
    errors = {part: _errors(potential, data[x]) for part, x in frames._asdict().items()}
    figures = {
        "errors": _error_plot(potential, data[frames.test], data.energies.min()),
        "learning_curves": _learning_plot(histories),
    }
    return Fitted(model, audit, errors, [h.step for h in histories], refitted, figures)
