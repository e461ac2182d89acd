"""Settings of the SchNet study. The defaults are the published protocol, with fewer steps."""

from math import inf, prod
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pesweep.config.fields import (
    Adam,
    Count,
    Fraction,
    Index,
    Nullable,
    Positive,
    Several,
    Strict,
)
from pesweep.config.systems import H3, Activations, Blocks, ClH2, Rhos, System, Systems, Widths

MOST_FITS = 20_000
# Past these the kernel's working set leaves the cache, and PyTorch's matrix products take over.
KERNEL_MOST_ATOMS, KERNEL_MOST_WIDTH = 12, 64


class SchNetProtocol(Strict):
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
    seed: Index = 0
    adam: Adam = Adam()


class Surfaces(Strict):
    systems: Systems = Systems(h3=H3(), clh2=ClH2())
    activations: Activations = ("shifted_softplus", "swish", "softplus")
    blocks: Blocks = (2, 3)
    widths: Widths = (8,)
    rho: Rhos = (inf, 0.1, 1.0)
    partitions: Count = 5
    steps: Several = 200_000
    engine: Literal["auto", "numba", "schnetpack"] = "auto"
    device: Literal["cpu", "cuda"] = "cpu"
    checkpoint_seconds: Positive = 60.0
    display_unit: Literal["meV", "cm-1", "kcal/mol"] = "meV"
    alike_factor: Annotated[Positive, Field(gt=1)] = 1.5
    # PyTorch's softplus is linear past 20, which alone can move a force by 1e-5 meV/bohr.
    rescore_tolerance_mev: Positive = 1e-3
    protocol: SchNetProtocol = SchNetProtocol()

    def axes_of(self, system: System) -> dict[str, tuple[Any, ...]]:
        """The values of each axis that one system is fitted with."""
        return {
            "activation": system.activations or self.activations,
            "blocks": system.blocks or self.blocks,
            "width": system.widths or self.widths,
            "rho": system.rho or (self.rho if system.has_forces else (inf,)),
        }

    def engine_for(self, system: System, width: int) -> str:
        if self.engine != "auto":
            return self.engine
        small = len(system.numbers) <= KERNEL_MOST_ATOMS and width <= KERNEL_MOST_WIDTH
        return "numba" if small else "schnetpack"

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        grids = [self.axes_of(system) for system in self.systems.by_name().values()]
        fits = self.partitions * sum(prod(map(len, grid.values())) for grid in grids)
        if fits > MOST_FITS:
            raise ValueError(f"the grid has {fits:,} fits; the limit is {MOST_FITS:,}")
        engines = {
            self.engine_for(system, width)
            for system, grid in zip(self.systems.by_name().values(), grids, strict=True)
            for width in grid["width"]
        }
        if self.device == "cuda" and "schnetpack" not in engines:
            raise ValueError("device: no fit would use the GPU; add `engine: schnetpack`")
        return self
