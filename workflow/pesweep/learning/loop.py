"""Active learning: label a batch, fit, check, and choose the next batch.

All of its state is in its folder, so it goes on from any interruption. It never calls a calculator:
whoever drives it labels each round that `advance` gives.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from pesweep.checks.effort import usual_effort
from pesweep.checks.report import Check
from pesweep.data.dataset import Dataset, ElectronicState, Floats, concatenate
from pesweep.data.failed import failed_calculations
from pesweep.errors import PesweepError
from pesweep.fitting import fit as fitting
from pesweep.fitting.recipe import recipe
from pesweep.fitting.scores import summarise
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.split import MIN_FRAMES
from pesweep.fitting.start import Start
from pesweep.learning.choosing import Batch, choose, first_batch, quick_holes
from pesweep.learning.exploring import shaken
from pesweep.learning.rounds import Round
from pesweep.learning.settings import Goal
from pesweep.potentials.fitted import FittedPotential

MIN_BATCH = 30
GROWTH = 0.4  # a batch adds this share to the labels so far,
MAX_BATCH_SHARE = 0.15  # but takes at most this share of the budget
MIN_JUDGED = 10  # frames of a batch under the ceiling, for its error to count
HELD_SHARE = 0.04  # for each of validation and test. The last fit trains on those too
# A model is scaled to the frames that it first saw, so it begins anew with this many times more.
OUTGROWN = 4
# With fewer frames than these, the recipe's PIP-NN would only be slower.
SMALLER_PIP_NETWORKS = [(100, "10x10"), (400, "12x16x16")]
SAME_LEVEL_EV = 0.01


@dataclass(frozen=True)
class Summary:
    """How things stood at the end of a round.

    Attributes:
        calls: The calculator's calls so far, failed ones included.
        frames: The labelled frames so far, any given ones included.
        judged: How many frames of this round's batch lay under the ceiling.
        rmse_mev: The previous model's energy RMSE on those, or None if there was no such model.
        force_rmse_mev_angstrom: Its force RMSE, likewise.
        holes: How many holes this round's model has.
        checked: Whether that is from the whole check, after a last and longer fit.
        first_frames: How many frames its line of models began with.
    """

    calls: int
    frames: int
    judged: int
    rmse_mev: float | None
    force_rmse_mev_angstrom: float | None
    holes: int
    checked: bool
    first_frames: int


@dataclass(frozen=True)
class Learning:
    """One surface that is being learnt.

    Attributes:
        folder: It holds a folder for each round.
        goal: The ceiling, the wanted error and the budget.
        numbers: The atomic numbers.
        state: The charge and spin.
        forces: Whether the labels have forces.
        starts: The geometries to begin from, (frames, atoms, 3) in bohr.
        given: Frames that are labelled already, if there are any.
    """

    folder: Path
    goal: Goal
    numbers: tuple[int, ...]
    state: ElectronicState
    forces: bool
    starts: Floats
    given: Dataset | None = None

    def _all_rounds(self) -> Iterator[Round]:
        return (Round(self.folder / f"round={index}") for index in count())

    def rounds(self) -> list[Round]:
        """Those that have a batch."""
        return list(takewhile(lambda each: each.is_proposed, self._all_rounds()))

    def summaries(self) -> list[Summary]:
        """One for each finished round."""
        return [Summary(**each.summary()[0]) for each in self.rounds() if each.is_finished]

    def data(self) -> Dataset:
        """Every labelled frame, but for those whose values show that their calculation failed."""
        parts = [each.labelled(self.numbers, self.forces) for each in self.rounds()]
        if self.given:
            parts[0] = self.given  # the first round only repeats one of these
        data = replace(concatenate(parts), state=self.state)
        return data[~failed_calculations(data)]

    def _is_accurate(self, judged: int, rmse_mev: float | None) -> bool:
        return judged >= MIN_JUDGED and rmse_mev is not None and rmse_mev <= self.goal.error

    def has_converged(self, last: Summary) -> bool:
        """Whether a fresh batch was predicted well enough, and the whole check found no hole."""
        return self._is_accurate(last.judged, last.rmse_mev) and last.checked and not last.holes

    def advance(self, cores: int = 1) -> Round | None:
        """Do all that needs no calculator. Give the round to label next, or None at the end."""
        rounds = self.rounds()
        if not rounds:
            return self._proposed(self._first_batch())
        if rounds[-1].unlabelled():
            return rounds[-1]
        if not rounds[-1].is_finished:
            self._fit_and_check(rounds, cores)
        last = self.summaries()[-1]
        if self.has_converged(last) or last.calls >= self.goal.points:
            return None
        return self._proposed(self._next_batch(rounds, last))

    def _proposed(self, batch: Batch) -> Round:
        following = next(each for each in self._all_rounds() if not each.is_proposed)
        following.propose(batch)
        return following

    def _rng(self, use: str) -> np.random.Generator:
        return np.random.default_rng([self.goal.seed, len(self.rounds()), *use.encode()])

    def _first_batch(self) -> Batch:
        if self.given:  # one frame again, to see that the calculator gives the same surface
            return Batch(self.given.positions[[self.given.energies.argmin()]], ["given"])
        size = len(self.starts) + MIN_BATCH
        return first_batch(self.starts, size, self.goal.ceiling, self._rng("shake"))

    def _next_batch(self, rounds: list[Round], last: Summary) -> Batch:
        size = max(MIN_BATCH, int(min(GROWTH * last.frames, MAX_BATCH_SHARE * self.goal.points)))
        left = self.goal.points - last.calls
        if left < size + MIN_BATCH:  # so that the last batch is not too small to judge by
            size = left
        potential, data = FittedPotential.load(rounds[-1].model), self.data()
        tried = np.concatenate([data.positions, *(each.batch().positions for each in rounds)])
        holes, rng = rounds[-1].summary()[1], self._rng("explore")
        batch = choose(potential, data, tried, holes, self.goal.ceiling, size, rng)
        if batch.reasons:
            return batch
        around = shaken(data.positions[[data.energies.argmin()]], size, self.goal.ceiling, rng)
        return Batch(around, ["shaken"] * size)

    def _fit_and_check(self, rounds: list[Round], cores: int) -> None:
        data, earlier = self.data(), self.summaries()
        self._check_first_labels(rounds[0], data)
        calls = sum(len(each.batch().reasons) for each in rounds)
        errors = self._fresh_errors(rounds, data) if earlier else {}
        judged, rmse_mev = int(errors.get("frames", 0)), errors.get("rmse_mev")
        is_last = calls >= self.goal.points or self._is_accurate(judged, rmse_mev)

        start, first_frames = None, len(data)
        if earlier and len(data) < OUTGROWN * earlier[-1].first_frames:
            start, first_frames = Start.load(rounds[-2].model), earlier[-1].first_frames
        potential = _fitted(data, self._spec(data, start, is_last), start, rounds[-1], cores)
        if is_last:
            holes = Check.of(potential, effort=usual_effort(potential)).holes
        else:
            holes = quick_holes(potential, self._rng("holes"))
        summary = Summary(
            calls=calls,
            frames=len(data),
            judged=judged,
            rmse_mev=rmse_mev,
            force_rmse_mev_angstrom=errors.get("force_rmse_mev_angstrom"),
            holes=len(holes.positions),
            checked=is_last,
            first_frames=first_frames,
        )
        rounds[-1].finish(asdict(summary), holes.positions)

    def _check_first_labels(self, first: Round, data: Dataset) -> None:
        if len(data) < MIN_FRAMES:
            raise PesweepError(
                f"Only {len(data)} frames have labels, and a fit needs {MIN_FRAMES}. "
                f"The failures are in {first.folder / 'labels'}."
            )
        if not self.given:
            return
        difference = first.labelled(self.numbers, self.forces).energies - self.given.energies.min()
        if (abs(difference) > SAME_LEVEL_EV).any():
            raise PesweepError(
                f"The calculator puts the lowest given frame {difference[0]:+.4g} eV from its "
                "label, so the two are not of one level of theory, or not on one energy zero."
            )

    def _fresh_errors(self, rounds: list[Round], data: Dataset) -> dict[str, float]:
        """The errors of the previous model, on those of the newest labels under the ceiling."""
        fresh = rounds[-1].labelled(self.numbers, self.forces)
        fresh = fresh[fresh.energies <= data.energies.min() + self.goal.ceiling]
        return summarise(FittedPotential.load(rounds[-2].model), fresh) if len(fresh) else {}

    def _spec(self, data: Dataset, start: Start | None, is_last: bool) -> FitSpec:
        settings: dict[str, Any] = recipe(
            data.numbers, len(data), self.forces, start=start, span_ev=self.goal.ceiling
        )
        held = max(2, round(HELD_SHARE * len(data)))
        settings |= {"validation": held, "train": len(data) - 2 * held, "seed": self.goal.seed}
        # Holes and overshooting frames lie far over the ceiling, and must not rule the fit.
        settings |= {"emphasis_ev": 3 * self.goal.ceiling, "least_gain": None, "refit": is_last}
        if settings["optimizer"] == "soap":
            settings["iterations"] = max(1500, (50 if is_last else 10) * len(data))
        else:
            settings["iterations"] = 400 if is_last else 60
            smaller = [layers for frames, layers in SMALLER_PIP_NETWORKS if len(data) < frames]
            if smaller and start is None:
                settings["layers"] = smaller[0]
        return FitSpec.of(settings).normalised()


def _fitted(
    data: Dataset, spec: FitSpec, start: Start | None, into: Round, cores: int
) -> FittedPotential:
    """Fit, and store the model in its round."""
    checkpoints = fitting.checkpoints_in(into.folder / "checkpoints", data, spec, start)
    result = fitting.fit(data, spec, checkpoints, start=start, cores=cores)
    result.save(into.model)
    checkpoints.discard_all()
    return result.potential
