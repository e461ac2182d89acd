"""What `pesweep learn` prints and draws."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.ticker import MaxNLocator

from pesweep.campaign.plots import BLUE, GREY, VERMILION, Plot, label_logarithmic, panels
from pesweep.learning.loop import Summary
from pesweep.learning.settings import Goal


@dataclass(frozen=True)
class LearnReport:
    """The result of `learn`.

    Attributes:
        model: The model file.
        points: The labelled frames, as extended XYZ.
        plot: The plot of errors and holes against labels.
        rounds: How things stood after each round.
        converged: Whether it stopped at the wanted error, and not at the budget.
    """

    model: Path
    points: Path
    plot: Path
    rounds: list[Summary]
    converged: bool

    @property
    def passed(self) -> bool:
        """Whether the model's check found no hole."""
        return not self.rounds[-1].holes

    def __str__(self) -> str:
        last = self.rounds[-1]
        if self.converged:
            lines = [f"Converged after {last.calls:,} calculations."]
        else:
            lines = [
                f"Stopped at the budget of {last.calls:,} calculations. "
                "The same command with more --points goes on from here."
            ]
        if last.rmse_mev is not None:
            lines.append(
                f"Before any model had trained on them, the last {last.judged:,} frames under the "
                f"ceiling were predicted to an RMSE of {_errors_in_words(last)}. They were chosen "
                "for being doubtful, so usual frames should do better."
            )
        if self.passed:
            lines.append("The check found no hole.")
        else:
            lines.append(
                f"FAILED: the check found {last.holes} hole(s), so it is unfit for dynamics."
            )
        lines += [f"Model: {self.model}", f"Points: {self.points}", f"Plot: {self.plot}"]
        return "\n".join(lines)


def _errors_in_words(summary: Summary) -> str:
    words = f"{summary.rmse_mev:.3g} meV"
    if summary.force_rmse_mev_angstrom is not None:
        words += f" and {summary.force_rmse_mev_angstrom:.3g} meV/Å"
    return words


def progress_line(summary: Summary) -> str:
    """One round's result."""
    line = f"{summary.calls:>6,} calculations, {summary.frames:,} frames, {summary.holes} holes"
    if summary.rmse_mev is None:
        return line
    return f"{line}; fresh frames were predicted to {_errors_in_words(summary)}"


def progress_plot(summaries: list[Summary], goal: Goal) -> Plot:
    """The error on each fresh batch, and each model's holes, against the calculations so far."""
    figure, (errors, holes) = panels(2, size=(3.8, 3.0), sharex=True)
    judged = [summary for summary in summaries if summary.rmse_mev]
    values = [summary.rmse_mev or 0.0 for summary in judged]
    errors.set_ylim(min([goal.error, *values]) / 1.5, max([goal.error, *values]) * 1.5)
    errors.plot([x.calls for x in judged], values, "o-", color=BLUE)
    errors.axhline(goal.error, color=GREY, linestyle="--", label="wanted")
    errors.set(xlabel="calculations", ylabel="RMSE on the fresh batch (meV)", yscale="log")
    errors.legend()
    label_logarithmic(errors.yaxis)
    counts = [summary.holes for summary in summaries]
    holes.plot([x.calls for x in summaries], counts, "o-", color=VERMILION, clip_on=False)
    holes.set(xlabel="calculations", ylabel="holes found", ylim=(0, max(1, *counts) * 1.05))
    holes.yaxis.set_major_locator(MaxNLocator(integer=True))
    caption = "Each batch is predicted by the model before it, and only under the ceiling."
    return Plot("Progress of the learning", caption, figure)
