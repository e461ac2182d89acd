"""Which fits the study has, where each lies, and what each depends on."""

from dataclasses import asdict
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from pesweep.campaign.surfaces.config import Surfaces
from pesweep.campaign.surfaces.grid import Fit
from pesweep.campaign.surfaces.sources import DatasetsPlan
from pesweep.campaign.tasks import Task
from pesweep.errors import PesweepError
from pesweep.fingerprint import code_fingerprint, fingerprint
from pesweep.models.model import PACKAGES
from pesweep.studies.schnet.systems import BUILT_IN

ENGINES = {
    ("numba", "adam"): "pesweep.training.kernel_engine:KernelEngine",
    ("schnetpack", "adam"): "pesweep.training.torch_engine:TorchEngine",
    ("blas", "adam"): "pesweep.training.jacobian_engine:JacobianEngine",
    ("blas", "lm"): "pesweep.training.least_squares_engine:LevenbergEngine",
    ("blas", "direct"): "pesweep.training.least_squares_engine:DirectEngine",
}
SCORES = ("fits", "curves", "energy_errors", "force_errors", "contour")
TABLES = (
    "findings",
    "published",
    "energy",
    "forces",
    "comparisons",
    "dynamics",
    "asymptotes",
    "stationary_points",
    "windows",
    "datasets",
    "audit",
    "fits",
)


class SurfacesPlan(DatasetsPlan):
    def __init__(self, config: Surfaces, folder: Path) -> None:
        super().__init__(config.systems.by_name(), folder)
        self.config = config
        self.published = [name for name in self.systems if name in BUILT_IN]

    @cached_property
    def fits(self) -> dict[str, dict[str, Fit]]:
        """Each system's fits, by their names."""
        by_system: dict[str, dict[str, Fit]] = {name: {} for name in self.systems}
        for name, system in self.systems.items():
            for grid in self.config.grids(system):
                for *values, partition in product(*grid.values(), range(self.config.partitions)):
                    fit = Fit(
                        system=name, partition=partition, **dict(zip(grid, values, strict=True))
                    )
                    by_system[name][fit.name] = fit
        return by_system

    def all_fits(self) -> list[Fit]:
        return [fit for fits in self.fits.values() for fit in fits.values()]

    def fit_named(self, system: str, name: str) -> Fit:
        if name not in self.fits.get(system, ()):
            raise PesweepError(
                f"{system}/fits/{name} is not in this config's grid, whose first fit is "
                f"{self.model_path(self.all_fits()[0])}"
            )
        return self.fits[system][name]

    def model_path(self, fit: Fit) -> Path:
        return self.folder / f"{fit.system}/fits/{fit.name}/model.npz"

    def scores_path(self, system: str, table: str) -> Path:
        return self.folder / f"{system}/scores/{table}.csv"

    def chosen_path(self, system: str) -> Path:
        """The kernel's predictions for the chosen SchNet fits, on their test sets."""
        return self.folder / f"{system}/scores/chosen.npz"

    def check_folder(self, system: str) -> Path:
        return self.folder / system / "check"

    def engine(self, fit: Fit) -> str:
        return self.config.engine_for(self.systems[fit.system], fit.model, fit.optimizer, fit.width)

    def engine_class(self, fit: Fit) -> str:
        """By name, since the engines live in different environments."""
        return ENGINES[self.engine(fit), fit.optimizer]

    def environment(self, fit: Fit) -> str:
        """Which file of `envs/` a fit runs in."""
        if self.engine(fit) != "schnetpack":
            return "core"
        return "cuda" if self.config.device == "cuda" else "torch"

    def _settings(self, fit: Fit) -> dict[str, Any]:
        system = self.systems[fit.system]
        return {
            "fit": fit.name,
            "engine": self.engine(fit),
            "steps": self.config.budget(fit.optimizer),
            "teraflops": self.config.most_teraflops(fit.optimizer),
            "seconds": self.config.most_seconds(fit.optimizer),
            "train": system.train,
            "validation": system.validation,
            "protocol": self.config.protocol.bearing_on(fit.optimizer, fit.basis),
        }

    def _code(self, fit: Fit) -> str:
        engine, package = self.engine_class(fit).partition(":")[0], PACKAGES[fit.model]
        model = f"{package}.predictor" if self.engine(fit) == "blas" else engine
        return code_fingerprint("pesweep.fitting.fit", engine, model, f"{package}.architecture")

    def task(self, fit: Fit) -> Task:
        """A fit rests on the points themselves, so remaking the same points changes nothing."""
        key = fingerprint(self._settings(fit), self.digest(fit.system), self._code(fit))
        return Task(self.model_path(fit), key)

    def record(self, fit: Fit) -> dict[str, Any]:
        """What a model file says about where it came from."""
        return {"fingerprint": self.task(fit).fingerprint, "settings": self._settings(fit)}

    def columns(self, fit: Fit) -> dict[str, Any]:
        return asdict(fit) | {
            "method": fit.method,
            "setting": fit.setting,
            "steps": self.config.budget(fit.optimizer),
            "engine": self.engine(fit),
        }

    def sources(self) -> dict[str, str]:
        """Hashes of the code and files that the study's results rest on."""
        datasets = {name: task.fingerprint for name, task in self.datasets.items()}
        return datasets | {
            f"{fit.method} on {self.engine(fit)}": self._code(fit) for fit in self.all_fits()
        }

    def settings(self) -> set[str]:
        """One hash for each result, without the code: what another config might replace."""
        points = {
            name: fingerprint(name, system.source(), system.model_dump(include={"labels", "file"}))
            for name, system in self.systems.items()
        }
        return {fingerprint(self._settings(fit), points[fit.system]) for fit in self.all_fits()}

    def has_schnet(self) -> bool:
        return any(fit.model == "schnet" for fit in self.all_fits())

    def figures(self) -> list[str]:
        systems = self.systems.values()
        return [
            "rmse",
            "energy_errors",
            *["force_errors"] * any(system.has_forces for system in systems),
            *["contours"] * any(len(system.numbers) == 3 for system in systems),
            "windows",
            "learning_curves",
            *["activations"] * self.has_schnet(),
        ]

    def budgets(self) -> dict[str, int]:
        """Adam's steps and Levenberg-Marquardt's iterations, if each is used."""
        used = {fit.optimizer for fit in self.all_fits()}
        names = {"adam": "steps", "lm": "iterations"}
        return {name: self.config.budget(key) for key, name in names.items() if key in used}

    def note(self) -> str:
        words = {"steps": "Adam steps", "iterations": "LM iterations"}
        count = self.config.partitions
        parts = [f"{value:,} {words[name]}" for name, value in self.budgets().items()]
        parts.append(f"{count} partition{'s' * (count != 1)}")
        for unit in ("teraflops", "minutes"):
            if (most := getattr(self.config, unit)) and "iterations" in self.budgets():
                parts.append(f"at most {most:g} {unit} an LM fit")
        paper = "; the paper took 5,000,000 Adam steps on 5" * bool(self.published)
        return f"{', '.join(parts)}{paper}."
