"""What Snakemake's rules run: python -m pesweep.pipeline.jobs NAME --campaign C --log L ...

NAME is a function here, and each further option is one of its arguments. A job takes its settings
from the campaign's resolved config, so editing a config while jobs are queued changes none of them.
Each imports only what it needs, as it runs.
"""

import argparse
import gc
import logging
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.tasks import Task
from pesweep.errors import PesweepError
from pesweep.files import write_json, write_text
from pesweep.pipeline.campaign import Campaign
from pesweep.studies.schnet.systems import Triatomic


@dataclass(frozen=True)
class Job:
    """What every job is given: its campaign, its main output, and where attempts are recorded."""

    campaign: Campaign
    output: Path
    attempts: Attempts

    def write_beside_output(self, items: Mapping[str, Any], note: str) -> None:
        """Write tables or figures by their names, each with the `note` on its budget."""
        for name, item in items.items():
            item.write(self.output.with_name(name), note)


def train_cell(job: Job, name: str) -> None:
    """Train the H2+ cell, or the cells of the bundle, with this name."""
    from pesweep.studies.h2plus.cells import make_cells

    plan = job.campaign.h2plus
    make_cells(plan, plan.cells_named(name), job.attempts)


def train_bundle(job: Job, name: str) -> None:
    """Train a bundle of H2+ cells, and write its receipt."""
    train_cell(job, name)
    plan = job.campaign.h2plus
    paths = [str(plan.task(cell).path) for cell in plan.cells_named(name)]
    write_json(job.output, {"cells": paths})


def choose_audit(job: Job) -> None:
    """Find the ends of each crossover, which the audit trains for longer."""
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.scores import Scores

    plan = job.campaign.h2plus
    scores = Scores(plan.config, read_cells(plan, plan.main_cells()))
    write_json(job.output, {"ends": scores.audit_ends()})


def train_autograd(job: Job) -> None:
    """Train a few H2+ cells again with PyTorch, for the continuity gate."""
    plan = job.campaign.h2plus
    task = plan.continuity_task()
    if task.done():
        return
    from pesweep.studies.h2plus.autograd import held_out_rmse

    cells = plan.continuity_cells()
    record = {
        "fingerprint": task.fingerprint,
        "cells": [cell.columns() for cell in cells],
        "energy_rmse_hartree": held_out_rmse(plan.config.protocol, cells),
    }
    write_json(job.output, record)


def tabulate_h2plus(job: Job) -> None:
    """Write the H2+ study's tables."""
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.scores import Scores
    from pesweep.studies.h2plus.tables import build_tables

    plan = job.campaign.h2plus
    records = read_cells(plan, plan.all_cells())
    job.write_beside_output(build_tables(Scores(plan.config, records), records), plan.note())


def plot_h2plus(job: Job) -> None:
    """Draw the H2+ study's figures."""
    from pesweep.studies.h2plus.figures import build_figures

    plan = job.campaign.h2plus
    job.write_beside_output(build_figures(plan.config, plan.folder / "tables"), plan.note())


def tabulate_depths(job: Job) -> None:
    """Write the tables on training depth."""
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.convergence import build_tables

    plan = job.campaign.h2plus
    assert plan.config.convergence
    records = read_cells(plan, plan.depth_cells())
    tables = build_tables(plan.config, plan.config.convergence, records)
    job.write_beside_output(tables, plan.sample_note())


def plot_depths(job: Job) -> None:
    """Draw the figures on training depth."""
    from pesweep.studies.h2plus.convergence_figures import build_figures

    plan = job.campaign.h2plus
    job.write_beside_output(build_figures(plan.folder / "tables"), plan.sample_note())


def judge_h2plus(job: Job) -> None:
    """Run the gates, and write the verdict."""
    from pesweep.studies.h2plus.verdict import write_verdict

    write_verdict(job.campaign.h2plus, job.attempts, job.campaign.config.torch_checks, job.output)


def fetch_archive(job: Job, system: str) -> None:
    """Download or copy a system's data."""
    from pesweep.campaign.surfaces.fetch import fetch

    fetch(system, job.campaign.surfaces.systems[system], job.output)


def label_h3(job: Job, system: str, contour: Path) -> None:
    """Label a system's points with BKMP2, and tabulate that surface as its `contour`."""
    from pesweep.studies.schnet.bkmp2 import write_tables

    settings = job.campaign.surfaces.systems[system]
    assert isinstance(settings, Triatomic)
    write_tables(settings, job.output, contour)


def label_points(job: Job, system: str, batch: int) -> None:
    """Label one batch of a system's points with its calculator."""
    from pesweep.campaign.surfaces.label_job import label_batch

    plan = job.campaign.surfaces
    task = plan.batches[system][batch]
    if not task.done():
        with job.attempts.making(task, f"label points of {system}"):
            label_batch(plan, system, batch)


def build_dataset(job: Job, system: str) -> None:
    """Read, audit and store a system's points."""
    from pesweep.campaign.surfaces.datasets import make_dataset

    make_dataset(job.campaign.surfaces, system)


def train_fit(job: Job, system: str, name: str, cores: int) -> None:
    """Train the fit with this name, on this many cores."""
    from pesweep.campaign.surfaces.train_job import train_and_store

    plan = job.campaign.surfaces
    fit = plan.fit_named(system, name)
    if not plan.task(fit).done():
        with job.attempts.making(plan.task(fit), f"train a fit of {system}"):
            train_and_store(plan, fit, cores)


def score_system(job: Job, system: str) -> None:
    """Score all of a system's fits."""
    from pesweep.campaign.surfaces import scoring

    scoring.score_system(job.campaign.surfaces, system)


def check_system(job: Job, system: str) -> None:
    """Check each of a system's chosen fits for dynamics."""
    from pesweep.campaign.surfaces import checks

    checks.check_system(job.campaign.surfaces, system)


def rescore_fits(job: Job) -> None:
    """Hold the chosen SchNet fits to SchNetPack."""
    from pesweep.studies.schnet.rescoring import rescore

    rescore(job.campaign.surfaces, job.output)


def tabulate_surfaces(job: Job) -> None:
    """Write the surfaces' tables."""
    from pesweep.campaign.surfaces.tables import build_tables
    from pesweep.studies.schnet.tables import paper_tables

    plan = job.campaign.surfaces
    job.write_beside_output(build_tables(plan) | paper_tables(plan), plan.note())


def plot_surfaces(job: Job) -> None:
    """Draw the surfaces' figures."""
    from pesweep.campaign.surfaces.figures import build_figures

    plan = job.campaign.surfaces
    job.write_beside_output(build_figures(plan), plan.note())


def write_report(job: Job, snakemake: str) -> None:
    """Write the HTML report. `snakemake` is the version that runs the campaign."""
    from pesweep.pipeline.report import report_page

    write_text(job.output, report_page(job.campaign, snakemake))


# These record an attempt for each cell, batch or fit. Every other job is one attempt as a whole.
TRAINERS: tuple[Callable[..., None], ...] = (train_cell, train_bundle, label_points, train_fit)
STEPS: tuple[Callable[..., None], ...] = (
    choose_audit,
    train_autograd,
    tabulate_h2plus,
    plot_h2plus,
    judge_h2plus,
    tabulate_depths,
    plot_depths,
    fetch_archive,
    label_h3,
    build_dataset,
    score_system,
    check_system,
    rescore_fits,
    tabulate_surfaces,
    plot_surfaces,
    write_report,
)
JOBS = {job.__name__: job for job in (*TRAINERS, *STEPS)}
ARGUMENTS = {
    "system": str,
    "name": str,
    "batch": int,
    "cores": int,
    "contour": Path,
    "snakemake": str,
}


def run(step: str, campaign: str, log: str, output: Path, **arguments: Any) -> None:
    """Run the job `step` of the named campaign, and record the attempt."""
    stored = Campaign.stored(campaign)
    job = Job(stored, output, Attempts(stored.folder, log))
    if JOBS[step] in TRAINERS:
        JOBS[step](job, **arguments)
        return
    with job.attempts.making(Task(output, ""), step.replace("_", " ")):
        JOBS[step](job, **arguments)


def main() -> None:
    """Run the job that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("step", choices=JOBS)
    parser.add_argument("--campaign", required=True)
    parser.add_argument("--log", required=True)
    parser.add_argument("--output", required=True, type=Path)
    for name, kind in ARGUMENTS.items():
        parser.add_argument(f"--{name}", type=kind)
    options = vars(parser.parse_args())
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("pesweep").setLevel(logging.INFO)
    # Importing Numba makes many objects and no garbage. Looking for some would double a short job.
    gc.set_threshold(100_000)
    try:
        run(**options)
    except PesweepError as error:
        sys.exit(str(error))
    gc.freeze()


if __name__ == "__main__":
    main()
