"""The files that `pesweep fit` writes, and which earlier ones they may replace."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pesweep.commands.fit_plots import PLOTS, draw
from pesweep.data.audit.report import Audit
from pesweep.data.dataset import Dataset
from pesweep.errors import PesweepError
from pesweep.fingerprint import file_sha256
from pesweep.fitting.continuing import lost_share
from pesweep.fitting.result import FitResult
from pesweep.fitting.scores import Assessment
from pesweep.fitting.start import Start
from pesweep.outputs import Output, foreign_or_edited
from pesweep.potentials.fitted import FittedPotential

# What a model of format 1 knows of its data, in place of their hash.
FACTS = "atoms", "frames", "forces", "lowest_energy_ev", "energy_span_ev", "shortest_angstrom"


@dataclass(frozen=True)
class FitOutputs:
    """The `model` file of a fit to `data`, with this `audit` and `start`, and its plots."""

    model: Path
    data: Dataset
    audit: Audit
    start: Start | None

    @property
    def plots(self) -> Path:
        """The folder of its figures."""
        return self.model.with_name(f"{self.model.stem}_plots")

    @property
    def checkpoints(self) -> Path:
        """The folder that holds its place while it trains."""
        return self.model.with_name(f"{self.model.name}.checkpoints")

    def all(self) -> list[Output]:
        """Every file that `write` writes."""
        plots = [self.plots / f"{name}.{kind}" for name in PLOTS for kind in ("png", "pdf")]
        model = Output(self.model, self._model_objection, hashed=False)
        return [model, *(Output(path, self._plot_objection) for path in plots)]

    def for_a_failed_fit(self) -> Self:
        """The same outputs under another name, so that a sound model stays."""
        return replace(self, model=self.model.with_stem(f"{self.model.stem}_failed"))

    def holds_a_sound_model(self) -> bool:
        """Whether a model is there already, from a fit that did not fail."""
        record = self._earlier_record()
        return record is not None and not record.get("problems")

    def write(self, result: FitResult, assessment: Assessment) -> None:
        """Write the model, and then its plots."""
        result.save(
            self.model,
            errors=assessment.errors,
            problems=assessment.problems,
            data=self.audit.as_dict() | {"digest": self._digest()},
        )
        note = "Before the refit on all frames." if result.spec.refit else ""
        for name, plot in draw(result, assessment.test_errors).items():
            plot.write(self.plots / name, note)

    def _digest(self) -> str:
        """Of the frames and their labels, however they are grouped."""
        return replace(self.data, groups=None).digest()

    def _earlier_record(self) -> dict[str, Any] | None:
        try:
            return FittedPotential.load_with_extras(self.model)[1]
        except PesweepError:
            return None

    def _model_objection(self, path: Path) -> str | None:
        """A fit may replace a model of the same data, or the one whose frames it goes on from."""
        record = self._earlier_record()
        if record is None:
            return "is there already, and is not a model to replace"
        if self.start is not None and file_sha256(path) == self.start.sha256:
            if lost_share(self.data, self.start):
                return "was fitted to frames that these data lack"
            return None
        theirs = record.get("data", {})
        if "digest" in theirs:
            is_same = theirs["digest"] == self._digest()
        else:
            is_same = all(theirs.get(fact) == self.audit.facts[fact] for fact in FACTS)
        return None if is_same else "is a model of other data"

    def _plot_objection(self, path: Path) -> str | None:
        record = self._earlier_record()
        if record is not None and record["format"] == 1:  # that release kept no hashes
            return None
        return foreign_or_edited(path)
