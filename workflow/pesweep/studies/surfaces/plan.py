"""Which datasets and fits the study has, where each lies, and what each depends on."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from pesweep.config.surfaces import Surfaces
from pesweep.config.systems import Archive, Triatomic
from pesweep.errors import PesweepError
from pesweep.files import RESOURCES, read_record
from pesweep.fingerprint import code_fingerprint, file_sha256, fingerprint
from pesweep.tasks import Task, axes_path, number_label

ENGINES = {"numba": "pesweep.training.kernel_engine", "schnetpack": "pesweep.training.torch_engine"}
SCORES = ("fits", "curves", "energy_errors", "force_errors", "contour")
TABLES = (
    "findings",
    "published",
    "energy",
    "forces",
    "comparisons",
    "windows",
    "datasets",
    "fits",
)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """One fit's axes. An axis with a default stays out of the path at that default, so a new
    axis moves no existing result."""

    system: str
    model: str = "schnet"
    optimizer: str = "adam"
    activation: str
    blocks: int
    width: int = 8
    rho: float
    partition: int

    @property
    def name(self) -> str:
        labels = {
            axis.name: number_label(getattr(self, axis.name))
            for axis in fields(self)[1:]
            if getattr(self, axis.name) != axis.default
        }
        return axes_path(labels)


FIT_AXES = [axis.name for axis in fields(Fit)]


class SurfacesPlan:
    def __init__(self, config: Surfaces, folder: Path) -> None:
        self.config, self.folder = config, folder
        self.systems = config.systems.by_name()
        self._digests: dict[str, str | None] = {}

    @cached_property
    def fits(self) -> dict[str, dict[str, Fit]]:
        """Each system's fits, by their names."""
        by_system = {}
        for name, system in self.systems.items():
            axes = self.config.axes_of(system) | {"partition": range(self.config.partitions)}
            grid = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
            by_system[name] = {fit.name: fit for fit in (Fit(system=name, **x) for x in grid)}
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
        """The chosen fit's predictions on its test set."""
        return self.folder / f"{system}/scores/chosen.npz"

    def engine(self, fit: Fit) -> str:
        return self.config.engine_for(self.systems[fit.system], fit.width)

    def environment(self, fit: Fit) -> str:
        """Which file of `envs/` a fit runs in."""
        if self.engine(fit) == "numba":
            return "core"
        return "cuda" if self.config.device == "cuda" else "torch"

    def archive_is_current(self, name: str) -> bool:
        system, path = self.systems[name], self.source_path(name)
        return isinstance(system, Archive) and path.is_file() and file_sha256(path) == system.sha256

    def source_path(self, name: str) -> Path:
        """The file that a system's labels are read from."""
        system = self.systems[name]
        if not isinstance(system, Triatomic):
            return self.folder / name / "source.zip"
        if system.labels == "shipped":
            return RESOURCES / f"{system.table}_sobol.csv.gz"
        if system.labels == "compile":
            return self.folder / f"{system.table}_sobol.csv.gz"
        return Path(system.labels).expanduser()

    def relaxed_angle_path(self, name: str) -> Path | None:
        """The reference for a system's contours, if it has one."""
        system = self.systems[name]
        if not isinstance(system, Triatomic):
            return None
        root = self.folder if system.labels == "compile" else RESOURCES
        return root / f"{system.table}_relaxed_angle.csv.gz"

    def _origin(self, name: str) -> str:
        """A hash of what makes a system's points, before any is made."""
        system, path = self.systems[name], self.source_path(name)
        if isinstance(system, Archive):
            return fingerprint(system.source(), code_fingerprint("pesweep.data.xyz"))
        if isinstance(system, Triatomic) and system.labels == "compile":
            return fingerprint(system.source(), code_fingerprint("pesweep.data.bkmp2"))
        if not path.is_file():
            raise PesweepError(f"surfaces.systems.{name}.labels: there is no file {path}")
        code = code_fingerprint("pesweep.data.triatomic")
        return fingerprint(system.source(), file_sha256(path), code)

    @cached_property
    def datasets(self) -> dict[str, Task]:
        return {n: Task(self.folder / n / "dataset.npz", self._origin(n)) for n in self.systems}

    def _digest(self, system: str) -> str | None:
        """The hash of a dataset's points, or None while it has yet to be made."""
        if self._digests.get(system) is None and self.datasets[system].done():
            self._digests[system] = read_record(self.datasets[system].path)["digest"]
        return self._digests.get(system)

    def _settings(self, fit: Fit) -> dict[str, Any]:
        system = self.systems[fit.system]
        return {
            "fit": fit.name,
            "engine": self.engine(fit),
            "steps": self.config.steps,
            "train": system.train,
            "validation": system.validation,
            "protocol": self.config.protocol.model_dump(),
        }

    def _code(self, engine: str) -> str:
        return code_fingerprint("pesweep.studies.surfaces.fitting", ENGINES[engine])

    def task(self, fit: Fit) -> Task:
        """A fit rests on the points themselves, so remaking the same points changes nothing."""
        key = fingerprint(
            self._settings(fit), self._digest(fit.system), self._code(self.engine(fit))
        )
        return Task(self.model_path(fit), key)

    def record(self, fit: Fit) -> dict[str, Any]:
        """What a model file says about where it came from."""
        return {"fingerprint": self.task(fit).fingerprint, "settings": self._settings(fit)}

    def columns(self, fit: Fit) -> dict[str, Any]:
        return asdict(fit) | {"steps": self.config.steps, "engine": self.engine(fit)}

    def sources(self) -> dict[str, str]:
        """Hashes of the code and files that the study's results rest on."""
        engines = sorted({self.engine(fit) for fit in self.all_fits()})
        datasets = {name: task.fingerprint for name, task in self.datasets.items()}
        return datasets | {engine: self._code(engine) for engine in engines}

    def settings(self) -> set[str]:
        """One hash for each result, without the code: what another config might replace."""
        points = {
            name: fingerprint(name, system.source(), getattr(system, "labels", None))
            for name, system in self.systems.items()
        }
        return {fingerprint(self._settings(fit), points[fit.system]) for fit in self.all_fits()}

    def figures(self) -> list[str]:
        systems = self.systems.values()
        return [
            "rmse",
            "energy_errors",
            *["force_errors"] * any(system.has_forces for system in systems),
            *["contours"] * any(isinstance(system, Triatomic) for system in systems),
            "windows",
            "learning_curves",
            "activations",
        ]

    def note(self) -> str:
        steps, partitions = self.config.steps, self.config.partitions
        return (
            f"{steps:,} steps and {partitions} partition{'s' * (partitions != 1)}; "
            "the paper used 5,000,000 and 5."
        )
