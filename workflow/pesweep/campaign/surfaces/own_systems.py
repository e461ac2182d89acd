"""The user's surfaces: from a file, or sampled and labelled by a calculator."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, JsonValue, model_validator

from pesweep.campaign.surfaces.systems import Drawn, System
from pesweep.data.reading.options import Atoms, Reading, atomic_numbers
from pesweep.settings import Count, Index, Nullable, Positive, Text


def _importable(name: str) -> str:
    if not re.fullmatch(r"\w+([.:]\w+)+", name):
        raise ValueError("should be a module and a name in it, such as ase.calculators.emt:EMT")
    return name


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
