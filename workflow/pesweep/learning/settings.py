"""Where to draw geometries, and how far to go in learning a surface."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from pesweep.data.reading.options import Atoms, atomic_numbers
from pesweep.learning.calculators import Calculation
from pesweep.settings import Count, Index, NonNegative, Nullable, Positive, Strict


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError("should be [shortest, longest]")
    return span


Ceiling = Annotated[Positive, Field(le=50)]  # in eV
Degrees = Annotated[NonNegative, Field(le=180)]
Span = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]


class Region(Strict):
    """Atom 1 is `first_bohr` from atom 0. Each later atom has a bond, an angle and a torsion."""

    name: str = "region"
    first_bohr: Span
    second_bohr: Annotated[Span | None, Nullable] = None
    further_bohr: tuple[Span, ...] = ()
    angle_degrees: Annotated[tuple[Degrees, Degrees], AfterValidator(_ordered)] = (0.0, 180.0)
    points: Annotated[Count, Field(le=1_000_000)]
    spacing_bohr: NonNegative = 0.0  # points nearer than this to another region's are dropped

    def bonds(self) -> list[tuple[float, float]]:
        """The shortest and longest length of each bond, in bohr."""
        return [span for span in (self.first_bohr, self.second_bohr, *self.further_bohr) if span]


Regions = Annotated[tuple[Region, ...], Field(min_length=1)]


def check_regions(regions: tuple[Region, ...], atoms: int) -> None:
    """Raise a ValueError unless each region has a bond for every atom after the first."""
    for index, region in enumerate(regions):
        if len(region.bonds()) != atoms - 1:
            raise ValueError(
                f"regions[{index}] has {len(region.bonds())} bonds, but {atoms} atoms need "
                f"{atoms - 1}: first_bohr, second_bohr, then the list further_bohr"
            )


class Sampling(Calculation):
    """Sobol points in bonds and angles, and the ASE calculator that labels them."""

    regions: Regions
    atoms: Atoms
    bonded_to: tuple[Index, ...] = ()  # for each atom after the first; atom 0 if not given
    shortest_bohr: Positive = 0.9
    ceiling_ev: Annotated[Positive | None, Nullable] = None  # above the lowest energy
    points_per_job: Count = 250

    @property
    def numbers(self) -> tuple[int, ...]:
        """The atomic numbers, in order."""
        return atomic_numbers(self.atoms)

    @model_validator(mode="after")
    def _check_bonds(self) -> Self:
        check_regions(self.regions, len(self.numbers))
        earlier = all(partner <= index for index, partner in enumerate(self.bonded_to))
        if not earlier or len(self.bonded_to) not in (0, len(self.numbers) - 1):
            raise ValueError("bonded_to: should name an earlier atom for each atom after the first")
        return self


class Goal(Strict):
    """When active learning stops.

    Attributes:
        ceiling: How far above the lowest energy the surface is wanted, in eV.
        points: The most calculations to run.
        error: The energy RMSE on a fresh batch that is good enough, in meV.
        seed: Of the exploration and the fits.
    """

    ceiling: Ceiling
    points: Annotated[Count, Field(ge=50, le=20_000)] = 1000
    error: Positive = 1.0
    seed: Index = 0
