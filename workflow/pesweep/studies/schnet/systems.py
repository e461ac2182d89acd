"""The four surfaces of the SchNet study."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import model_validator
from typing_extensions import override

from pesweep.campaign.surfaces.systems import Archive, Sha256, System, Tabulated, Url, hash_of_input
from pesweep.campaign.tasks import job_code
from pesweep.data.dataset import Dataset
from pesweep.files import RESOURCES
from pesweep.learning.settings import Region, Regions, check_regions
from pesweep.settings import Positive, Real, Size, Text

QM22 = "https://raw.githubusercontent.com/jmbowma/QM-22/fcb74a59c5e6f6a03c3e0116c5d21d6359fdb0e3"


class Published(System):
    """One of the paper's four. Under another name, it says which it is `like`."""

    like: Text = None
    group_repeats: bool = False


class Triatomic(Published, Tabulated):
    """Two bonds from atom 0 and the angle between them, labelled from a table."""

    table: ClassVar[str]

    regions: Regions
    shortest_third_bohr: Positive
    minimum_ev: Real
    ceiling_ev: Positive  # above the minimum
    labels: str = "shipped"  # or the path of a table, or for h3 "compile"

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        check_regions(self.regions, len(self.numbers))
        return self

    @override
    def max_points(self) -> int:
        return sum(region.points for region in self.regions)

    @override
    def made_source(self, folder: Path) -> Path | None:
        return folder / "bkmp2_sobol.csv.gz" if self.labels == "compile" else None

    def _given_table(self) -> Path:
        if self.labels == "shipped":
            return RESOURCES / f"{self.table}_sobol.csv.gz"
        return Path(self.labels).expanduser()

    @override
    def origin(self, name: str) -> list[str]:
        if self.labels == "compile":
            return []
        return [hash_of_input(self._given_table(), name, "labels")]

    @override
    def code_roots(self) -> tuple[str, ...]:
        if self.labels == "compile":
            return *super().code_roots(), job_code("label_h3")
        return super().code_roots()

    @override
    def reference_contour(self, folder: Path) -> Path:
        if self.labels == "compile":
            return folder / "bkmp2_relaxed_angle.csv.gz"
        return RESOURCES / f"{self.table}_relaxed_angle.csv.gz"

    @override
    def build(self, folder: Path) -> tuple[Dataset, dict[str, int]]:
        from pesweep.studies.schnet import triatomic  # it imports pandas

        return triatomic.build(self, self.made_source(folder) or self._given_table())


def _region(
    name: str, first: tuple[float, float], second: tuple[float, float], points: int
) -> Region:
    spacing = 0.1 if name == "larger" else 0.0
    return Region(
        name=name, first_bohr=first, second_bohr=second, points=points, spacing_bohr=spacing
    )


class H3(Triatomic):
    """H + H2, on the BKMP2 surface."""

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
    """Cl + H2, on the surface of Capecchi and Werner."""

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


class Ochco(Published, Archive):
    """The proton-bound dimer of CO, from QM-22."""

    numbers = (8, 8, 6, 6, 1)
    title = "OCHCO⁺"
    points = 7_800

    train: Size = 7_020
    validation: Size = 390
    url: Url = f"{QM22}/OCHCO_cation.zip"
    sha256: Sha256 = "628591f6a997830ee1b947a83f44569efe70ee9dcc069045568add1447b9bed5"


class H2CO(Published, Archive):
    """Formaldehyde and its isomers, from QM-22."""

    numbers = (1, 1, 6, 8)
    title = "H₂CO"
    points = 34_750

    train: Size = 31_275
    validation: Size = 1_738
    url: Url = f"{QM22}/H2CO_and_HCOH.zip"
    sha256: Sha256 = "3ba72b18a24e3f67435798762b66a1f5063e5f209513811c775765e0368f5416"


BUILT_IN = {"h3": H3, "clh2": ClH2, "ochco": Ochco, "h2co": H2CO}
