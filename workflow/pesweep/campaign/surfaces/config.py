"""The settings of a grid of fits."""

from collections.abc import Iterator
from itertools import product
from math import inf, prod
from typing import Annotated, Any, Literal, Self

from pydantic import create_model, model_validator

from pesweep.campaign.surfaces.axes import AXES, MODEL_CONSTANTS, Axes, AxisChanges, Grid, subgrids
from pesweep.campaign.surfaces.systems import System, Systems
from pesweep.data.partition import points_of
from pesweep.fitting.identity import TORCH_ENGINES, engine_name
from pesweep.fitting.spec import Device, EngineChoice, FitSpec
from pesweep.models.registry import MODELS
from pesweep.settings import Count, Index, Nullable, Positive, Several
from pesweep.training.protocol import TrainingProtocol

MAX_FITS = 20_000

_CONSTANTS: dict[str, Any] = {
    name: (field.rebuild_annotation(), field.default) for name, field in MODEL_CONSTANTS.items()
}
# What a campaign holds fixed: the optimisers' constants, those of the models, and the seed.
SurfaceProtocol: Any = create_model(
    "SurfaceProtocol", __base__=TrainingProtocol, **_CONSTANTS, seed=(Index, 0)
)


class Surfaces(Axes):
    """Every combination of the axes, on each partition of each system. See `config/README.md`."""

    systems: Systems
    also: tuple[AxisChanges, ...] = ()  # further grids, each given by how it differs
    partitions: Count = 5
    steps: Several = 200_000
    iterations: Several = 150
    teraflops: Annotated[Positive | None, Nullable] = None
    minutes: Annotated[Positive | None, Nullable] = None
    refit: bool = False
    engine: EngineChoice = "auto"
    device: Device = "cpu"
    cores: Count = 1
    checkpoint_seconds: Positive = 60.0
    display_unit: Literal["meV", "cm-1", "kcal/mol"] = "meV"
    check: bool = True
    protocol: SurfaceProtocol = SurfaceProtocol()

    def grids(self, system: System) -> Iterator[Grid]:
        """The values of each axis, for each kind of fit that one system gets."""
        main = {axis: getattr(self, axis) for axis in AXES} | system.changes()
        for changes in ({}, *(grid.changes() for grid in self.also)):
            grid = main | changes
            if not system.has_forces:
                grid["rho"] = (inf,)
            yield from subgrids(grid)

    def specs(self, system: System) -> Iterator[FitSpec]:
        """A spec for each setting of one system, on its first partition. Some may be alike."""
        for grid in self.grids(system):
            for values in product(*grid.values()):
                yield self._spec(system, dict(zip(grid, values, strict=True)))

    def _spec(self, system: System, axes: dict[str, Any]) -> FitSpec:
        foreign = set(MODEL_CONSTANTS) - set(MODELS[axes["model"]].protocol_keys)
        settings = axes | self.protocol.model_dump(exclude=foreign)
        settings |= system.model_dump(include={"train", "validation"})
        settings |= self.model_dump(include={"refit", "engine"})
        solver = MODELS[axes["model"]].solver_for(axes["optimizer"])
        if solver == "adam":
            settings["iterations"] = self.steps
        elif solver == "soap":
            settings |= {"iterations": self.steps, "minutes": self.minutes}
        else:
            settings |= self.model_dump(include={"iterations", "teraflops", "minutes"})
        spec = FitSpec.of(settings).normalised()
        if engine_name(spec, len(system.numbers)) in TORCH_ENGINES:
            return spec.model_copy(update={"device": self.device})
        return spec

    def partitions_of(self, system: System) -> int:
        """A system that goes on from a model has that model's partition alone."""
        return 1 if system.start_path else self.partitions

    @model_validator(mode="after")
    def _check_grids(self) -> Self:
        systems = self.systems.by_name()
        fits = sum(
            self.partitions_of(system) * prod(map(len, grid.values()))
            for system in systems.values()
            for grid in self.grids(system)
        )
        if fits > MAX_FITS:
            raise ValueError(f"the grid has {fits:,} fits; the limit is {MAX_FITS:,}")
        uses_gpu = False
        for name, system in systems.items():
            if not system.numbers:  # its file is yet to be read
                uses_gpu = True
                continue
            for spec in self.specs(system):
                _check_sizes(name, system, spec)
                uses_gpu |= spec.device == "cuda"
        if self.device == "cuda" and not uses_gpu:
            raise ValueError("device: no fit would use the GPU; add `engine: torch`")
        return self


def _check_sizes(name: str, system: System, spec: FitSpec) -> None:
    train = points_of(system.train or system.max_points(), system.max_points())
    if spec.train_size and spec.train_size > train:
        raise ValueError(
            f"train_size: {name} has {train:,} training points, not {spec.train_size:,}"
        )
    spec.model.check_molecule(name, len(system.numbers))
