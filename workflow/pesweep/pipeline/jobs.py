"""What Snakemake's rules run: python -m pesweep.pipeline.jobs NAME LOG OUTPUT...

A job takes its settings from the resolved config beside its target, so editing a config while jobs
are queued changes none of them. Each imports only what it needs, as it runs.
"""

import argparse
import gc
import logging
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.tasks import Task
from pesweep.errors import PesweepError
from pesweep.files import write_json, write_text
from pesweep.pipeline.campaign import Campaign
from pesweep.studies.schnet.systems import Archive, Triatomic


@dataclass(frozen=True)
class Job:
    campaign: Campaign
    target: Path  # the first output: results/<campaign>/<study>/...
    snakemake_version: str
    attempts: Attempts

    @property
    def study(self) -> str:
        return self.target.parts[2]

    @property
    def system(self) -> str:
        return self.target.parts[3]

    def write_all(self, folder: str, items: Mapping[str, Any], note: str = "") -> None:
        plan = self.campaign.studies[self.study]
        for name, item in items.items():
            item.write(plan.folder / folder / name, note or plan.note())


def train_cells(job: Job) -> None:
    from pesweep.studies.h2plus.cells import make_cells

    plan, (kind, *name) = job.campaign.h2plus, job.target.with_suffix("").parts[3:]
    cells = plan.cells_named("/".join(name))
    make_cells(plan, cells, job.attempts)
    if kind == "bundles":
        write_json(job.target, {"cells": [str(plan.task(cell).path) for cell in cells]})


def choose_audit(job: Job) -> None:
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.scores import Scores

    plan = job.campaign.h2plus
    scores = Scores(plan.config, read_cells(plan, plan.main_cells()))
    write_json(job.target, {"ends": scores.audit_ends()})


def train_autograd(job: Job) -> None:
    plan = job.campaign.h2plus
    task = plan.continuity_task()
    if not task.done():
        from pesweep.studies.h2plus.autograd import held_out_rmse

        cells = plan.continuity_cells()
        found = {"energy_rmse_hartree": held_out_rmse(plan.config.protocol, cells)}
        columns = [cell.columns() for cell in cells]
        write_json(task.path, {"fingerprint": task.fingerprint, "cells": columns} | found)


def tabulate_h2plus(job: Job) -> None:
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.scores import Scores
    from pesweep.studies.h2plus.tables import build_tables

    plan = job.campaign.h2plus
    records = read_cells(plan, plan.all_cells())
    job.write_all("tables", build_tables(Scores(plan.config, records), records))


def plot_h2plus(job: Job) -> None:
    from pesweep.studies.h2plus.figures import build_figures

    plan = job.campaign.h2plus
    job.write_all("figures", build_figures(plan.config, plan.folder / "tables"))


def tabulate_depths(job: Job) -> None:
    from pesweep.studies.h2plus.cells import read_cells
    from pesweep.studies.h2plus.convergence import build_tables

    plan = job.campaign.h2plus
    assert plan.config.convergence
    tables = build_tables(
        plan.config, plan.config.convergence, read_cells(plan, plan.depth_cells())
    )
    job.write_all("tables", tables, plan.sample_note())


def plot_depths(job: Job) -> None:
    from pesweep.studies.h2plus.convergence_figures import build_figures

    plan = job.campaign.h2plus
    job.write_all("figures", build_figures(plan.folder / "tables"), plan.sample_note())


def judge_h2plus(job: Job) -> None:
    from pesweep.studies.h2plus.verdict import write_verdict

    write_verdict(job.campaign.h2plus, job.attempts, job.campaign.config.torch_checks, job.target)


def fetch_archive(job: Job) -> None:
    from pesweep.campaign.surfaces.fetch import fetch

    system = job.campaign.surfaces.systems[job.system]
    assert isinstance(system, Archive)
    fetch(job.system, system, job.target)


def label_h3(job: Job) -> None:
    from pesweep.studies.schnet.bkmp2 import write_tables

    system = job.campaign.surfaces.systems[job.system]
    assert isinstance(system, Triatomic)
    write_tables(system, job.target, job.target.with_name("bkmp2_relaxed_angle.csv.gz"))


def label_points(job: Job) -> None:
    from pesweep.campaign.surfaces.datasets import label_batch

    plan, batch = job.campaign.surfaces, int(job.target.stem.removeprefix("batch="))
    if not (task := plan.batches[job.system][batch]).done():
        with job.attempts.making(task, f"label points of {job.system}"):
            label_batch(plan, job.system, batch)


def build_dataset(job: Job) -> None:
    from pesweep.campaign.surfaces.datasets import make_dataset

    make_dataset(job.campaign.surfaces, job.system)


def train_fit(job: Job) -> None:
    from pesweep.campaign.surfaces.train_job import make_fit

    plan = job.campaign.surfaces
    fit = plan.fit_named(job.system, "/".join(job.target.parts[5:-1]))
    if not plan.task(fit).done():
        with job.attempts.making(plan.task(fit), f"train a fit of {job.system}"):
            make_fit(plan, fit)


def score_system(job: Job) -> None:
    from pesweep.campaign.surfaces import scoring

    scoring.score_system(job.campaign.surfaces, job.system)


def check_system(job: Job) -> None:
    from pesweep.campaign.surfaces import checks

    checks.check_system(job.campaign.surfaces, job.system)


def rescore_fits(job: Job) -> None:
    from pesweep.studies.schnet.rescoring import rescore

    rescore(job.campaign.surfaces, job.target)


def tabulate_surfaces(job: Job) -> None:
    from pesweep.campaign.surfaces.tables import build_tables

    job.write_all("tables", build_tables(job.campaign.surfaces))


def plot_surfaces(job: Job) -> None:
    from pesweep.campaign.surfaces.figures import build_figures

    job.write_all("figures", build_figures(job.campaign.surfaces))


def write_report(job: Job) -> None:
    from pesweep.campaign.report import render

    write_text(job.target, render(job.campaign, job.snakemake_version))


# These record an attempt for each cell, batch or fit. Every other job is one attempt as a whole.
TRAINERS = (train_cells, label_points, train_fit)
STEPS: tuple[Callable[[Job], None], ...] = (
    *(choose_audit, train_autograd, tabulate_h2plus, plot_h2plus, judge_h2plus),
    *(tabulate_depths, plot_depths),
    *(fetch_archive, label_h3, build_dataset, score_system, check_system, rescore_fits),
    *(tabulate_surfaces, plot_surfaces, write_report),
)


def run(name: str, log: str, target: Path, snakemake_version: str = "") -> None:
    campaign = Campaign.stored(target.parts[1])
    job = Job(campaign, target, snakemake_version, Attempts(campaign.folder, log))
    step = next(step for step in (*TRAINERS, *STEPS) if step.__name__ == name)
    whole = job.attempts.making(Task(target, ""), name.replace("_", " "))
    with nullcontext() if step in TRAINERS else whole:
        step(job)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("log")
    parser.add_argument("outputs", nargs="+", type=Path)
    parser.add_argument("--snakemake-version", default="")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("pesweep").setLevel(logging.INFO)
    # Importing Numba makes many objects and no garbage. Looking for some would double a short job.
    gc.set_threshold(100_000)
    try:
        run(options.name, options.log, options.outputs[0], options.snakemake_version)
    except PesweepError as error:
        sys.exit(str(error))
    gc.freeze()


if __name__ == "__main__":
    main()
