"""Which fits a grid has, where each lies, and what each depends on."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pesweep.campaign.surfaces.config import Surfaces
from pesweep.campaign.surfaces.grid import Fit
from pesweep.campaign.surfaces.sources import DatasetsPlan
from pesweep.campaign.tasks import Task, job_code
from pesweep.errors import PesweepError
from pesweep.fingerprint import code_fingerprint, file_sha256, fingerprint
from pesweep.fitting.identity import (
    TORCH_ENGINES,
    code_roots,
    engine_name,
    inputs_of,
    settings_of,
)

SCORES = ("fits", "diverged", "curves", "energy_errors", "force_errors", "contour")
TABLES = (
    "dynamics",
    "energy",
    "forces",
    "comparisons",
    "asymptotes",
    "stationary_points",
    "windows",
    "datasets",
    "audit",
    "fits",
)


class SurfacesPlan(DatasetsPlan):
    """The fits of a config, with their results under `folder`."""

    tables: tuple[str, ...] = TABLES

    def __init__(self, config: Surfaces, folder: Path) -> None:
        super().__init__(config.systems.by_name(), folder)
        self.config = config

    @cached_property
    def fits(self) -> dict[str, dict[str, Fit]]:
        """Each system's fits, by their names."""
        by_system: dict[str, dict[str, Fit]] = {name: {} for name in self.systems}
        for name, system in self.systems.items():
            for spec in self.config.specs(system):
                for partition in range(self.config.partitions_of(system)):
                    fit = Fit(name, spec.model_copy(update={"partition": partition}))
                    by_system[name][fit.name] = fit
        return by_system

    def all_fits(self) -> list[Fit]:
        """Those of every system."""
        return [fit for fits in self.fits.values() for fit in fits.values()]

    def fit_named(self, system: str, name: str) -> Fit:
        """The fit of this `Fit.name`, which must be in the grid."""
        if name not in self.fits.get(system, ()):
            raise PesweepError(
                f"{system}/fits/{name} is not in this config's grid, whose first fit is "
                f"{self.model_path(self.all_fits()[0])}"
            )
        return self.fits[system][name]

    def model_path(self, fit: Fit) -> Path:
        """Where a fit's model file goes."""
        return self.folder / f"{fit.system}/fits/{fit.name}/model.npz"

    def scores_path(self, system: str, table: str) -> Path:
        """Where one of a system's `SCORES` goes."""
        return self.folder / f"{system}/scores/{table}.csv"

    def chosen_path(self, system: str) -> Path:
        """The kernel's predictions for the chosen SchNet fits, on their test sets."""
        return self.folder / f"{system}/scores/chosen.npz"

    def checks_path(self, system: str) -> Path:
        """The dynamics checks of the chosen fit of each of a system's methods, in one file."""
        return self.folder / f"{system}/check/methods.json"

    def atoms(self, fit: Fit) -> int:
        """How many atoms a fit's system has."""
        return len(self.systems[fit.system].numbers)

    def engine(self, fit: Fit) -> str:
        """What does a fit's arithmetic: "numba", "torch", "schnetpack" or "blas"."""
        return engine_name(fit.spec, self.atoms(fit))

    def environment(self, fit: Fit) -> str:
        """Which file of `envs/` a fit runs in."""
        if self.engine(fit) not in TORCH_ENGINES:
            return "core"
        return "cuda" if fit.spec.device == "cuda" else "torch"

    def cores(self, fit: Fit) -> int:
        """How many cores a fit's job asks for: one for each member that it trains at once."""
        return min(self.config.cores, fit.spec.members)

    @cached_property
    def _start_hashes(self) -> dict[str, str]:
        starts = {name: system.start_path for name, system in self.systems.items()}
        return {name: file_sha256(path) for name, path in starts.items() if path and path.is_file()}

    def task(self, fit: Fit) -> Task:
        """A fit rests on the points themselves, so remaking the same points changes nothing."""
        inputs = self.inputs(fit, self.digest(fit.system))
        return Task(self.model_path(fit), inputs, self._roots(fit), self.decisions)

    def inputs(self, fit: Fit, digest: str | None) -> str:
        """A hash of all that a fit rests on but the code, given the `digest` of its points."""
        return inputs_of(fit.spec, self.atoms(fit), digest, self._start_hashes.get(fit.system))

    def _roots(self, fit: Fit) -> tuple[str, ...]:
        return job_code("train_fit"), *code_roots(fit.spec, self.atoms(fit))

    def columns(self, fit: Fit) -> dict[str, Any]:
        """What the table of every fit says of this one's settings."""
        return {
            "system": fit.system,
            **fit.axes,
            "partition": fit.spec.partition,
            "method": fit.method,
            "setting": fit.setting,
            "steps": fit.steps,
            "engine": self.engine(fit),
        }

    def sources(self) -> dict[str, str]:
        """Hashes of the code and files that the results rest on."""
        for name, system in self.systems.items():
            system.origin(name)  # a missing file stops the run here
        sources = {
            name: fingerprint(self.origin(name), code_fingerprint(*self.dataset_roots(name)))
            for name in self.systems
        }
        for fit in self.all_fits():
            code = code_fingerprint(*self._roots(fit))
            sources[f"{fit.method} on {self.engine(fit)}"] = code
            if kept := self.decisions.kept(code):
                sources[f"{fit.method} on {self.engine(fit)}, kept"] = " ".join(kept)
        if self.batches:
            sources["labelling"] = code_fingerprint(job_code("label_points"))
        return sources

    def settings(self) -> set[str]:
        """One hash for each result, without the code: what another config might replace."""
        files = {"labels", "file", "test", "start"}
        points = {
            name: fingerprint(name, system.source(), system.model_dump(include=files))
            for name, system in self.systems.items()
        }
        return {
            fingerprint(settings_of(fit.spec, self.atoms(fit)), points[fit.system])
            for fit in self.all_fits()
        }

    def has_schnet(self) -> bool:
        """Whether any fit is of a SchNet."""
        return any(fit.spec.model.kind == "schnet" for fit in self.all_fits())

    def figures(self) -> list[str]:
        """The names of the figures that these fits give, in the report's order."""
        names = ["rmse", "energy_errors"]
        if any(system.has_forces for system in self.systems.values()):
            names.append("force_errors")
        if any(len(system.numbers) == 3 for system in self.systems.values()):
            names.append("contours")
        names += ["windows", "learning_curves"]
        if self.has_schnet():
            names.append("activations")
        return names

    def budgets(self) -> dict[str, int]:
        """Adam's or SOAP's "steps" and Levenberg-Marquardt's "iterations", if each is used."""
        used = {fit.spec.solver for fit in self.all_fits()}
        budgets = {}
        if used & {"adam", "soap"}:
            budgets["steps"] = self.config.steps
        if "lm" in used:
            budgets["iterations"] = self.config.iterations
        return budgets

    @property
    def partitions(self) -> int:
        """The most partitions that any system has."""
        return max(self.config.partitions_of(system) for system in self.systems.values())

    def note(self) -> str:
        """The sentence under each table and figure that says what budget it comes from."""
        used = {fit.spec.solver for fit in self.all_fits()}
        stepping = " or ".join(name for name in ("Adam", "SOAP") if name.lower() in used)
        words = {"steps": f"{stepping} steps", "iterations": "LM iterations"}
        parts = [f"{value:,} {words[name]}" for name, value in self.budgets().items()]
        parts.append("1 partition" if self.partitions == 1 else f"{self.partitions} partitions")
        for unit in ("teraflops", "minutes"):
            limit = getattr(self.config, unit)
            if limit and "iterations" in self.budgets():
                parts.append(f"at most {limit:g} {unit} an LM fit")
        if self.config.minutes and "soap" in used:
            parts.append(f"at most {self.config.minutes:g} minutes a SOAP fit")
        return f"{', '.join(parts)}."
