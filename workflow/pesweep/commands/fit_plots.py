"""The figures of a single fit."""

import numpy as np

from pesweep.campaign.plots import BLUE, COLOURS, DOTS, GREY, Plot, label_logarithmic, panels
from pesweep.data.dataset import Dataset
from pesweep.fitting.result import FitResult
from pesweep.fitting.scores import Errors
from pesweep.training.history import History
from pesweep.units import ANGSTROM_PER_BOHR

PLOTS = "errors", "learning_curves"


def draw(result: FitResult, test_errors: Errors) -> dict[str, Plot]:
    """Each of the `PLOTS`, by its name."""
    test = result.data[result.frames.test]
    errors = _error_plot(test_errors, test, result.data.energies.min())
    return dict(zip(PLOTS, [errors, _learning_plot(result.histories)], strict=True))


def _error_plot(errors: Errors, test: Dataset, lowest: float) -> Plot:
    energy, force = errors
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
        steps, _, rmse, _ = np.transpose(history.curve)
        colour = COLOURS[index % len(COLOURS)]
        axes.plot(steps, 1000 * rmse, color=colour, linewidth=0.8)
        axes.plot(history.best_step, 1000 * rmse[steps == history.best_step], "o", color=colour)
    axes.set(xlabel="iteration", ylabel="validation RMSE (meV)", yscale="log")
    axes.set_title("Each member; a dot marks the weights kept")
    label_logarithmic(axes.yaxis)
    return Plot("Learning curves", "The validation energy RMSE of each member.", figure)
