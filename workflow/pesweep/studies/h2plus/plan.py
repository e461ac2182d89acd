"""Which cells the study has, where each lies, and which share a job."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from pesweep.campaign.decisions import Decisions
from pesweep.campaign.paths import axes_path, number_label
from pesweep.campaign.tasks import Task, job_code
from pesweep.errors import PesweepError
from pesweep.files import read_json
from pesweep.fingerprint import code_fingerprint, file_sha256, fingerprint
from pesweep.studies.h2plus.cell import DEPTH_NAMES, TRAINERS, Cell, cutoff_label
from pesweep.studies.h2plus.config import H2Plus

TABLES = ("crossover", "diverged", "audit", "published", "ratios", "rmse", "force_weights")
FIGURES = ("crossover", "ratios")
DEPTH_TABLES = ("convergence", "depth_diverged", "depth_crossover", "depth")
DEPTH_FIGURES = ("depth_map", "depth_crossover", "depth_curves")


class H2PlusPlan:
    """The cells that `config` asks for, and their files under `folder`. It trains nothing."""

    def __init__(self, config: H2Plus, folder: Path) -> None:
        self.config = config
        self.folder = folder
        self.decisions = Decisions.load(folder)
        self.audit_ends = folder / "audit_ends.json"
        self.autograd_path = folder / "autograd.json"

    @cached_property
    def _protocol(self) -> str:
        return fingerprint(self.config.protocol.model_dump())

    def _roots(self, optimizer: str) -> tuple[str, ...]:
        return job_code("train_bundle"), TRAINERS[optimizer]

    def task(self, cell: Cell) -> Task:
        """The cell's file, and all that it must follow from."""
        path = self.folder / f"cells/{axes_path(cell.labels())}.json"
        inputs = fingerprint(cell, self._protocol)
        return Task(path, inputs, self._roots(cell.optimizer), self.decisions)

    def divergences(self, cells: Iterable[Cell]) -> dict[Cell, str]:
        """How each of these cells that diverged did so."""
        causes = {cell: self.task(cell).divergence() for cell in cells}
        return {cell: cause for cell, cause in causes.items() if cause}

    def without_diverged(self, cells: Iterable[Cell]) -> Self:
        """The plan less each λ at which one of `cells` diverged: its crossover needs them all."""
        failed = {cell.weight for cell in self.divergences(cells)}
        lambdas = tuple(weight for weight in self.config.lambdas if weight not in failed)
        if not lambdas:
            raise PesweepError(
                "A cell diverged at every λ, so there are no tables; see `pesweep status`."
            )
        return type(self)(self.config.model_copy(update={"lambdas": lambdas}), self.folder)

    def _curves(self) -> list[tuple[float, float]]:
        return [(w, cutoff) for w in self.config.lambdas for cutoff in self.config.cutoffs_at(w)]

    def _audit_curves(self) -> list[tuple[float, float]]:
        ends = read_json(self.audit_ends)["ends"]
        return [(weight, cutoff) for weight, cutoff in ends if weight in self.config.lambdas]

    def _cells(self, curves: Iterable[tuple[float, float]], steps: int) -> list[Cell]:
        grid = product(curves, self.config.seeds, range(self.config.protocol.folds))
        return [Cell(*curve, seed, fold, steps) for curve, seed, fold in grid]

    def main_cells(self) -> list[Cell]:
        """Every λ, cutoff, seed and fold at the usual steps, the controls included."""
        return self._cells(self._curves(), self.config.steps)

    def audit_cells(self) -> list[Cell]:
        """The longer cells at the audited ends. `audit_ends.json` must have been written."""
        return self._cells(self._audit_curves(), self.config.audit_steps)

    def all_cells(self) -> list[Cell]:
        """Those that the verdict rests on: the main cells and the audit's, not the depth cells."""
        return self.main_cells() + self.audit_cells()

    def depth_cells(self) -> list[Cell]:
        """The cells of the convergence study, if there is one."""
        curves = list(product(self.config.lambdas, self.config.cutoffs))
        return [
            cell._replace(optimizer=optimizer)
            for optimizer, depths in self.config.depths.items()
            for depth in depths
            for cell in self._cells(curves, depth)
        ]

    def cells_named(self, name: str) -> list[Cell]:
        """The cells of a bundle, or one cell, from a name like `lambda=1/cutoff=1.50/steps=200`."""
        config = self.config
        wanted = {}
        for part in name.split("/"):
            axis, _, text = part.partition("=")
            wanted[axis] = text

        def picked(axis: str, values: Iterable[Any], label: Any = number_label) -> list[Any]:
            return [value for value in values if axis not in wanted or wanted[axis] == label(value)]

        optimizer = "lm" if DEPTH_NAMES["lm"] in wanted else "adam"
        depths = set(config.depths.get(optimizer, ()))
        budgets = depths
        if optimizer == "adam":
            budgets = depths | {config.steps, config.audit_steps}
        cells = [
            Cell(weight, cutoff, seed, fold, steps, optimizer)
            for weight in picked("lambda", config.lambdas)
            for steps in picked(DEPTH_NAMES[optimizer], budgets)
            for cutoff, seed, fold in product(
                picked("cutoff", self._cutoffs(weight, steps, optimizer), cutoff_label),
                picked("seed", config.seeds),
                picked("fold", range(config.protocol.folds)),
            )
        ]
        if not cells:
            example = self.task(self.main_cells()[0]).path
            raise PesweepError(
                f"{name} is not in this config's grid, whose first cell is {example}"
            )
        only_audit = cells[0].steps not in {config.steps, *depths}
        names_one_curve = "lambda" in wanted and "cutoff" in wanted
        if only_audit and not names_one_curve:
            ends = self._audit_curves()
            return [cell for cell in cells if (cell.weight, cell.cutoff) in ends]
        return cells

    def _cutoffs(self, weight: float, steps: int, optimizer: str) -> Sequence[float]:
        """Only the main cells have controls."""
        if optimizer == "adam" and steps == self.config.steps:
            return self.config.cutoffs_at(weight)
        return self.config.cutoffs

    def job_name(self, cell: Cell) -> str:
        """The name of the bundle that trains `cell`, like `lambda=1/cutoff=1.50/steps=200`."""
        axes = (*self.config.job_axes, *DEPTH_NAMES.values())
        return axes_path({axis: label for axis, label in cell.labels().items() if axis in axes})

    def continuity_cells(self) -> list[Cell]:
        """The few cells that the autograd trainer repeats."""
        config = self.config
        weights = [w for w in config.lambdas if w in config.gates.continuity_lambdas]
        if not weights:
            weights = [config.lambdas[0]]
        middle_cutoff = config.cutoffs[len(config.cutoffs) // 2]
        return [Cell(weight, middle_cutoff, config.seeds[0], 0, config.steps) for weight in weights]

    def sources(self) -> dict[str, str]:
        """Hashes of the code and files that the study's results rest on."""
        sources = {"code": code_fingerprint(*self._roots("adam")), "protocol": self._protocol}
        if kept := self.decisions.kept(sources["code"]):
            sources["kept"] = " ".join(kept)
        if "lm" in self.config.depths:
            sources["lm"] = code_fingerprint(*self._roots("lm"))
        precursor = self.config.gates.precursor
        if precursor is None:
            return sources
        if not Path(precursor).is_file():
            raise PesweepError(f"h2plus.gates.precursor: there is no file {precursor}")
        return sources | {"precursor": file_sha256(Path(precursor))}

    def settings(self) -> set[str]:
        """One hash for each result, without the code: what another config might replace."""
        return {
            fingerprint(cell, self._protocol) for cell in self.main_cells() + self.depth_cells()
        }

    def sample_note(self) -> str:
        """A caption's sentence on how many seeds and folds the numbers rest on."""
        return f"{len(self.config.seeds)} seeds, {self.config.protocol.folds} folds."

    def note(self) -> str:
        """A caption's sentence on the training budget, the seeds and the folds."""
        steps, audit = self.config.steps, self.config.audit_steps
        return f"{steps:,} Adam steps ({audit:,} in the audit), {self.sample_note()}"
