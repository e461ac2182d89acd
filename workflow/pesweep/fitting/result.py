"""A finished fit, and its model file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.partition import Partition
from pesweep.files import prefixed, under
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.split import split
from pesweep.fitting.start import before_refit
from pesweep.potentials.fitted import FittedPotential
from pesweep.training.history import History, restored, stored


@dataclass(frozen=True)
class FitResult:
    """What `fit` gives.

    Attributes:
        spec: Its settings.
        data: All its frames.
        frames: Which of them it trained, validated and tested on.
        potential: The potential to use.
        scored: The one to score. It is the same, unless a refit has since seen every frame.
        histories: Those of the ensemble's members, up to any refit.
        iterations: What each member reached, with 0 for one that was left out. As a spec's
            `iterations` they repeat the fit.
        continued: Whether it went on from an earlier model.
    """

    spec: FitSpec
    data: Dataset
    frames: Partition
    potential: FittedPotential
    scored: FittedPotential
    histories: list[History]
    iterations: list[int]
    continued: bool

    def at_half_budget(self) -> FittedPotential:
        """The potential as it stood when half of the budget was spent."""
        weights = [history.half for history in self.histories]
        return self.scored.with_ensemble(self.scored.ensemble.with_weights(weights))

    def save(self, path: Path, **extra: Any) -> None:
        """Write the model file, with the `extra` entries in its record."""
        record, arrays = stored(self.histories)
        record |= {
            "subtract": self.spec.subtract,
            "wall": self.spec.wall,
            "settings": self.spec.in_effect(),
            "iterations": self.iterations,
            "continued": self.continued,
        }
        for name, frames in self.frames._asdict().items():
            arrays[f"partition/{name}"] = frames.astype(np.int32)
        # These find the frames again, in a file that has grown.
        arrays["held_out/validation"] = self.data.positions[self.frames.validation]
        arrays["held_out/test"] = self.data.positions[self.frames.test]
        if self.spec.refit:
            for index, member in enumerate(self.scored.ensemble.members):
                arrays |= prefixed(f"before_refit/{index}", member.weights)
        self.potential.save(path, record | extra, arrays)

    @classmethod
    def load(cls, path: Path, data: Dataset, spec: FitSpec) -> Self:
        """Read the model file of a fit to these `data` with this `spec`."""
        potential, record, arrays = FittedPotential.load_with_extras(path)
        scored = before_refit(potential, arrays)
        members = zip(restored(record, arrays), scored.ensemble.members, strict=True)
        if "partition/train" in arrays:
            frames = Partition(**under("partition", arrays))
        else:
            frames = _found_again(data, spec, under("held_out", arrays))
        return cls(
            spec.normalised(),
            data,
            frames,
            potential,
            scored,
            [replace(history, best=member.weights) for history, member in members],
            record.get("iterations", [history["step"] for history in record["histories"]]),
            record.get("continued", False),
        )


def _found_again(data: Dataset, spec: FitSpec, held_out: dict[str, Floats]) -> Partition:
    """The frames of a campaign's model of format 1, which holds the held-out positions alone."""
    places = {frame.tobytes(): index for index, frame in enumerate(data.positions)}
    validation, test = (
        np.array([places[frame.tobytes()] for frame in held_out[part]])
        for part in ("validation", "test")
    )
    train = split(data, spec).frames.train
    return Partition(train[~np.isin(train, [*validation, *test])], validation, test)
