"""What Snakemake's rules run. Each function has its rule's name, and takes its wildcards.

A job imports the code that computes its result within its own function. So it loads no more than it
needs, and the result's fingerprint can be derived from that function: see `fingerprint.py`. All
that a costly job takes from the plan must be among the inputs of its `Task`.
"""

from functools import partial

from pesweep.errors import PesweepError
from pesweep.pipeline.job import Job
from pesweep.studies.schnet.systems import Triatomic


def train_bundle(job: Job, name: str) -> None:
    """Train the H2+ cell, or the cells of the bundle, with this name."""
    from pesweep.files import write_text
    from pesweep.studies.h2plus.cell import Cell, cell_text

    plan = job.campaign.h2plus

    def train(cell: Cell) -> None:
        task = plan.task(cell)
        write_text(task.path, cell_text(plan.config.protocol, cell, task.fingerprint))

    cells = plan.cells_named(name)
    job.make("train an H2+ cell", {plan.task(cell): partial(train, cell) for cell in cells})


def choose_audit(job: Job) -> None:
    """Find the ends of each crossover, which the audit trains for longer."""
    from pesweep.files import write_json
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.scores import Scores

    whole = job.campaign.h2plus
    plan = whole.without_diverged(whole.main_cells())
    scores = Scores(plan.config, read_cells(plan, plan.main_cells()))
    write_json(job.output, {"ends": scores.audit_ends()})


def train_autograd(job: Job) -> None:
    """Train a few H2+ cells again with PyTorch, for the continuity gate."""
    from pesweep.files import write_json
    from pesweep.studies.h2plus.autograd import held_out_rmse

    plan = job.campaign.h2plus
    cells = plan.continuity_cells()
    record = {
        "cells": [cell.columns() for cell in cells],
        "energy_rmse_hartree": held_out_rmse(plan.config.protocol, cells),
    }
    write_json(job.output, record)


def tabulate_h2plus(job: Job) -> None:
    """Write the H2+ study's tables."""
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.scores import Scores
    from pesweep.studies.h2plus.tables import build_tables, diverged_table

    whole = job.campaign.h2plus
    plan = whole.without_diverged(whole.all_cells())
    records = read_cells(plan, plan.all_cells())
    tables = build_tables(Scores(plan.config, records), records)
    tables["diverged"] = diverged_table(whole.divergences(whole.all_cells()))
    job.write_beside_output(tables, plan.note())


def plot_h2plus(job: Job) -> None:
    """Draw the H2+ study's figures."""
    from pesweep.studies.h2plus.figures import build_figures

    plan = job.campaign.h2plus
    job.write_beside_output(build_figures(plan.config, plan.folder / "tables"), plan.note())


def tabulate_depths(job: Job) -> None:
    """Write the tables on training depth."""
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.convergence import build_tables
    from pesweep.studies.h2plus.tables import diverged_table

    whole = job.campaign.h2plus
    plan = whole.without_diverged(whole.depth_cells())
    assert plan.config.convergence
    records = read_cells(plan, plan.depth_cells())
    tables = build_tables(plan.config, plan.config.convergence, records)
    tables["depth_diverged"] = diverged_table(whole.divergences(whole.depth_cells()))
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


def fetch_archive(job: Job, system: str, file: str) -> None:
    """Download or copy one of a system's files."""
    from pesweep.campaign.surfaces.fetch import fetch

    plan = job.campaign.surfaces
    fetch(system, plan.systems[system], plan.folder / system / file)


def label_h3(job: Job, system: str) -> None:
    """Label a system's points with BKMP2, and tabulate that surface as its contour."""
    from pesweep.studies.schnet.bkmp2 import write_tables

    settings = job.campaign.surfaces.systems[system]
    assert isinstance(settings, Triatomic)
    write_tables(settings, *job.step.outputs)


def label_points(job: Job, system: str, batch: str) -> None:
    """Label one batch of a system's points with its calculator."""
    from pesweep.campaign.surfaces.label_job import label_batch
    from pesweep.learning.settings import Sampling

    plan = job.campaign.surfaces
    settings, task = plan.systems[system], plan.batch_named(system, batch)
    assert isinstance(settings, Sampling)
    label = partial(label_batch, settings, int(batch), task.path, job.checkpoints(task))
    job.make(f"label points of {system}", {task: label})


def build_dataset(job: Job, system: str) -> None:
    """Read, audit and store a system's points."""
    from pesweep.campaign.surfaces.datasets import make_dataset

    plan = job.campaign.surfaces
    task = plan.dataset(system)
    sources = plan.made_sources(system)
    spec = next(iter(plan.fits[system].values())).spec
    data, dropped, findings = make_dataset(
        system, plan.systems[system], task.path.parent, sources, spec
    )
    job.refuse_surprise(system, data.digest())
    data.save(task.path, fingerprint=task.fingerprint, dropped=dropped, findings=findings)


def train_fit(job: Job, system: str, name: str) -> None:
    """Train the fit with this name."""
    from pesweep.campaign.surfaces.train_job import train_and_store

    plan = job.campaign.surfaces
    fit = plan.fit_named(system, name)
    task = plan.task(fit)
    train = partial(
        train_and_store,
        dataset=plan.dataset(system).require(),
        spec=fit.spec,
        start=plan.systems[system].start_path,
        model=task.path,
        checkpoints=job.checkpoints(task),
        cores=job.cores,
        title=f"{system} {name}",
    )
    job.make(f"train a fit of {system}", {task: train})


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


def write_report(job: Job) -> None:
    """Write the HTML report."""
    from pesweep.files import write_text
    from pesweep.pipeline.report import report_page

    write_text(job.output, report_page(job.campaign))


def finish(job: Job) -> None:
    """Fail if the tables and the report had to do without some result."""
    if lacking := [task for task in job.tasks() if not task.done()]:
        raise PesweepError(
            f"The tables and {job.campaign.report_path} are written, but {len(lacking):,} of the "
            f"cells and fits failed. The first is {lacking[0].path}: {lacking[0].divergence()}"
        )
