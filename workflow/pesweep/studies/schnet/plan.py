"""A grid of fits that may hold the paper's systems, and so be compared with the paper."""

from pathlib import Path

from typing_extensions import override

from pesweep.campaign.surfaces.plan import TABLES, SurfacesPlan
from pesweep.studies.schnet.config import SurfacesConfig
from pesweep.studies.schnet.systems import BUILT_IN

PAPER_STEPS = 5_000_000
PAPER_PARTITIONS = 5


class PaperPlan(SurfacesPlan):
    """It adds the paper's budget to each note, and two tables that are empty for other systems."""

    config: SurfacesConfig
    tables = (TABLES[0], "findings", "published", *TABLES[1:])

    def __init__(self, config: SurfacesConfig, folder: Path) -> None:
        super().__init__(config, folder)
        self.published = [name for name in self.systems if name in BUILT_IN]
        self.rescore_path = folder / "rescore.json"

    def tests_findings(self) -> bool:
        """Whether it has the paper's model on any of the paper's systems."""
        return bool(self.published) and self.has_schnet()

    def has_papers_budget(self) -> bool:
        """Whether it trains as long as the paper did, on as many partitions."""
        return self.config.steps >= PAPER_STEPS and self.config.partitions >= PAPER_PARTITIONS

    @override
    def note(self) -> str:
        if not self.published:
            return super().note()
        paper = f"the paper took {PAPER_STEPS:,} Adam steps on {PAPER_PARTITIONS}"
        return f"{super().note().removesuffix('.')}; {paper}."
