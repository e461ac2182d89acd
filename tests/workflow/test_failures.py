"""Nothing is lost, and nothing stale is served."""

import json
import os
import re
import signal
import sys

import pandas as pd
import pytest

from workspace import FIT, TABLES, Workspace, long_fit, wait_for

CELL = "h2plus/cells/lambda=1/cutoff=1.50/seed=11/fold={}/steps=100.json"


def test_failed_cells_spare_their_bundle_and_each_reruns_alone(space):
    blocked = [space.results / CELL.format(fold) for fold in (1, 3)]
    for path in blocked:  # a file where the cell's folder should be
        path.parents[1].mkdir(parents=True, exist_ok=True)
        path.parent.touch()
    space.configure({}).run(succeeds=False)
    assert len(space.files("h2plus/cells/**/*.json")) == 8
    assert not space.files(TABLES)

    status = space.pesweep("status")
    assert "H2+ cells: 8 done, 2 failed, 0 missing" in status
    path, cause, log, command = re.search(
        r"failed  (.*)\n.*cause: (.*)\n.*log: +(.*)\n.*rerun: (.*)", status
    ).groups()
    assert path == f"results/test/{CELL.format(1)}"
    assert "File exists" in cause
    assert path in (space.folder / log).read_text()

    for path in blocked:
        path.parent.unlink()
    assert space.trained_by(lambda: space.shell(command)) == {CELL.format(1)}
    assert "9 done, 1 failed" in space.pesweep("status")
    assert {name for name in space.trained_by(space.run) if "=100." in name} == {CELL.format(3)}


def test_a_divergence_is_marked_in_the_tables_and_fails_the_run(space):
    h2plus = {"lambdas": [0, 1, 2, 1.7e308], "job_axes": ["cutoff"]}
    systems = {"h3": {"rho": [1e300, 0.1, 1]}, "all_bad": {"like": "h3", "rho": [1e300]}}
    printed = space.configure(h2plus, {"systems": systems}).run(succeeds=False)
    assert "are written, but 7 of the cells and fits failed" in printed
    status = space.pesweep("status")
    assert "H2+ cells: 15 done, 5 failed, 0 missing" in status
    assert "h3 fits: 2 done, 1 failed, 0 missing" in status
    assert status.count("cause: diverged") == 7

    def table(name):
        return pd.read_csv(space.results / f"{name}.csv")

    fits = table("surfaces/tables/fits")
    diverged = fits["why_failed"].str.startswith("diverged")
    assert diverged.tolist() == fits["test_rmse_mev"].isna().tolist() == [True, False, False, True]
    assert fits["failed"][diverged].all()
    assert table("surfaces/tables/energy")["rmse_best_mev"].isna().equals(diverged)
    assert set(table("surfaces/tables/comparisons")["second"]) == {1}
    assert table("h2plus/tables/crossover")["lambda"].tolist() == [0, 1, 2]
    assert table("h2plus/tables/diverged")["lambda"].tolist() == [1.7e308] * 5
    verdict = json.loads((space.results / "h2plus/verdict.json").read_text())
    assert verdict["gates"]["re-derived"]["passed"]
    assert "complete" in verdict["failed_gates"]
    summary = space.pesweep("summary")
    assert "5 cells FAILED" in summary and "all_bad, SchNet: every fit DIVERGED." in summary

    assert not space.trained_by(lambda: space.run(succeeds=False))
    path = fits["path"][0]
    assert len(space.trained_by(lambda: space.run(path, succeeds=False))) == 1


def test_a_truncated_cell_or_model_is_made_again(space):
    space.configure({}, {"systems": ["h3"]}).run()
    before = space.files(TABLES)
    for name in (CELL.format(2), FIT):
        os.truncate(space.results / name, 1500)
    assert space.pesweep("status").count("cause: damaged") == 2
    assert space.trained_by(space.run) == {CELL.format(2), FIT}
    assert space.files(TABLES) == before


def test_a_full_disk_loses_no_finished_result(space):
    space.configure({}, {"systems": ["h3"]}).run()
    results = space.files("h2plus/cells/**/*.json") | space.files(FIT)
    tables = space.files(TABLES)
    cramped = space.folder / "bin/python"
    cramped.parent.mkdir()
    limit = 'case "$3" in train_*) ulimit -f 2;; esac'  # writes fail after 1 kB
    cramped.write_text(f'#!/bin/sh\n{limit}\nexec "{sys.executable}" -B "$@"\n')
    cramped.chmod(0o755)
    space.environment["PESWEEP_PYTHON"] = str(cramped)
    space.configure({"protocol": {"first_rate": 0.002}}, {"systems": ["h3"], "steps": 500})
    space.run(succeeds=False)
    assert space.pesweep("status").count("File too large") == 11
    assert space.files("h2plus/cells/**/*.json") | space.files(FIT) == results
    assert not space.files(TABLES)

    space.environment["PESWEEP_PYTHON"] = sys.executable
    space.configure({}, {"systems": ["h3"]})
    assert not space.trained_by(space.run)
    assert space.files(TABLES) == tables


@pytest.mark.parametrize("engine", ["numba", "schnetpack"])
def test_a_fit_survives_signals_and_a_killed_driver_to_the_bit(tmp_path, engine):
    target, space = f"results/test/{FIT}", Workspace(tmp_path / "interrupted")
    space.configure(surfaces=long_fit("numba", steps=10)).run(target)
    predecessor = space.files(FIT)

    # With the timer off, only the signal can have made a checkpoint.
    driver = space.configure(surfaces=long_fit(engine, checkpoint_seconds=1e6)).start(target)
    log = space.results / "logs" / FIT.replace("/model.npz", ".log")
    wait_for(lambda: log.exists() and "of 10," not in (text := log.read_text()) and "step" in text)
    threads = space.trainer().threads()
    assert sum(thread.user_time > 0.05 for thread in threads) == 1  # the one that it was given
    space.trainer().suspend()
    status = space.pesweep("status")
    assert "0 failed, 0 missing, 1 running" in status and "rerun" not in status
    space.trainer().terminate()
    space.trainer().resume()
    assert "stopped by SIGTERM" in space.finish(driver, succeeds=False)
    assert space.checkpoint_step() > 0

    driver = space.configure(surfaces=long_fit(engine)).start(target)
    space.next_checkpoint()
    space.next_checkpoint()
    os.killpg(driver.pid, signal.SIGKILL)
    space.finish(driver, succeeds=False)
    assert "did not finish" in space.pesweep("status")
    assert space.files(FIT) == predecessor

    os.truncate(max(space.results.glob("**/checkpoints/[!.]*.npz")), 1000)
    space.run("--unlock")
    space.run(target)
    assert "is damaged" in log.read_text()
    assert "resuming from" in log.read_text()

    whole = Workspace(tmp_path / "whole")
    whole.configure(surfaces=long_fit(engine)).run(target)
    assert space.files(FIT) == whole.files(FIT) != predecessor


def test_a_driver_killed_among_the_cells_gives_the_same_tables(tmp_path):
    space, whole = (Workspace(tmp_path / name).configure({"steps": 50_000}) for name in "ab")
    driver = space.start()
    wait_for(lambda: list(space.results.glob("h2plus/cells/**/steps*.json")))
    os.killpg(driver.pid, signal.SIGKILL)
    space.finish(driver, succeeds=False)
    kept = set(space.files("h2plus/cells/**/steps*.json"))
    space.run("--unlock")
    assert not kept & space.trained_by(space.run)
    whole.run("results/test/h2plus/tables/rmse.csv")
    assert space.files(TABLES) == whole.files(TABLES)
