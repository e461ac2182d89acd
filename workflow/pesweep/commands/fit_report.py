"""What `pesweep fit` reports."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import Any, Self

from tabulate import tabulate

from pesweep.campaign.paths import number_label
from pesweep.commands.fit_outputs import FitOutputs
from pesweep.data.audit.report import Audit
from pesweep.fitting.result import FitResult
from pesweep.fitting.scores import Assessment
from pesweep.fitting.spec import FitOptions
from pesweep.models.registry import settings_type
from pesweep.training.annealing import was_hurried
from pesweep.training.protocol import TrainingProtocol

HEADINGS = {
    "frames": "frames",
    "rmse_mev": "RMSE\nmeV",
    "mae_mev": "MAE\nmeV",
    "max_error_mev": "largest\nmeV",
    "force_rmse_mev_angstrom": "force RMSE\nmeV/Å",
    "force_mae_mev_angstrom": "force MAE\nmeV/Å",
}
ADVICE = (
    "The model is saved, but should not be used. Train for longer (--minutes), try another "
    "--model, or check that the labels belong to these frames."
)


class FailedFitWarning(UserWarning):
    """A fit was saved, but is of no use."""


@dataclass(frozen=True)
class FitReport:
    """The outcome of `pesweep.fit`. As text, it is what the command prints.

    Attributes:
        model: The model file.
        plots: The folder of its figures.
        audit: What was read, and found in it.
        settings: Every setting that bore on the fit.
        errors: For "train", "validation" and "test", each score by a name that gives its unit.
        iterations: What each member reached, or 0 if it was left out. They repeat the fit,
            unless it was `hurried`.
        notes: What else the user should know.
        problems: Why the fit failed, if it did.
        hurried: Whether the machine slowed down, so that its rate had to fall faster than planned.
    """

    model: Path
    plots: Path
    audit: Audit
    settings: dict[str, Any]
    errors: dict[str, dict[str, float]]
    iterations: list[int]
    notes: list[str]
    problems: list[str]
    hurried: bool

    @classmethod
    def of(
        cls, outputs: FitOutputs, result: FitResult, assessment: Assessment, notes: list[str]
    ) -> Self:
        """The report of a fit that has been written to `outputs`."""
        spec = result.spec
        unused = len(result.data) - sum(map(len, result.frames))
        if unused and not (spec.train or spec.train_size):
            notes = [
                *notes,
                f"{unused:,} frames, drawn at random, were not used: they do not fit in memory.",
            ]
        if spec.refit:
            notes = [
                *notes,
                "These errors are from before the refit, after which no frame is held out.",
            ]
        return cls(
            outputs.model,
            outputs.plots,
            outputs.audit,
            spec.in_effect(),
            assessment.errors,
            result.iterations,
            notes,
            assessment.problems,
            any(map(was_hurried, result.histories)),
        )

    @property
    def passed(self) -> bool:
        """Whether the fit is clearly better than a constant, and was trained for long enough."""
        return not self.problems

    def _table(self) -> str:
        names = [name for name in HEADINGS if name in self.errors["test"]]
        rows = [[part, *(errors[name] for name in names)] for part, errors in self.errors.items()]
        return tabulate(rows, ["", *(HEADINGS[x] for x in names)], floatfmt=".3g", intfmt=",")

    def _choices(self) -> list[str]:
        model = settings_type(self.settings["model"])
        always = "model", *model.model_fields, *FitOptions.model_fields
        usual = TrainingProtocol().model_dump(exclude={"adam"})
        shown = [
            f"{key}={number_label(value)}"
            for key, value in self.settings.items()
            if value is not None and (key in always or value != usual.get(key, value))
        ]
        lines = [fill(f"Settings: {' '.join(shown)}", 100, subsequent_indent="  ")]
        if model.is_linear:
            return [*lines, f"The model is a {model.title}, solved directly."]
        members = sum(count > 0 for count in self.iterations)
        repeating = f"--iterations {','.join(map(str, self.iterations))}"
        if self.hurried:
            repeating = f"the machine slowed down, so {repeating} only comes close to them"
        elif self.settings["model"] == "equivariant":  # its size follows from the budget
            repeating += " with these settings repeats them"
        else:
            repeating += " repeats them"
        return [*lines, f"The model is the mean of {members} {model.title} fit(s); {repeating}."]

    def __str__(self) -> str:
        lines = [self._table(), "", *self.notes, *self._choices()]
        lines += [f"Model: {self.model}", f"Plots: {self.plots}"]
        if self.problems:
            lines += ["", "THE FIT FAILED.", *self.problems, ADVICE]
        return "\n".join(lines)
