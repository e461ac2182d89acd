"""Campaigns on a real one-node SLURM cluster, on loopback. It keeps no accounts."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from pesweep.data.dataset import Dataset
from workspace import FIT, ROOT, TABLES, Workspace, long_fit, wait_for

HOLDING = ROOT / "tests/slurm/holding.py"
BOTH_NETWORKS = {"systems": {"h3": {"model": ["schnet", "equivariant"]}, "clh2": {}}}
pytestmark = [
    pytest.mark.xdist_group("slurm"),
    pytest.mark.skipif(
        not (shutil.which("slurmctld") and shutil.which("munged") and os.geteuid() == 0),
        reason="starting a cluster needs slurmctld, slurmd, munge and root",
    ),
]


@pytest.fixture(scope="module")
def cluster():
    """The folder that holds the state of the cluster."""
    script = ROOT / "tests/slurm/slurm-local.sh"
    with tempfile.TemporaryDirectory() as name:
        try:
            subprocess.run([script, "start", name], check=True, stdout=subprocess.DEVNULL)
            yield Path(name)
        finally:
            subprocess.run([script, "stop", name], check=True)


def on(cluster, space, *resources):
    space.environment["SLURM_CONF"] = str(cluster / "slurm.conf")
    space.environment["PATH"] = f"{cluster / 'bin'}:{space.environment['PATH']}"
    space.options += ["--slurm-init-seconds-before-status-checks", "1"]
    space.options += ["--default-resources", *resources]
    return space


def queue(space, *options):
    command = ["squeue", "--noheader", "--states=all", "--format=%Z|%i|%k|%T|%l|%m|%C", *options]
    lines = subprocess.check_output(command, env=space.environment, text=True).splitlines()
    rows = [line.split("|") for line in lines]
    return sorted((row[1:] for row in rows if row[0] == str(space.folder)), key=lambda r: int(r[0]))


def test_the_tables_equal_a_local_runs(cluster, tmp_path):
    remote = Workspace(tmp_path / "sur la grappe é", profile="slurm", conda=True)
    on(cluster, remote, "slurm_partition=main").configure({}, BOTH_NETWORKS)
    remote.build_environments()
    remote.run("datasets")
    assert not queue(remote)
    remote.run()
    local = Workspace(tmp_path / "local", conda=True)  # SOAP's last bits depend on the LAPACK
    local.configure({}, BOTH_NETWORKS).run()
    assert remote.files(TABLES) == local.files(TABLES) != {}

    jobs = queue(remote)
    rules = {comment.removeprefix("rule_").split("_wildcards")[0] for _, comment, *_ in jobs}
    assert rules == {"train_bundle", "train_fit", "score_system", "judge_h2plus"}
    assert {(state, cores) for *_, state, _, _, cores in jobs} == {("COMPLETED", "1")}
    assert {job[3] for job in jobs} <= {f"{minutes}:00" for minutes in range(4, 11)}
    assert max(int(job[4].removesuffix("M")) for job in jobs) <= 2000


def end_by_the_time_limit(space, job):
    subprocess.run(
        ["scontrol", "update", f"job={job}", "EndTime=now+1"], env=space.environment, check=True
    )


def end_by_scancel(space, job):
    subprocess.run(["scancel", job], env=space.environment, check=True)


def end_by_preemption(space, _job):
    command = ["sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true"]
    subprocess.run(command, env=space.environment, check=True, cwd="/")


def interrupted(space, target, ends):
    """Run to the end, and stop the job in each of these ways as it waits at a checkpoint."""
    waiting, hold = space.folder / "waiting", space.folder / "hold"
    python = space.folder / "python"
    python.write_text(f'#!/bin/sh\nshift 2\nexec "{sys.executable}" "{HOLDING}" "$@"\n')
    python.chmod(0o755)
    space.environment["PESWEEP_PYTHON"] = str(python)
    hold.touch()
    driver = space.start(target)
    try:
        for tries, end in enumerate(ends, 1):
            wait_for(lambda: waiting.exists() or driver.poll() is not None)
            assert driver.poll() is None, (space.folder / "driver.log").read_text()
            waiting.unlink()
            if tries == len(ends):
                hold.unlink()
            status = space.pesweep("status")
            assert "1 running" in status and "rerun" not in status
            end(space, queue(space)[-1][0])
        space.finish(driver)
    finally:
        driver.kill()
    return queue(space)


def test_fits_resume_to_the_bit_after_scancel_and_the_time_limit(cluster, tmp_path):
    def interrupt(engine):
        target = f"results/test/{FIT}"
        fit = long_fit(engine, steps=200, checkpoint_seconds=1e-6, protocol={"validate_every": 20})
        space = on(cluster, Workspace(tmp_path / engine, profile="slurm"), "slurm_partition=short")
        space.configure(surfaces=fit)
        jobs = interrupted(space, target, [end_by_scancel, end_by_the_time_limit])
        log = space.results / "logs" / FIT.replace("/model.npz", ".log")
        assert "resuming from" in log.read_text()
        whole = Workspace(tmp_path / f"whole {engine}")
        whole.configure(surfaces=fit).run(target)
        assert space.files(FIT) == whole.files(FIT)
        return jobs

    with ThreadPoolExecutor() as pool:  # most of the time is spent waiting
        for jobs in pool.map(interrupt, ["numba", "schnetpack"]):
            _, _, states, limits, memories, _ = zip(*jobs, strict=True)
            assert states == ("CANCELLED", "TIMEOUT", "COMPLETED")
            assert limits[-1] == "10:00"  # that of a hidden partition
            assert len(set(memories)) == 3


def test_labels_go_on_through_more_preemptions_than_there_are_retries(cluster, tmp_path):
    space = on(cluster, Workspace(tmp_path, profile="slurm"), "slurm_partition=preemptible")
    region = {"first_bohr": [4, 5], "second_bohr": [4, 5], "points": 16}
    region["angle_degrees"] = [60, 180]
    system = {"atoms": "Cu Cu Cu", "calculator": "ase.calculators.emt:EMT", "regions": [region]}
    space.configure(surfaces={"systems": {"copper": system}, "checkpoint_seconds": 1e-6})
    batch = "surfaces/copper/labels/batch=0.npz"
    jobs = interrupted(space, f"results/test/{batch}", [end_by_preemption] * 4)
    assert [job[2] for job in jobs] == ["PREEMPTED"] * 4 + ["COMPLETED"]
    assert np.isfinite(Dataset.load(space.results / batch).energies).all()


def test_a_job_that_gets_no_further_is_given_up(cluster, tmp_path):
    space = on(cluster, Workspace(tmp_path, profile="slurm"), "slurm_partition=main")
    region = {"first_bohr": [4, 5], "second_bohr": [4, 5], "points": 16}
    system = {"atoms": "Cu Cu Cu", "calculator": "absent:Calculator", "regions": [region]}
    space.configure(surfaces={"systems": {"copper": system}}).run("datasets", succeeds=False)
    assert [job[2] for job in queue(space)] == ["FAILED"] * 3
    assert "cause: Cannot make the calculator" in space.pesweep("status")
