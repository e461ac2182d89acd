"""Settings of the SchNet study. The defaults are the published protocol, with fewer steps."""

from collections.abc import Iterator
from itertools import product
from math import comb, inf, prod
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pesweep.campaign.surfaces.axes import AXES, Axes, AxisChanges, subgrids
from pesweep.campaign.surfaces.systems import System
from pesweep.data.partition import points_of
from pesweep.settings import Adam, Count, Fraction, Index, Nullable, Positive, Several, Strict
from pesweep.studies.schnet.config import Systems
from pesweep.studies.schnet.systems import H3, ClH2

MAX_FITS = MAX_MONOMIALS = 20_000
# Past these the kernel's working set leaves the cache, and PyTorch's matrix products take over.
KERNEL_MAX_ATOMS, KERNEL_MAX_WIDTH = 12, 64


class SurfaceProtocol(Strict):
    """All that a fit's result depends on, besides its data, its budget and its own axes."""

    gaussians: Annotated[Several, Field(le=1000)] = 100
    reach_bohr: Positive = 20.0
    gamma: Positive = 5.0
    batch: Annotated[Count, Field(le=65_536)] = 32
    rate: Positive = 1e-3
    decay: Annotated[Positive, Field(le=1)] = 0.96
    decay_steps: Count = 100_000
    validate_every: Count = 1_000
    precision: Literal["float32", "float64"] = "float32"
    weight_average: Annotated[Fraction | None, Nullable] = None
    rows_per_parameter: Annotated[Annotated[Positive, Field(ge=2)] | None, Nullable] = 2.0
    seed: Index = 0
    adam: Adam = Adam()

    def bearing_on(self, optimizer: str, basis: str | None) -> dict[str, Any]:
        """Those of these that such a fit uses."""
        radial = {"gaussians", "reach_bohr", "gamma"}
        used = {"seed", *(radial if basis == "gaussian" else ())}
        if optimizer == "adam":
            used |= set(SurfaceProtocol.model_fields) - radial - {"rows_per_parameter"}
        if optimizer == "lm":
            used.add("rows_per_parameter")
        return self.model_dump(include=used)


class Surfaces(Axes):
    systems: Systems = Systems(h3=H3(), clh2=ClH2())
    also: tuple[AxisChanges, ...] = ()  # further grids, each given by how it differs
    partitions: Count = 5
    steps: Several = 200_000
    iterations: Several = 150
    teraflops: Annotated[Positive | None, Nullable] = None
    minutes: Annotated[Positive | None, Nullable] = None
    engine: Literal["auto", "numba", "schnetpack"] = "auto"
    device: Literal["cpu", "cuda"] = "cpu"
    checkpoint_seconds: Positive = 60.0
    display_unit: Literal["meV", "cm-1", "kcal/mol"] = "meV"
    check: bool = True
    alike_factor: Annotated[Positive, Field(gt=1)] = 1.5
    # PyTorch's softplus is linear past 20, which alone can move a force by 1e-5 meV/bohr.
    rescore_tolerance_mev: Positive = 1e-3
    protocol: SurfaceProtocol = SurfaceProtocol()

    def grids(self, system: System) -> Iterator[dict[str, tuple[Any, ...]]]:
        """The values of each axis, for each kind of fit that one system gets."""
        axes = {axis: getattr(self, axis) for axis in AXES} | system.changes()
        for changes in ({}, *(grid.changes() for grid in self.also)):
            yield from subgrids(axes | changes | ({} if system.has_forces else {"rho": (inf,)}))

    def budget(self, optimizer: str) -> int:
        return {"adam": self.steps, "lm": self.iterations, "direct": 1}[optimizer]

    def most_teraflops(self, optimizer: str) -> float | None:
        return self.teraflops if optimizer == "lm" else None

    def most_seconds(self, optimizer: str) -> float | None:
        return 60 * self.minutes if self.minutes and optimizer == "lm" else None

    def engine_for(self, system: System, model: str, optimizer: str, width: int | None) -> str:
        if (model, optimizer) != ("schnet", "adam") or width is None:
            return "blas"
        if self.engine != "auto":
            return self.engine
        small = len(system.numbers) <= KERNEL_MAX_ATOMS and width <= KERNEL_MAX_WIDTH
        return "numba" if small else "schnetpack"

    @model_validator(mode="after")
    def _check_grids(self) -> Self:
        fits, engines = 0, set()
        for name, system in self.systems.by_name().items():
            for grid in self.grids(system):
                fits += self.partitions * prod(map(len, grid.values()))
                if not system.numbers:  # its file is yet to be read
                    engines.add("schnetpack")
                    continue
                kinds = product(grid["model"], grid["optimizer"], grid["width"])
                engines |= {self.engine_for(system, *kind) for kind in kinds}
                _check_sizes(name, system, grid)
        if fits > MAX_FITS:
            raise ValueError(f"the grid has {fits:,} fits; the limit is {MAX_FITS:,}")
        if self.device == "cuda" and "schnetpack" not in engines:
            raise ValueError("device: no fit would use the GPU; add `engine: schnetpack`")
        return self


def _check_sizes(name: str, system: System, grid: dict[str, tuple[Any, ...]]) -> None:
    train = points_of(system.train, system.most_points())
    if (size := max(size or 0 for size in grid["train_size"])) > train:
        raise ValueError(f"train_size: {name} has {train:,} training points, not {size:,}")
    degree, pairs = max(degree or 0 for degree in grid["degree"]), comb(len(system.numbers), 2)
    if (monomials := comb(pairs + degree, pairs) - 1) > MAX_MONOMIALS:
        raise ValueError(
            f"degree: {degree} gives {name} {monomials:,} monomials, of {MAX_MONOMIALS:,} allowed"
        )
