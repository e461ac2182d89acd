"""A campaign's jobs: what each writes, and which others it reads from.

Each method has the name of a rule and of its function in `jobs.py`, and takes its wildcards.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.steps import Costly, Derived, Fetched, Recorded, Stamped, Step
from pesweep.campaign.surfaces.plan import SCORES
from pesweep.campaign.tasks import job_code
from pesweep.files import PACKAGE, RESOURCES
from pesweep.pipeline.campaign import Campaign
from pesweep.studies.h2plus import plan as h2plus_files
from pesweep.studies.h2plus.cell import Cell

Method = TypeVar("Method", bound=Callable[..., Step])


def _one_for_each_job(method: Method) -> Method:
    """Give the same step every time, so that it remembers being settled."""

    @wraps(method)
    def remembered(self: "Steps", *wildcards: Any) -> Step:
        key = method.__name__, *wildcards
        if key not in self.known:
            self.known[key] = method(self, *wildcards)
        return self.known[key]

    return remembered  # type: ignore[return-value]


def _tables(study: Path, names: Iterable[str]) -> list[Path]:
    """CSV, Markdown, and the JSON that the report is built from."""
    return [study / f"tables/{name}.{kind}" for name in names for kind in ("csv", "md", "json")]


def _figures(study: Path, names: Iterable[str]) -> list[Path]:
    return [study / f"figures/{name}.{kind}" for name in names for kind in ("png", "pdf")]


class Steps:
    """The steps of a `campaign`."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.known: dict[tuple[Any, ...], Step] = {}
        self._receipts = campaign.folder / "receipts"
        self._attempts = Attempts(campaign.folder)

    def _derived(
        self,
        job: str,
        study: str | None,
        outputs: list[Path],
        needs: Callable[[], Sequence[Step]] = tuple,
        resources: Sequence[Path] = (),
        settings: Callable[[], Any] | None = None,
    ) -> Derived:
        """A step that rests on its `settings`, or else on the whole plan of its `study`."""
        campaign = self.campaign
        return Derived(
            outputs=outputs,
            needs=needs,
            roots=(job_code(job),) if settings else (job_code(job), Campaign.__module__),
            settings=settings
            or (lambda: campaign.plan(study) if study else campaign.config.to_yaml()),
            resources=resources,
            attempts=self._attempts,
            is_withdrawn=lambda: settings is None and not campaign.is_recorded(study),
        )

    # The H2+ study

    @_one_for_each_job
    def train_bundle(self, name: str) -> Costly:
        """The cells of a bundle, or one cell."""
        plan = self.campaign.h2plus
        return Costly(
            outputs=[self._receipts / f"h2plus/{name}.done"],
            tasks=lambda: [plan.task(cell) for cell in plan.cells_named(name)],
        )

    def _bundles(self, cells: Iterable[Cell]) -> list[Step]:
        names = dict.fromkeys(map(self.campaign.h2plus.job_name, cells))
        return [self.train_bundle(name) for name in names]

    @_one_for_each_job
    def choose_audit(self) -> Derived:
        """The ends of each crossover."""
        plan = self.campaign.h2plus
        return self._derived(
            "choose_audit", "h2plus", [plan.audit_ends], lambda: self._bundles(plan.main_cells())
        )

    @_one_for_each_job
    def tabulate_h2plus(self) -> Derived:
        """The tables. Which cells they need is known once the audit is chosen."""
        plan = self.campaign.h2plus

        def needs() -> list[Step]:
            if not self.choose_audit().settled():
                return [self.choose_audit()]
            return [self.choose_audit(), *self._bundles(plan.all_cells())]

        outputs = _tables(plan.folder, h2plus_files.TABLES)
        published = RESOURCES / "published/h2plus.csv"
        return self._derived("tabulate_h2plus", "h2plus", outputs, needs, [published])

    @_one_for_each_job
    def plot_h2plus(self) -> Derived:
        """The figures."""
        outputs = _figures(self.campaign.h2plus.folder, h2plus_files.FIGURES)
        return self._derived("plot_h2plus", "h2plus", outputs, lambda: [self.tabulate_h2plus()])

    @_one_for_each_job
    def train_autograd(self) -> Derived:
        """A few cells again, by PyTorch."""
        plan = self.campaign.h2plus
        return self._derived(
            "train_autograd",
            "h2plus",
            [plan.autograd_path],
            settings=lambda: [plan.continuity_cells(), plan.config.protocol.model_dump()],
        )

    @_one_for_each_job
    def judge_h2plus(self) -> Derived:
        """The gates and the verdict."""
        needs = [self.tabulate_h2plus()]
        if self.campaign.config.torch_checks:
            needs.append(self.train_autograd())
        outputs = [self.campaign.h2plus.folder / "verdict.json"]
        verifier = PACKAGE / "studies/h2plus/verify.py"
        return self._derived("judge_h2plus", "h2plus", outputs, lambda: needs, [verifier])

    @_one_for_each_job
    def tabulate_depths(self) -> Derived:
        """The tables on training depth."""
        plan = self.campaign.h2plus
        outputs = _tables(plan.folder, h2plus_files.DEPTH_TABLES)
        return self._derived(
            "tabulate_depths", "h2plus", outputs, lambda: self._bundles(plan.depth_cells())
        )

    @_one_for_each_job
    def plot_depths(self) -> Derived:
        """The figures on training depth."""
        outputs = _figures(self.campaign.h2plus.folder, h2plus_files.DEPTH_FIGURES)
        return self._derived("plot_depths", "h2plus", outputs, lambda: [self.tabulate_depths()])

    # The surfaces

    @_one_for_each_job
    def fetch_archive(self, system: str, file: str) -> Fetched:
        """One of a system's downloads."""
        plan = self.campaign.surfaces
        download = plan.systems[system].downloads()[file]
        return Fetched(outputs=[plan.folder / system / file], sha256=download.sha256)

    @_one_for_each_job
    def label_h3(self, system: str) -> Derived:
        """The labels and the contour of the compiled BKMP2 surface."""
        plan = self.campaign.surfaces
        names = "bkmp2_sobol.csv.gz", "bkmp2_relaxed_angle.csv.gz"
        outputs = [plan.folder / system / name for name in names]
        return self._derived(
            "label_h3", "surfaces", outputs, settings=lambda: plan.systems[system].source()
        )

    @_one_for_each_job
    def label_points(self, system: str, batch: str) -> Costly:
        """One batch of a calculator's labels."""
        plan = self.campaign.surfaces
        return Costly(
            outputs=[self._receipts / f"surfaces/{system}/labels/batch={batch}.done"],
            tasks=lambda: [plan.batch_named(system, batch)],
            checkpoints=plan.folder / f"{system}/labels/batch={batch}/checkpoints",
        )

    def _compiled(self, system: str) -> list[Recorded]:
        plan = self.campaign.surfaces
        is_compiled = plan.systems[system].made_source(plan.folder / system) is not None
        return [self.label_h3(system)] if is_compiled else []

    def _downloads(self, system: str) -> list[Recorded]:
        files = self.campaign.surfaces.systems[system].downloads()
        return [self.fetch_archive(system, file) for file in files]

    @_one_for_each_job
    def build_dataset(self, system: str) -> Stamped:
        """A system's points."""
        plan = self.campaign.surfaces

        def needs() -> list[Step]:
            batches = range(len(plan.batches.get(system, ())))
            labels = [self.label_points(system, str(batch)) for batch in batches]
            return [*self._compiled(system), *self._downloads(system), *labels]

        path = plan.dataset_path(system)
        return Stamped(outputs=[path], needs=needs, stamp=lambda: plan.dataset(system))

    @_one_for_each_job
    def train_fit(self, system: str, name: str) -> Costly:
        """One fit."""
        plan = self.campaign.surfaces
        return Costly(
            outputs=[self._receipts / f"surfaces/{system}/fits/{name}.done"],
            needs=lambda: [self.build_dataset(system)],
            tasks=lambda: [plan.task(plan.fit_named(system, name))],
            checkpoints=plan.folder / f"{system}/fits/{name}/checkpoints",
        )

    @_one_for_each_job
    def score_system(self, system: str) -> Derived:
        """The scores of all of a system's fits."""
        plan = self.campaign.surfaces

        def needs() -> list[Step]:
            fits = [self.train_fit(system, name) for name in plan.fits[system]]
            return [self.build_dataset(system), *self._compiled(system), *fits]

        outputs = [*(plan.scores_path(system, x) for x in SCORES), plan.chosen_path(system)]
        contour = plan.reference_contour(system) if system in plan.systems else None
        return self._derived(
            "score_system", "surfaces", outputs, needs, [contour] if contour else []
        )

    @_one_for_each_job
    def check_system(self, system: str) -> Derived:
        """The checks. The geometries to compute next are no output, since users label them."""
        outputs = [self.campaign.surfaces.checks_path(system)]
        return self._derived(
            "check_system", "surfaces", outputs, lambda: [self.score_system(system)]
        )

    def _scores(self) -> list[Recorded]:
        return [self.score_system(system) for system in self.campaign.surfaces.systems]

    @_one_for_each_job
    def rescore_fits(self) -> Derived:
        """SchNetPack's check of the chosen SchNet fits."""
        outputs = [self.campaign.surfaces.rescore_path]
        return self._derived("rescore_fits", "surfaces", outputs, self._scores)

    @_one_for_each_job
    def tabulate_surfaces(self) -> Derived:
        """The tables."""
        plan = self.campaign.surfaces
        needs = self._scores()
        if plan.config.check:
            needs += [self.check_system(system) for system in plan.systems]
        if self.campaign.rescores():
            needs.append(self.rescore_fits())
        outputs = _tables(plan.folder, plan.tables)
        published = RESOURCES / "published/schnet.csv"
        return self._derived("tabulate_surfaces", "surfaces", outputs, lambda: needs, [published])

    @_one_for_each_job
    def plot_surfaces(self) -> Derived:
        """The figures."""
        plan = self.campaign.surfaces
        outputs = _figures(plan.folder, plan.figures())
        return self._derived(
            "plot_surfaces",
            "surfaces",
            outputs,
            lambda: [self.tabulate_surfaces(), *self._scores()],
        )

    # The whole campaign

    @_one_for_each_job
    def write_report(self) -> Derived:
        """The HTML page."""
        config = self.campaign.config
        needs = []
        if config.h2plus:
            needs += [self.tabulate_h2plus(), self.plot_h2plus(), self.judge_h2plus()]
        if config.h2plus and config.h2plus.convergence:
            needs += [self.tabulate_depths(), self.plot_depths()]
        if config.surfaces:
            needs += [self.tabulate_surfaces(), self.plot_surfaces()]
        outputs = [self.campaign.report_path]
        template = PACKAGE / "campaign/report.html"
        return self._derived("write_report", None, outputs, lambda: needs, [template])

    @_one_for_each_job
    def finish(self) -> Costly:
        """The last step, which fails if any result is lacking although the report is there."""
        campaign = self.campaign
        return Costly(
            outputs=[self._receipts / "campaign.done"],
            needs=lambda: [self.write_report()],
            tasks=lambda: [task for group in campaign.tasks().values() for task in group],
        )

    def recorded(self) -> Iterator[Recorded]:
        """Every step but those that train or label."""
        seen: set[Step] = set()
        waiting: list[Step] = [self.write_report()]
        while waiting:
            step = waiting.pop()
            if step not in seen and isinstance(step, Recorded):
                seen.add(step)
                waiting += step.needs()
                yield step
