"""What a user may set for a SchNet."""

from math import comb
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import override

from pesweep.models.interface import Architecture, ModelSettings, ModelSize
from pesweep.settings import Count, Positive, Several

# Past these the kernel's working set leaves the cache, and PyTorch's matrix products take over.
KERNEL_MAX_ATOMS = 12
KERNEL_MAX_WIDTH = 64
SMALL_FRAME_SECONDS = 2e-7  # for a triatomic, with three blocks and a width of 8


class SchNetSettings(ModelSettings):
    """`blocks` interaction blocks on `width` features an atom.

    Distances are expanded in `gaussians` functions exp(-`gamma` (d - μ)²), with centres μ from 0 to
    `reach_bohr`; or in `basis_size` Bernstein polynomials of exp(-d / `decay_bohr`).
    """

    kind = "schnet"
    title = "SchNet"
    protocol_keys = ("gaussians", "reach_bohr", "gamma")

    activation: Literal["shifted_softplus", "swish", "softplus"] = "swish"
    blocks: Annotated[Count, Field(le=32)] = 2
    width: Annotated[Several, Field(le=1024)] = 8
    basis: Literal["gaussian", "bernstein"] = "gaussian"
    basis_size: Annotated[Several, Field(le=64)] = 12
    decay_bohr: Positive = 2.5
    gaussians: Annotated[Several, Field(le=1000)] = 100
    reach_bohr: Positive = 20.0
    gamma: Positive = 5.0

    @classmethod
    @override
    def architecture_type(cls) -> type[Architecture]:
        from pesweep.models.schnet.architecture import SchNetArchitecture

        return SchNetArchitecture

    @classmethod
    @override
    def recipe(cls, numbers: tuple[int, ...], labels: int) -> dict[str, Any]:
        # With Gaussians: a smooth basis hardly tells apart the frames of a stiff molecule.
        return {"activation": "swish", "blocks": 2}

    @property
    def radial_functions(self) -> int:
        """How many functions each distance is expanded in."""
        return self.gaussians if self.basis == "gaussian" else self.basis_size

    @override
    def size(self, atoms: int) -> ModelSize:
        pairs = comb(atoms, 2)
        parameters = self.blocks * self.width * (self.radial_functions + 5 * self.width)
        features = max(self.width / 8, (self.width / 12) ** 2)
        cost = self.blocks / 3 * (atoms + pairs) / 6 * features
        return ModelSize(parameters, pairs, SMALL_FRAME_SECONDS * cost)

    @override
    def unused(self) -> set[str]:
        if self.basis == "gaussian":
            return {"basis_size", "decay_bohr"}
        return set(self.protocol_keys)

    @override
    def engine_for(self, solver: str, atoms: int, wanted: str) -> str:
        if solver != "adam":
            return "blas"
        if wanted == "torch":
            return "schnetpack"
        if wanted != "auto":
            return wanted
        if atoms <= KERNEL_MAX_ATOMS and self.width <= KERNEL_MAX_WIDTH:
            return "numba"
        return "schnetpack"
