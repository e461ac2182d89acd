"""The surfaces to fit, built in or the user's: where their points come from, and their splits."""

import re
from functools import reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    PlainSerializer,
    Tag,
    model_validator,
)

from pesweep.config.axes import AXES, AxisChanges
from pesweep.config.fields import (
    Count,
    Index,
    NonNegative,
    Nullable,
    Positive,
    Real,
    Strict,
)
from pesweep.config.reading import Atoms, Reading, Text, atomic_numbers

QM22 = "https://raw.githubusercontent.com/jmbowma/QM-22/fcb74a59c5e6f6a03c3e0116c5d21d6359fdb0e3"


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError("should be [shortest, longest]")
    return span


def _importable(name: str) -> str:
    if not re.fullmatch(r"\w+([.:]\w+)+", name):
        raise ValueError("should be a module and a name in it, such as ase.calculators.emt:EMT")
    return name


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


class Published(System):
    """One of the paper's four. Under another name, it says which it is `like`."""

    like: Text = None
    group_repeats: bool = False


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


class Drawn(System):
    """Sobol points in the bonds and angles."""

    regions: Annotated[tuple[Region, ...], Field(min_length=1)]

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


Regions = Annotated[tuple[Region, ...], Field(min_length=1)]


class Triatomic(Published, Drawn):
    """Two bonds from atom 0 and the angle between them, labelled from a table."""

    table: ClassVar[str]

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

    train: Size = 12_000
    validation: Size = 2_400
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

    train: Size = 13_000
    validation: Size = 2_600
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


class Archive(Published):
    """A zip file of plain XYZ in ångström, with the energy in hartree as each comment."""

    points: ClassVar[int]

    url: Url
    sha256: Sha256
    local_copy: Text = None

    def most_points(self) -> int:
        return self.points


class Ochco(Archive):
    numbers = (8, 8, 6, 6, 1)
    title = "OCHCO⁺"
    points = 7_800

    train: Size = 7_020
    validation: Size = 390
    url: Url = f"{QM22}/OCHCO_cation.zip"
    sha256: Sha256 = "628591f6a997830ee1b947a83f44569efe70ee9dcc069045568add1447b9bed5"


class H2CO(Archive):
    numbers = (1, 1, 6, 8)
    title = "H₂CO"
    points = 34_750

    train: Size = 31_275
    validation: Size = 1_738
    url: Url = f"{QM22}/H2CO_and_HCOH.zip"
    sha256: Sha256 = "3ba72b18a24e3f67435798762b66a1f5063e5f209513811c775765e0368f5416"


class FromFile(Reading, System):
    """The user's file. Its `atoms`, `forces` and `points` are filled in when a campaign starts."""

    file: str
    points: Annotated[Count | None, Nullable] = None

    @property
    def numbers(self) -> tuple[int, ...]:  # type: ignore[override]
        return atomic_numbers(self.atoms) if self.atoms and self.points else ()

    @property
    def has_forces(self) -> bool:  # type: ignore[override]
        return bool(self.forces)

    def most_points(self) -> int:
        return self.points or 0


class Sampled(Drawn):
    """Points that an ASE calculator labels."""

    atoms: Atoms
    calculator: Annotated[str, AfterValidator(_importable)]
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)
    environment: Text = None
    forces: bool = True
    bonded_to: tuple[Index, ...] = ()  # for each atom after the first; atom 0 if not given
    shortest_bohr: Positive = 0.9
    ceiling_ev: Annotated[Positive | None, Nullable] = None  # above the lowest energy
    points_per_job: Count = 250
    seconds_per_point: Positive = 1.0

    @property
    def numbers(self) -> tuple[int, ...]:  # type: ignore[override]
        return atomic_numbers(self.atoms)

    @property
    def has_forces(self) -> bool:  # type: ignore[override]
        return self.forces

    @model_validator(mode="after")
    def _check_partners(self) -> Self:
        earlier = all(partner <= index for index, partner in enumerate(self.bonded_to))
        if not earlier or len(self.bonded_to) not in (0, len(self.numbers) - 1):
            raise ValueError("bonded_to: should name an earlier atom for each atom after the first")
        return self


BUILT_IN = {"h3": H3, "clh2": ClH2, "ochco": Ochco, "h2co": H2CO}
# The tags are in brackets so that a message can tell them from keys.
KINDS = {f"<{k}>": x for k, x in (BUILT_IN | {"file": FromFile, "calculator": Sampled}).items()}


def _kind(value: Any) -> str | None:
    given = value if isinstance(value, dict) else dict(value) if isinstance(value, System) else {}
    keys = [key for key in ("file", "calculator") if key in given]
    return f"<{given.get('like') or keys[0]}>" if given.get("like") or keys else None


Named: Any = Annotated[
    reduce(or_, [Annotated[kind, Tag(tag)] for tag, kind in KINDS.items()]),
    Discriminator(
        _kind,
        custom_error_type="system",
        custom_error_message=f"is not one of {', '.join(BUILT_IN)}, so it needs `file`, "
        "`calculator`, or `like` with one of those names",
    ),
]


class Systems(Strict):
    """Only the systems that are named are fitted. A list of names takes each as published."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Named] = Field(init=False)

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
    def _check_names(self) -> Self:
        if not self.by_name():
            raise ValueError("names no system; write [h3], or {h3: {}}")
        for name in self.model_extra or ():
            if not re.fullmatch(r"[^\W\d_][\w-]{0,59}", name) or name in ("tables", "figures"):
                raise ValueError(
                    f"{name!r} would name a folder: use a letter, then up to 59 letters, digits, "
                    "_ and -, and not `tables` or `figures`"
                )
        return self

    def by_name(self) -> dict[str, System]:
        return {name: system for name, system in self if system is not None}
