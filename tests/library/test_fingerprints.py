"""An edit that changes a result makes it stale, and one that only changes words does not."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from molecules import KINDS, extended_xyz, water
from pesweep import fingerprint
from pesweep.campaign.attempts import Attempts
from pesweep.campaign.steps import Costly
from pesweep.files import PACKAGE
from pesweep.pipeline.campaign import Campaign
from pesweep.pipeline.config import completed, parse_config
from pesweep.pipeline.runner import run
from pesweep.pipeline.steps import Steps
from workspace import H2PLUS, ROOT

COPPER = {
    "atoms": "Cu Cu Cu",
    "calculator": "ase.calculators.emt:EMT",
    "regions": [{"first_bohr": [3.8, 5], "second_bohr": [3.8, 5], "points": 32}],
    "ceiling_ev": 5,
}
ORIGINAL = """
from pesweep.package import SCALE
def f(x):
    log.info("doubling")
    if x < 0:
        raise ValueError(f"{x} is negative")
    return 2 * x
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A folder that stands for the package, and is read afresh every time."""
    monkeypatch.setattr(fingerprint, "PACKAGE", tmp_path / "pesweep")
    for name in ("_read", "_is_hashed"):
        monkeypatch.setattr(fingerprint, name, getattr(fingerprint, name).__wrapped__)
    return tmp_path / "pesweep"


@pytest.mark.parametrize(
    ("file", "old", "new", "same"),
    [
        ("helper.py", "def f(x):", 'def f(x: float) -> float:  # more\n    """Words."""', True),
        ("helper.py", "is negative", "is below 0, at {-x}", True),
        ("helper.py", '"doubling"', '"doubling %s", x', True),
        ("top.py", "return 1", "return 2", True),  # another function
        ("helper.py", "2 * x", "2.0 * x", False),
        ("helper.py", "x < 0", "x < 1", False),
        ("helper.py", "ValueError", "StopIteration", False),
        ("package/__init__.py", "1", "2", False),
        ("typed.py", "int", "float", False),
    ],
)
def test_code_is_hashed_by_meaning_through_its_imports(library, file, old, new, same):
    (library / "package").mkdir(parents=True)
    (library / "top.py").write_text(
        "def g():\n    from pesweep.helper import f\n"
        "    if TYPE_CHECKING:\n        import pesweep.typed\n"
        "def h():\n    return 1"
    )
    (library / "helper.py").write_text(ORIGINAL)
    (library / "package/__init__.py").write_text("SCALE = 1")
    (library / "typed.py").write_text("class Settings:\n    rate: int")
    before = fingerprint.module_hashes("pesweep.top:g")
    (library / file).write_text((library / file).read_text().replace(old, new))
    assert (fingerprint.module_hashes("pesweep.top:g") == before) == same


def started(**settings):
    config = {"name": "test", "h2plus": None, "surfaces": None} | settings
    campaign = Campaign(completed(parse_config(config), "a test"))
    campaign.record("a test")
    return campaign


def modules_run_by(monkeypatch, job, *wildcards):
    """The modules with a function that runs during one of the job's attempts."""
    modules = set()
    making = Attempts.making

    def note(frame, event, _argument):
        if event == "call":
            modules.add(frame.f_globals.get("__name__", ""))

    def watched(*arguments):
        with making(*arguments):
            sys.setprofile(note)
            try:
                yield
            finally:
                sys.setprofile(None)

    with monkeypatch.context() as patch:
        patch.setattr(Attempts, "making", contextmanager(watched))
        run(job, wildcards, "test")
    return {name for name in modules if name.startswith("pesweep.")}


# These choose a job's inputs, whose values are hashed. The test of mutants below covers them.
PLANNING = (
    "pesweep.pipeline",
    "pesweep.campaign.tasks",
    "pesweep.campaign.decisions",
    "pesweep.campaign.paths",
    "pesweep.campaign.surfaces.plan",
    "pesweep.campaign.surfaces.sources",
    "pesweep.campaign.surfaces.config",
    "pesweep.campaign.surfaces.grid",
    "pesweep.studies.schnet.config",
    "pesweep.studies.h2plus.plan",
)


def assert_hashes_all_that_it_runs(monkeypatch, job, *wildcards, planning=PLANNING):
    ran = modules_run_by(monkeypatch, job, *wildcards)
    step = getattr(Steps(Campaign.stored("test")), job)(*wildcards)
    task = step.tasks()[0] if isinstance(step, Costly) else step.task()
    unhashed = ran - fingerprint.module_hashes(*task.roots).keys() - set(fingerprint.NOT_NUMERICAL)
    assert len(ran) > 5
    assert not {name for name in unhashed if not name.startswith(planning)}


@pytest.mark.parametrize("name", ["steps=100", "iterations=4"])
def test_a_cell_hashes_all_the_code_that_it_runs(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    depths = {"adam_steps": [], "lm_iterations": [4, 8], "last_depths": 2}
    started(h2plus=H2PLUS | {"convergence": depths})
    assert_hashes_all_that_it_runs(monkeypatch, "train_bundle", f"lambda=1/fold=0/{name}")


@pytest.mark.parametrize(
    ("system", "model"),
    [
        ({"h3": {}}, KINDS["schnet"] | {"train_size": 100}),
        ({"mine": {"file": "a.xyz"}}, KINDS["pipnn"] | {"optimizer": "lm", "wall": 0.9}),
        ({"mine": {"file": "a.xyz"}}, KINDS["equivariant"]),
        ({"mine": COPPER}, KINDS["pip"] | {"subtract": "zbl"}),
    ],
)
def test_labels_datasets_and_fits_hash_all_the_code_that_they_run(
    tmp_path, monkeypatch, system, model
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.xyz").write_text(extended_xyz(water()))
    budget = {"steps": 10, "iterations": 2, "partitions": 1, "rho": 0.1}
    fit = started(surfaces={"systems": system} | model | budget).surfaces.all_fits()[0]
    if system.get("mine") == COPPER:
        assert_hashes_all_that_it_runs(monkeypatch, "label_points", "mine", "0")
    # A dataset's job lays out the grid, only to see that the points can be split.
    grid = *PLANNING, "pesweep.fitting.identity", type(fit.spec.model).__module__
    assert_hashes_all_that_it_runs(monkeypatch, "build_dataset", fit.system, planning=grid)
    assert_hashes_all_that_it_runs(monkeypatch, "train_fit", fit.system, fit.name)


def test_an_edit_to_any_hashed_module_changes_the_hash(library):
    shutil.copytree(PACKAGE, library, ignore=shutil.ignore_patterns("__pycache__"))
    roots = "pesweep.pipeline.jobs:train_fit", "pesweep.models.pip.settings"
    before = fingerprint.module_hashes(*roots)
    for path in library.rglob("*.py"):
        path.write_text(path.read_text() + "\nEDITED = 1\n")
    after = fingerprint.module_hashes(*roots)
    assert {name for name in before if after[name] == before[name]} == {roots[0]}
    assert {"pesweep.models.pip", "pesweep.campaign.surfaces.train_job"} <= before.keys()
    assert not [name for name in before if "schnet" in name or "reading" in name]


def test_no_mutant_of_any_other_imported_module_changes_a_result_unseen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(PACKAGE, tmp_path / "library/pesweep")
    grid = {"systems": {"copper": COPPER}, "model": "pip", "degree": 2, "rho": 0.1, "partitions": 1}
    started(surfaces=grid)
    printed = subprocess.check_output([sys.executable, ROOT / "tests/mutants.py", "library"])
    found = json.loads(printed)
    changed = 0
    for module, results in found["mutants"].items():
        for name, (key, numbers) in results.items():
            original_key, original_numbers = found["original"][name]
            if numbers != original_numbers:
                changed += 1
                assert key != original_key, f"an edit to {module} changed {name} unseen"
    assert len(found["mutants"]) > 20
    assert changed
