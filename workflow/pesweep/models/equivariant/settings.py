"""What a user may set for an equivariant network."""

from math import comb
from typing import Annotated

from pydantic import Field
from typing_extensions import override

from pesweep.models.interface import Architecture, ModelSettings, ModelSize
from pesweep.settings import Count, Positive, Several

MAX_INTERACTIONS = 6
KERNEL_MAX_CHANNELS = 128


class EquivariantSettings(ModelSettings):
    """`interactions` rounds of messages between the atoms that are within `cutoff_bohr`."""

    kind = "equivariant"
    title = "equivariant network"

    channels: Annotated[Count, Field(le=512)] = 32
    interactions: Annotated[Several, Field(le=MAX_INTERACTIONS)] = 3
    max_l: Annotated[Count, Field(le=3)] = 2
    filter_width: Annotated[Count, Field(le=128)] = 32
    cutoff_bohr: Positive = 11.0

    @classmethod
    @override
    def architecture_type(cls) -> type[Architecture]:
        from pesweep.models.equivariant.architecture import EquivariantArchitecture

        return EquivariantArchitecture

    @classmethod
    @override
    def solver_for(cls, optimizer: str) -> str:
        return "soap"  # it has far too many weights for least squares

    @override
    def engine_for(self, solver: str, atoms: int, wanted: str) -> str:
        if wanted == "auto":
            return "numba" if self.channels <= KERNEL_MAX_CHANNELS else "torch"
        return "numba" if wanted == "numba" else "torch"

    @override
    def size(self, atoms: int) -> ModelSize:
        return ModelSize(1, 3 * atoms, 1e-6 * comb(atoms, 2))
