"""The four surfaces of the SchNet study: where their points come from, and how they are split."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from pesweep.config.axes import AxisChanges
from pesweep.config.fields import (
    Count,
    NonNegative,
    Nullable,
    Positive,
    Real,
    Several,
    Strict,
)

QM22 = "https://raw.githubusercontent.com/jmbowma/QM-22/fcb74a59c5e6f6a03c3e0116c5d21d6359fdb0e3"


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError("should be [shortest, longest]")
    return span


Span = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]


class System(AxisChanges):
    """Besides these, it may have its own values for any axis."""

    numbers: ClassVar[tuple[int, ...]]
    has_forces: ClassVar[bool] = False
    title: ClassVar[str]

    train: Several
    validation: Count

    @model_validator(mode="after")
    def _check_forces(self) -> Self:
        if self.rho and not self.has_forces and self.rho != (float("inf"),):
            raise ValueError("rho: this system has no forces, so the only value is .inf")
        return self

    def source(self) -> dict[str, Any]:
        """The settings that decide which points there are."""
        return self.model_dump(exclude={*System.model_fields, "url", "local_copy", "labels"})


class Region(Strict):
    name: str
    first_bohr: Span
    second_bohr: Span
    points: Annotated[Count, Field(le=1_000_000)]
    spacing_bohr: NonNegative = 0.0  # points nearer than this to another region's are dropped


Regions = Annotated[tuple[Region, ...], Field(min_length=1)]


class Triatomic(System):
    """Sobol points in two bonds from atom 0, and the angle between them."""

    table: ClassVar[str]
    bonds: ClassVar[tuple[str, str]]

    regions: Regions
    shortest_third_bohr: Positive
    minimum_ev: Real
    ceiling_ev: Positive  # above the minimum
    labels: str = "shipped"  # or the path of a table, or for h3 "compile"


def _region(
    name: str, first: tuple[float, float], second: tuple[float, float], points: int
) -> Region:
    spacing = 0.1 if name == "larger" else 0.0
    return Region(
        name=name, first_bohr=first, second_bohr=second, points=points, spacing_bohr=spacing
    )


class H3(Triatomic):
    numbers = (1, 1, 1)
    has_forces = True
    title = "H + H₂"
    table = "h3/bkmp2"
    bonds = ("H–H′", "H–H″")

    train: Several = 12_000
    validation: Count = 2_400
    regions: Regions = (
        _region("reactant", (0.9, 3.0), (4.5, 10.0), 8_000),
        _region("interaction", (0.9, 4.5), (0.9, 4.5), 8_000),
        _region("larger", (0.9, 10.0), (0.9, 10.0), 200),
    )
    shortest_third_bohr: Positive = 0.9
    minimum_ev: Real = 0.0
    ceiling_ev: Positive = 6.0


class ClH2(Triatomic):
    numbers = (1, 17, 1)
    title = "Cl + H₂"
    table = "clh2/cw"
    bonds = ("H–Cl", "H–H′")

    train: Several = 13_000
    validation: Count = 2_600
    regions: Regions = (
        _region("reactant", (5.5, 11.0), (0.9, 3.0), 4_000),
        _region("product", (2.0, 4.0), (4.5, 10.0), 4_000),
        _region("interaction", (2.0, 5.5), (0.9, 4.5), 12_000),
        _region("larger", (2.0, 11.0), (0.9, 10.0), 100),
    )
    shortest_third_bohr: Positive = 2.0
    minimum_ev: Real = -0.009432
    ceiling_ev: Positive = 3.5

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if self.labels == "compile":
            raise ValueError("labels: only h3 has a surface to compile")
        return self


Url = Annotated[str, Field(pattern="^https?://")]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Archive(System):
    """A zip file of plain XYZ in ångström, with the energy in hartree as each comment."""

    url: Url
    sha256: Sha256
    local_copy: Annotated[str | None, Nullable] = None


class Ochco(Archive):
    numbers = (8, 8, 6, 6, 1)
    title = "OCHCO⁺"

    train: Several = 7_020
    validation: Count = 390
    url: Url = f"{QM22}/OCHCO_cation.zip"
    sha256: Sha256 = "628591f6a997830ee1b947a83f44569efe70ee9dcc069045568add1447b9bed5"


class H2CO(Archive):
    numbers = (1, 1, 6, 8)
    title = "H₂CO"

    train: Several = 31_275
    validation: Count = 1_738
    url: Url = f"{QM22}/H2CO_and_HCOH.zip"
    sha256: Sha256 = "3ba72b18a24e3f67435798762b66a1f5063e5f209513811c775765e0368f5416"


class Systems(Strict):
    """Only the systems that are named are fitted. A list of names takes each as published."""

    h3: Annotated[H3 | None, Nullable] = None
    clh2: Annotated[ClH2 | None, Nullable] = None
    ochco: Annotated[Ochco | None, Nullable] = None
    h2co: Annotated[H2CO | None, Nullable] = None

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        value = [value] if isinstance(value, str) else value
        return {str(name): {} for name in value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if not self.by_name():
            raise ValueError("names no system; write [h3], or {h3: {}}")
        return self

    def by_name(self) -> dict[str, System]:
        return {name: system for name, system in self if system is not None}
