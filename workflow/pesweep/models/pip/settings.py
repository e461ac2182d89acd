"""What a user may set for a PIP model."""

from itertools import pairwise
from math import comb
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from typing_extensions import override

from pesweep.data.pairs import count_internal_motions
from pesweep.models.interface import Architecture, ModelSettings, ModelSize
from pesweep.settings import Count, Positive

MAX_MONOMIALS = 20_000
MAX_INPUTS = 150  # of a network: the leading principal components of its polynomials
INPUTS_PER_PAIR = 7
POLYNOMIALS_PER_MOTION = 2  # with fewer than this, different shapes look alike
NETWORK_DEGREES = range(3, 7)
# The recipe's linear fit is the largest within these, so that it neither overfits nor takes long.
MAX_LINEAR_DEGREE = 12
MAX_LINEAR_POLYNOMIALS = 2000
LABELS_PER_POLYNOMIAL = 10
PARAMETER_SECONDS = 1.5e-10  # to evaluate one frame


def count_monomials(atoms: int, degree: int) -> int:
    """How many products of up to `degree` pair variables there are, without the constant."""
    pairs = comb(atoms, 2)
    return comb(pairs + degree, pairs) - 1


def count_polynomials(numbers: tuple[int, ...], degree: int) -> int:
    """How many are left once the monomials that exchanges of like atoms connect are summed."""
    from pesweep.models.pip.polynomials import orbits  # it imports SciPy

    return orbits(numbers, degree)[1].shape[1]


def network_degree(numbers: tuple[int, ...]) -> int | None:
    """The degree nearest to 3 with enough polynomials, and not too many monomials.

    A large and symmetric molecule has no such degree, and gives None.
    """
    atoms = len(numbers)
    allowed = [d for d in NETWORK_DEGREES if count_monomials(atoms, d) <= MAX_MONOMIALS]
    for degree in allowed or [_highest_degree(atoms)]:
        needed = POLYNOMIALS_PER_MOTION * count_internal_motions(atoms)
        if count_polynomials(numbers, degree) >= needed:
            return degree
    return None


def _highest_degree(atoms: int) -> int:
    degrees = range(1, MAX_LINEAR_DEGREE + 1)
    return max(d for d in degrees if count_monomials(atoms, d) <= MAX_MONOMIALS)


def _layer_sizes(text: str) -> str:
    for size in text.split("x"):
        if not (size.isascii() and size.isdigit() and 0 < int(size) <= 1024):
            raise ValueError("should be sizes up to 1,024 joined by x, such as 20x30")
    return text


Layers = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_layer_sizes)]


class PipSettings(ModelSettings):
    """Polynomials up to `degree`, in exp(-distance / `decay_bohr`) of each pair of atoms."""

    degree: Count = 3
    decay_bohr: Positive = 2.5

    @classmethod
    @override
    def architecture_type(cls) -> type[Architecture]:
        from pesweep.models.pip.architecture import PipArchitecture

        return PipArchitecture

    @property
    def layer_sizes(self) -> tuple[int, ...]:
        """The sizes of the tanh layers. A linear fit has none."""
        return ()

    @override
    def size(self, atoms: int) -> ModelSize:
        inputs = count_monomials(atoms, self.degree)  # like atoms merge them into fewer
        if self.layer_sizes:
            inputs = min(inputs, MAX_INPUTS, INPUTS_PER_PAIR * comb(atoms, 2))
        parameters = sum((a + 1) * b for a, b in pairwise([inputs, *self.layer_sizes, 1]))
        return ModelSize(parameters, inputs, PARAMETER_SECONDS * parameters)

    @override
    def check_molecule(self, name: str, atoms: int) -> None:
        monomials = count_monomials(atoms, self.degree)
        if monomials > MAX_MONOMIALS:
            raise ValueError(
                f"degree: {self.degree} gives {name} {monomials:,} monomials, "
                f"of {MAX_MONOMIALS:,} allowed"
            )


class LinearPipSettings(PipSettings):
    """A linear fit to the polynomials."""

    kind = "pip"
    title = "PIP"
    is_linear = True

    @classmethod
    @override
    def recipe(cls, numbers: tuple[int, ...], labels: int) -> dict[str, Any]:
        limit = min(MAX_LINEAR_POLYNOMIALS, labels / LABELS_PER_POLYNOMIAL)
        degree, highest = 1, _highest_degree(len(numbers))
        while degree < highest and count_polynomials(numbers, degree + 1) <= limit:
            degree += 1
        return {"degree": degree}


class PipNetworkSettings(PipSettings):
    """A PIP-NN: tanh layers on the polynomials, with sizes such as "20x30"."""

    kind = "pipnn"
    title = "PIP-NN"

    layers: Layers = "20x30"

    @classmethod
    @override
    def recipe(cls, numbers: tuple[int, ...], labels: int) -> dict[str, Any]:
        degree = network_degree(numbers) or _highest_degree(len(numbers))
        return {"degree": degree, "decay_bohr": 2.5, "layers": "12x24x24x24"}

    @property
    @override
    def layer_sizes(self) -> tuple[int, ...]:
        return tuple(int(size) for size in self.layers.split("x"))
