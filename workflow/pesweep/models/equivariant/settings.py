"""What a user may set for an equivariant network."""

from math import ceil, comb, prod
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import override

from pesweep.models.interface import Architecture, ModelSettings, ModelSize
from pesweep.settings import Count, Positive, Several

MAX_INTERACTIONS = 6
MAX_SMALL_ATOMS = 8
KERNEL_MAX_CHANNELS = 128
# To evaluate the energy, for each layer of 32 channels.
ATOM_SECONDS = 4.3e-6
PAIR_SECONDS = 1.7e-6
DEGREE_COSTS = {1: 0.35, 2: 1.0, 3: 1.7}
FIRST_LAYER_SAVES = 0.7  # it sends scalars alone
PAIRS_PER_ATOM = 7  # within the cutoff, in a large molecule


class EquivariantSettings(ModelSettings):
    """Rounds of messages between the atoms that are within `cutoff_bohr` of each other.

    Attributes:
        channels: How many features of each degree an atom has.
        interactions: How many rounds (layers) there are.
        max_l: The highest degree of the spherical harmonics in the messages.
        filter_width: How many functions of a bond's length its filters are made from.
        cutoff_bohr: Atoms further apart than this send no message.
    """

    kind = "equivariant"
    title = "equivariant network"
    dives_steeply = True

    channels: Annotated[Count, Field(le=512)] = 32
    interactions: Annotated[Several, Field(le=MAX_INTERACTIONS)] = 3
    max_l: Annotated[Count, Field(le=3)] = 2
    filter_width: Annotated[Count, Field(le=128)] = 32
    cutoff_bohr: Positive = 9.5

    @classmethod
    @override
    def architecture_type(cls) -> type[Architecture]:
        from pesweep.models.equivariant.architecture import EquivariantArchitecture

        return EquivariantArchitecture

    @classmethod
    @override
    def recipe(cls, numbers: tuple[int, ...], labels: int) -> dict[str, Any]:
        # A long reach costs a small molecule little, and its data often hold separate fragments.
        return {"cutoff_bohr": 17.0} if len(numbers) <= MAX_SMALL_ATOMS else {}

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
        from pesweep.models.equivariant.architecture import EquivariantArchitecture

        shapes = EquivariantArchitecture((1,), **self.model_dump()).shapes()
        widening = ceil(self.channels / 16) / 2
        pairs = min(comb(atoms, 2), PAIRS_PER_ATOM * atoms)
        seconds = ATOM_SECONDS * atoms * widening**2 + PAIR_SECONDS * pairs * widening
        seconds *= DEGREE_COSTS[self.max_l] * (self.interactions - FIRST_LAYER_SAVES)
        return ModelSize(sum(map(prod, shapes.values())), 3 * atoms, seconds)
