"""A config, and the folder of results that belongs to it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pesweep.campaign.tasks import Task
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, json_text, read_json, write_text
from pesweep.pipeline.config import Config, parse_config, read_config
from pesweep.studies.h2plus.plan import H2PlusPlan
from pesweep.studies.schnet.plan import PaperPlan

RESULTS = Path("results")
DERIVED = (
    "tables/*.csv",
    "tables/*.md",
    "tables/*.json",
    "figures/*.png",
    "figures/*.pdf",
    "*/scores/*",
    "*/check/**/*.json",  # and not the geometries, which a user may have labelled in place
    "audit_ends.json",
    "verdict.json",
    "rescore.json",
)


class Campaign:
    """A config, and the plan of each study that it has."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.folder = RESULTS / config.name
        self.config_path = self.folder / "config.yaml"
        self.report_path = self.folder / "report.html"
        self.studies: dict[str, H2PlusPlan | PaperPlan] = {}
        self._plans: dict[str, dict[str, Any]] = {}
        if config.h2plus:
            self.h2plus = self.studies["h2plus"] = H2PlusPlan(config.h2plus, self.folder / "h2plus")
        if config.surfaces:
            self.surfaces = PaperPlan(config.surfaces, self.folder / "surfaces")
            self.studies["surfaces"] = self.surfaces

    @classmethod
    def stored(cls, name: str) -> Self:
        """The campaign as it was last run."""
        path = RESULTS / name / "config.yaml"
        if not path.is_file():
            raise PesweepError(f"No campaign named {name} has run here: there is no {path}")
        return cls(read_config(path))

    def rescores(self) -> bool:
        """Whether SchNetPack, and so its environment, is needed to check the chosen fits."""
        return self.config.torch_checks and self.surfaces.has_schnet()

    def tasks(self) -> dict[str, list[Task]]:
        """Its cells, batches of labels and fits, in groups with names for a reader."""
        groups = {}
        if self.config.h2plus:
            plan = self.h2plus
            groups["H2+ cells"] = [plan.task(cell) for cell in plan.main_cells()]
            with suppress(FileNotFoundError, DamagedFileError):  # the audit is yet to be chosen
                groups["H2+ audit cells"] = [plan.task(cell) for cell in plan.audit_cells()]
            if plan.config.convergence:
                groups["H2+ convergence cells"] = [plan.task(cell) for cell in plan.depth_cells()]
        if self.config.surfaces:
            for system, batches in self.surfaces.batches.items():
                groups[f"{system} batches of labels"] = batches
            for system, fits in self.surfaces.fits.items():
                groups[f"{system} fits"] = [self.surfaces.task(fit) for fit in fits.values()]
        return groups

    def plan(self, study: str) -> dict[str, Any]:
        """All that a study's tables rest on, as JSON reads it back."""
        if study not in self._plans:
            plan = self.studies[study]
            rests_on = {"torch_checks": self.config.torch_checks, "sources": plan.sources()}
            self._plans[study] = json.loads(
                json_text(rests_on | {"config": plan.config.model_dump()})
            )
        return self._plans[study]

    def is_recorded(self, study: str | None = None) -> bool:
        """Whether the last start had this plan for a study; or without one, this whole config."""
        if study is None:
            is_the_same = _holds(self.config_path, self.config.to_yaml())
            return is_the_same and all(map(self.is_recorded, self.studies))
        with suppress(FileNotFoundError, DamagedFileError):
            earlier = read_json(self.studies[study].folder / "plan.json")
            return all(earlier.get(key) == value for key, value in self.plan(study).items())
        return False

    def record(self, origin: str) -> None:
        """Write down what is about to run, and withdraw what was built on anything else."""
        if not self.is_recorded():
            self.report_path.unlink(missing_ok=True)
            write_text(self.config_path, self.config.to_yaml())
        for study, plan in self.studies.items():
            if not self.is_recorded(study):
                for path in [path for pattern in DERIVED for path in plan.folder.glob(pattern)]:
                    path.unlink()
            path, text = (
                plan.folder / "plan.json",
                json_text({"origin": origin, **self.plan(study)}),
            )
            if not _holds(path, text):
                write_text(path, text)

    def check_owner(self, origin: str) -> None:
        """Refuse to replace what another config made under this name. Adding to it is fine."""
        for study, plan in self.studies.items():
            earlier: dict[str, Any] = {"origin": origin}
            with suppress(FileNotFoundError, DamagedFileError):
                earlier = read_json(plan.folder / "plan.json")
            if earlier["origin"] == origin:
                continue
            theirs = Campaign(
                parse_config({study: earlier["config"]}, str(plan.folder / "plan.json"))
            )
            if not theirs.studies[study].settings() <= plan.settings():
                raise PesweepError(
                    f"{plan.folder} holds the results of {earlier['origin']}, which {origin} "
                    "would replace. Give this config a `name` of its own. To replace them on "
                    f"purpose, delete {plan.folder / 'plan.json'}."
                )


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()
