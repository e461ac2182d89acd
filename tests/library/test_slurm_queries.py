"""What SLURM's commands print, as their manuals give it, on clusters unlike the tests' own."""

import pytest

from pesweep.campaign.slurm import has_ended, job_states, partition_minutes

NO_ACCOUNTS = "echo 'Slurm accounting storage is disabled' >&2; exit 1"
DOWN = "echo 'Unable to contact slurm controller' >&2; exit 1"


@pytest.fixture
def commands(tmp_path, monkeypatch):
    def install(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


@pytest.mark.parametrize(
    ("squeue", "sacct", "state", "ended"),
    [
        ("true", "echo '7|CANCELLED by 1000'", "CANCELLED", True),
        ("echo '7|PREEMPTED'", NO_ACCOUNTS, "PREEMPTED", True),
        ("echo '7|PENDING'", "echo '7|PREEMPTED'", "PENDING", False),  # it was requeued
        ("echo 'CLUSTER: far'; echo '7|RUNNING'", NO_ACCOUNTS, "RUNNING", False),
        ("echo '8|RUNNING'", NO_ACCOUNTS, "FORGOTTEN", True),
        (DOWN, "echo '7|TIMEOUT'", "TIMEOUT", True),
        ('case "$*" in *--all\\ *) echo "7|RUNNING";; esac', NO_ACCOUNTS, "RUNNING", False),
    ],
)
def test_a_jobs_state(commands, squeue, sacct, state, ended):
    commands(squeue=squeue, sacct=sacct)
    assert job_states("run", ["7"]) == {"7": state}
    assert has_ended(state) == ended


def test_nothing_is_assumed_while_the_controller_is_down(commands):
    commands(squeue=DOWN)
    assert job_states("run", ["7"]) == {}


def test_a_hidden_partitions_limit_counts(commands):
    commands(sinfo='echo "main* infinite"; case "$*" in *--all*) echo "quiet 1-02:30:00";; esac')
    assert (partition_minutes("quiet"), partition_minutes(None)) == (26 * 60 + 30, None)
