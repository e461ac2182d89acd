"""Campaigns on a real one-node SLURM cluster, on loopback."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from workspace import FIT, ROOT, TABLES, Workspace, long_fit, wait_for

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
    space.options += ["--slurm-status-command", "squeue"]  # this cluster keeps no accounts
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


def test_fits_resume_to_the_bit_after_scancel_and_the_time_limit(cluster, tmp_path):
    def interrupt(engine):
        target = f"results/test/{FIT}"
        space = on(cluster, Workspace(tmp_path / engine, profile="slurm"), "slurm_partition=short")
        space.configure(surfaces=long_fit("numba", steps=10)).run(
            target, "--executor", "local", "--cores=1"
        )
        predecessor = space.files(FIT)
        driver = space.configure(surfaces=long_fit(engine)).start(target)
        try:
            space.next_checkpoint()
            space.trainer().suspend()  # so that it cannot finish first; SLURM wakes it to end it
            subprocess.run(["scancel", queue(space)[0][0]], env=space.environment, check=True)
            wait_for(lambda: len(queue(space)) == 2)
            assert space.files(FIT) == predecessor
            space.next_checkpoint()
            space.trainer().suspend()  # as if on a slow node, until the partition's minute is up
            whole = Workspace(tmp_path / f"whole {engine}")
            whole.configure(surfaces=long_fit(engine)).run(target)
            space.finish(driver)
        finally:
            driver.kill()
        assert space.files(FIT) == whole.files(FIT)
        assert (
            "resuming from"
            in (space.results / "logs" / FIT.replace("/model.npz", ".log")).read_text()
        )
        return [job[2:5] for job in queue(space)]

    with ThreadPoolExecutor() as pool:  # most of the time is spent waiting
        for jobs in pool.map(interrupt, ["numba", "schnetpack"]):
            states, limits, memories = zip(*jobs, strict=True)
            first, *between, last = states  # a busy machine meets the time limit more than once
            assert (first, set(between), last) == ("CANCELLED", {"TIMEOUT"}, "COMPLETED")
            assert set(limits) == {"1:00"}
            assert len(set(memories)) == 3
