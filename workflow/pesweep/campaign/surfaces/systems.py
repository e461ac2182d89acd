"""What every surface to fit has: its split, and perhaps regions to draw its points from."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, PlainSerializer, model_validator

from pesweep.campaign.surfaces.axes import AXES, AxisChanges
from pesweep.settings import Count, NonNegative, Nullable, Positive, Strict


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError("should be [shortest, longest]")
    return span


Degrees = Annotated[NonNegative, Field(le=180)]
Span = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]


def _whole(size: float) -> Any:
    if size >= 1 and size != int(size):
        raise ValueError("should be a number of points, or a share below 1")
    return int(size) if size >= 1 else size


Size = Annotated[Positive, AfterValidator(_whole), PlainSerializer(_whole)]


class System(AxisChanges):
    """Besides these, it may have its own values for any axis."""

    numbers: ClassVar[tuple[int, ...]]
    has_forces: ClassVar[bool] = False
    title: ClassVar[str] = ""

    train: Size = 0.8
    validation: Size = 0.1
    group_repeats: bool = True

    @model_validator(mode="after")
    def _check_forces(self) -> Self:
        if self.rho and self.numbers and not self.has_forces and self.rho != (float("inf"),):
            raise ValueError("rho: this system has no forces, so the only value is .inf")
        return self

    def most_points(self) -> int:
        """No dataset made from these settings is larger."""
        raise NotImplementedError

    def source(self) -> dict[str, Any]:
        """The settings that decide which points there are."""
        places = {"url", "local_copy", "labels", "file", "like", "environment", "seconds_per_point"}
        return self.model_dump(exclude={*AXES, "train", "validation", *places})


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
        return [span for span in (self.first_bohr, self.second_bohr, *self.further_bohr) if span]


Regions = Annotated[tuple[Region, ...], Field(min_length=1)]


class Drawn(System):
    """Sobol points in the bonds and angles."""

    regions: Regions

    @model_validator(mode="after")
    def _check_bonds(self) -> Self:
        for index, region in enumerate(self.regions):
            if (found := len(region.bonds())) != (wanted := len(self.numbers) - 1):
                raise ValueError(
                    f"regions[{index}] has {found} bonds, but {wanted + 1} atoms need {wanted}: "
                    "first_bohr, second_bohr, then the list further_bohr"
                )
        return self

    def most_points(self) -> int:
        return sum(region.points for region in self.regions)
