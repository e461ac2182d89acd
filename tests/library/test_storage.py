"""Files, fingerprints and the kernel cache."""

import errno
import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesweep import fingerprint
from pesweep.campaign.tasks import Task
from pesweep.errors import PesweepError
from pesweep.files import atomic, read_json, write_arrays, write_json
from pesweep.kernels.compiler import entry_point
from pesweep.outputs import claim

LIBRARY = Path(fingerprint.__file__).parents[1]
TRAIN = """
import logging, sys
logging.basicConfig(level=logging.INFO)
from pesweep.studies.h2plus.protocol import CurveProtocol
from pesweep.studies.h2plus.cell import Cell
from pesweep.studies.h2plus.training import train_cell
print(train_cell(CurveProtocol(), Cell(1.0, 2.0, 11, 0, 500)))
"""


def python(code, **environment):
    environment = os.environ | {"PYTHONPATH": str(LIBRARY)} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "a") as temporary:
        temporary.write_text("ne")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


@given(share=st.floats(0, 0.95), suffix=st.sampled_from([".json", ".npz"]))
def test_a_truncated_file_is_damaged(tmp_path_factory, share, suffix):
    task = Task(tmp_path_factory.mktemp("cut") / f"a{suffix}", "key")
    record = {"fingerprint": task.fingerprint, "values": list(range(20))}
    if suffix == ".json":
        write_json(task.path, record)
    else:
        write_arrays(task.path, record, {"x": np.arange(99)})
    assert (task.state(), Task(task.path, "other").state()) == ("done", "stale")
    os.truncate(task.path, int(share * task.path.stat().st_size))
    assert task.state() == "damaged"


def test_a_file_from_a_later_release_is_refused_not_replaced(tmp_path):
    write_json(tmp_path / "a.json", {"format": 99})
    with pytest.raises(PesweepError, match="newer pesweep"):
        read_json(tmp_path / "a.json")


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_still_compiles_and_guards_its_outputs(
    tmp_path, monkeypatch, number
):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setenv("PESWEEP_CACHE", str(tmp_path / "kernels"))
    assert entry_point(doubled)(21) == 42
    model = tmp_path / "out/model.npz"
    with claim([model], False):
        with pytest.raises(PesweepError, match="another command is writing"), claim([model], False):
            pass
        model.touch()
    assert list(model.parent.iterdir()) == [model]


def doubled(x):
    return 2 * x


def test_two_jobs_at_once_compile_a_kernel_once(tmp_path):
    both = [python(TRAIN, PESWEEP_CACHE=str(tmp_path)) for _ in range(2)]
    (first, log), (second, other_log) = (job.communicate() for job in both)
    assert first == second != ""
    assert (log + other_log).count("compiled train_curve") == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
def test_another_cpu_compiles_its_own_kernel_and_gets_the_same_bits(tmp_path):
    printed = []
    for name, features in [
        ("haswell", "+avx2,+fma"),
        ("skylake", "+avx2,+fma"),
        ("skylake", "+avx2,+fma,+bmi2"),
    ]:
        cpu = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
        result, log = python(TRAIN, PESWEEP_CACHE=str(tmp_path), **cpu).communicate()
        assert f"for {name}" in log
        printed.append(result)
    assert set(printed) == {python(TRAIN).communicate()[0]}


def test_a_fitting_job_imports_no_heavy_library():
    code = (
        "import sys, pesweep.pipeline.jobs, pesweep.campaign.surfaces.train_job, "
        "pesweep.training.kernel_engine, pesweep.studies.h2plus.training\n"
        "print({'torch', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert python(code).communicate() == ("set()\n", "")
