"""The folder of one round of active learning. Each label is a file, written as it is computed."""

import logging
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pesweep.data.dataset import Dataset, Floats, named_targets
from pesweep.errors import PesweepError
from pesweep.files import read_arrays, read_json, write_arrays, write_json
from pesweep.learning.calculators import FailedCalculationError, Labeller
from pesweep.learning.choosing import Batch

log = logging.getLogger(__name__)

MAX_STARTS = 2  # a frame that ends the whole process so often counts as failed
# After so many failures in a row, the fault is not in the frames. The first frames are the mildest.
MAX_FIRST_FAILURES, MAX_LATER_FAILURES = 5, 20


@dataclass(frozen=True)
class Round:
    """A batch, its labels, and the model that was fitted to them and to all before."""

    folder: Path

    @property
    def model(self) -> Path:
        """Its model file."""
        return self.folder / "model.npz"

    @property
    def is_proposed(self) -> bool:
        """Whether its batch is chosen."""
        return (self.folder / "batch.npz").is_file()

    @property
    def is_finished(self) -> bool:
        """Whether its model is fitted and checked."""
        return (self.folder / "summary.npz").is_file()

    def propose(self, batch: Batch) -> None:
        """Store its batch."""
        arrays = {"positions_bohr": batch.positions}
        write_arrays(self.folder / "batch.npz", {"reasons": batch.reasons}, arrays)

    def batch(self) -> Batch:
        """The frames that it labels."""
        record, arrays = read_arrays(self.folder / "batch.npz")
        return Batch(arrays["positions_bohr"], record["reasons"])

    def finish(self, summary: dict[str, Any], holes: Floats) -> None:
        """Store what its model was found to be like, and its holes, (holes, atoms, 3) in bohr."""
        write_arrays(self.folder / "summary.npz", {"summary": summary}, {"holes_bohr": holes})

    def summary(self) -> tuple[dict[str, Any], Floats]:
        """What `finish` was given."""
        record, arrays = read_arrays(self.folder / "summary.npz")
        return record["summary"], arrays["holes_bohr"]

    def _label_path(self, index: int) -> Path:
        return self.folder / f"labels/{index}.json"

    def _outcome(self, index: int) -> dict[str, Any]:
        """A frame's `energy_ev` and forces, or its `failure`, or how often it has `started`."""
        path = self._label_path(index)
        return read_json(path) if path.is_file() else {"started": 0}

    def unlabelled(self) -> list[int]:
        """The frames that are yet to have their turn."""
        frames = range(len(self.batch().reasons))
        return [index for index in frames if "started" in self._outcome(index)]

    def label(self, labeller: Labeller) -> Iterator[int]:
        """Compute each frame that is left, and give its number once its outcome is on disk.

        Raises:
            PesweepError: If many fail in a row. Those are then left to be tried again.
        """
        batch = self.batch()
        positions = batch.positions
        is_first = not {"start", "given"}.isdisjoint(batch.reasons)
        failures: dict[int, str] = {}  # since the last success
        for index in self.unlabelled():
            started = self._outcome(index)["started"]
            if started >= MAX_STARTS:
                outcome = {"failure": f"the process ended in this calculation {started} times"}
            else:
                write_json(self._label_path(index), {"started": started + 1})
                outcome = self._calculated(labeller, index, positions[index], started)
            write_json(self._label_path(index), outcome)
            if "failure" in outcome:
                log.warning("%s failed: %s", self._label_path(index), outcome["failure"])
                if batch.reasons[index] != "hole":  # those are wild enough to fail by rights
                    failures[index] = outcome["failure"]
            else:
                failures, is_first = {}, False
            limit = MAX_FIRST_FAILURES if is_first else MAX_LATER_FAILURES
            if len(failures) == min(limit, len(positions)):
                self._give_up(labeller, failures)
            yield index

    def _calculated(
        self, labeller: Labeller, index: int, positions: Floats, started: int
    ) -> dict[str, Any]:
        # Programs leave files under fixed names, and those of a failure are worth a look.
        scratch = self.folder / f"scratch/{index}"
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            with chdir(scratch):
                energy, forces = labeller(positions)
        except FailedCalculationError as error:
            return {"failure": str(error)}
        except (KeyboardInterrupt, PesweepError):  # neither is this frame's fault
            write_json(self._label_path(index), {"started": started})
            raise
        finally:
            if not any(scratch.iterdir()):
                scratch.rmdir()
        return {"energy_ev": energy, "forces_ev_bohr": None if forces is None else forces.tolist()}

    def _give_up(self, labeller: Labeller, failures: dict[int, str]) -> None:
        for index in failures:
            self._label_path(index).unlink()
        raise PesweepError(
            f"{labeller.calculation.calculator} failed on {len(failures)} frames in a row. The "
            f"first cause was {next(iter(failures.values()))}"
        )

    def labelled(self, numbers: tuple[int, ...], forces: bool) -> Dataset:
        """Those of its frames that have labels."""
        positions = self.batch().positions
        outcomes = {index: self._outcome(index) for index in range(len(positions))}
        good = {index: outcome for index, outcome in outcomes.items() if "energy_ev" in outcome}
        positions = positions[list(good)]
        energies = np.array([outcome["energy_ev"] for outcome in good.values()])
        if not forces:
            return Dataset(numbers, positions, named_targets(energies))
        values = np.reshape(
            [outcome["forces_ev_bohr"] for outcome in good.values()], positions.shape
        )
        return Dataset(numbers, positions, named_targets(energies, values))
