"""Whole campaigns, and what they write."""

import json
import re
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from pesweep.data.dataset import Dataset
from pesweep.data.partition import partition
from pesweep.models.schnet.reference import TorchSchNet
from pesweep.potentials.fitted import FittedPotential
from workspace import FIT, ROOT, TABLES, Workspace

CELL = "h2plus/cells/lambda=1/cutoff=1.50/seed=11/fold=0/steps=100.json"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_both_studies_with_conda_on_a_scratch_path_with_spaces_and_accents(tmp_path):
    space = Workspace(tmp_path / "données de travail", conda=True)
    surfaces = {"rho": [0.1, float("inf")], "partitions": 3, "display_unit": "cm-1"}
    space.configure({"lambdas": [0, 1, 10, 100]}, surfaces, torch_checks=True)
    space.build_environments()
    space.run()
    assert space.has_nothing_to_do()

    verdict = json.loads((space.results / "h2plus/verdict.json").read_text())
    assert [gate["passed"] for gate in verdict["gates"].values()] == [True] * 9
    assert f"The verdict is {verdict['verdict']}." in space.pesweep("summary")
    figures = space.files("*/figures/*")
    assert len(figures) == 2 * 9
    assert all(
        data[:4] == {"png": b"\x89PNG", "pdf": b"%PDF"}[name[-3:]] for name, data in figures.items()
    )
    for name, text in space.files("surfaces/tables/*.md").items():
        assert b"400 Adam steps, 3 partitions; the paper took 5,000,000 Adam steps on 5." in text, (
            name
        )

    fits = pd.read_csv(space.results / "surfaces/tables/fits.csv")
    row = fits[fits["path"] == f"results/test/{FIT}"].squeeze()
    test = Dataset.load(space.results / "surfaces/h3/dataset.npz")[
        partition(15_782, 12_000, 2400, 0, 0).test
    ]
    energies, forces = TorchSchNet(
        *FittedPotential.load(space.folder / row["path"]).ensemble.members
    ).predict(test.positions, True)
    errors = 1000 * (energies - test.energies)
    assert len(fits) == 9
    assert row["test_rmse_mev"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert row["test_mean_error_mev"] == pytest.approx(errors.mean())
    assert row["test_force_mae_mev_bohr"] == pytest.approx(1000 * abs(forces - test.forces).mean())
    energy = pd.read_csv(space.results / "surfaces/tables/energy.csv").set_index("system")
    clh2 = (
        fits[fits["system"] == "clh2"].sort_values("validation_rmse_mev")["test_rmse_mev"]
        * 8.065544
    )
    found = energy.loc["clh2", [f"rmse_{kind}_cm" for kind in ("best", "median", "picked")]]
    assert found.tolist() == pytest.approx([clh2.min(), clh2.median(), clh2.iloc[0]])

    page, summary = (space.results / "report.html").read_text(), space.pesweep("summary")
    outcomes = pd.read_csv(space.results / "surfaces/tables/findings.csv")["outcome"]
    assert set(outcomes) == {"not judged", "not tested"}
    assert "This run does not judge the paper's findings: it has 400 of" in summary
    assert "upheld" not in summary and "not checked for holes" in summary
    assert page.index("This run does not judge") < page.index("<table")

    tags = Tags(page).found
    links = [value for _, given in tags for key, value in given.items() if key in ("src", "href")]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert [tag for tag, _ in tags].count("img") == 9
    assert page.index("The verdict is") < page.index("<table") < page.index("Job times")


def test_cells_are_the_same_however_they_are_bundled(tmp_path):
    made = []
    for index, axes in enumerate([["lambda", "cutoff", "seed", "fold"], ["lambda", "cutoff"], []]):
        space = Workspace(tmp_path / str(index))
        space.configure(
            {"job_axes": axes, "cutoffs": [1, 1.5, 2], "lambdas": [1], "protocol": {"folds": 2}}
        )
        printed = space.run("results/test/h2plus/tables/rmse.csv")
        assert len(re.findall(r"rule train_\w+:", printed)) == [10, 5, 2][index]
        made.append(space.files("h2plus/cells/**/*.json") | space.files(TABLES))
    assert made[0] == made[1] == made[2]


def test_asking_for_a_cell_computes_that_cell_alone(space):
    space.configure({})
    assert space.trained_by(lambda: space.run(f"results/test/{CELL}")) == {CELL}
    assert len(space.trained_by(space.run)) == 14
    before = space.files(CELL)
    (space.results / CELL).unlink()
    assert space.trained_by(lambda: space.run(f"results/test/{CELL}")) == {CELL}
    assert space.files(CELL) == before
    printed = space.run(f"results/test/{CELL.replace('1.50', '1.5')}", succeeds=False)
    assert "is not in this config's grid" in printed


def test_a_bad_config_stops_the_run_before_any_job(space):
    printed = space.configure({"step": 5}).run(succeeds=False)
    assert "h2plus.step: unknown key; did you mean steps?" in printed
    assert "Traceback" not in printed
    space.config_file.write_text("name: test\nh2plus:\n  steps: 5\n  steps: 6\n")
    assert "campaign.yaml, line 4: the key steps is given twice" in space.run(succeeds=False)
    assert not space.results.exists()


def test_the_schnetpack_engine_writes_the_same_files(tmp_path):
    tables, names = [], []
    for engine in ("numba", "schnetpack"):
        space = Workspace(tmp_path / engine)
        settings = {
            "systems": ["h3"],
            "engine": engine,
            "steps": 60,
            "protocol": {"precision": "float64"},
        }
        space.configure(surfaces=settings).run("results/test/surfaces/tables/fits.csv")
        tables.append(
            pd.read_csv(space.results / "surfaces/tables/fits.csv").drop(columns="engine")
        )
        names.append(set(space.files("surfaces/**/*.[cn]*")))
    assert names[0] == names[1]
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)


def test_every_model_and_axis_goes_through_to_the_report(space):
    also = [
        {"model": "pipnn", "optimizer": ["adam", "lm"], "layers": 6, "members": 2},
        {"model": "pip", "degree": 5, "subtract": ["none", "zbl"], "emphasis_ev": [None, 1]},
        {"optimizer": "lm", "basis": "bernstein", "width": 4, "blocks": 1, "subtract": "coulomb"},
    ]
    grid = {"systems": ["h3"], "also": also, "iterations": 3, "train_size": 500}
    space.configure(surfaces=grid, torch_checks=True).run()
    fits = pd.read_csv(space.results / "surfaces/tables/fits.csv")
    assert fits["steps"].tolist() == [400, 400, 3, 1, 1, 1, 1, 3]
    assert fits["failed"].tolist() == [True] * 3 + [False] * 4 + [True]
    assert fits["why_failed"].str.contains("hardly begun", na=False).equals(fits["failed"])
    assert "4 of the 8 fits FAILED" in space.pesweep("summary")
    assert (fits["test_uncertainty_mev"] > 0).tolist() == (fits["members"] == 2).tolist()
    compared = pd.read_csv(space.results / "surfaces/tables/comparisons.csv")
    assert set(compared["axis"]) == {"model", "optimizer", "subtract", "emphasis_ev"}
    rescored = json.loads((space.results / "surfaces/rescore.json").read_text())
    assert len(rescored["largest_differences"]) == 2


def test_depth_is_an_axis_that_shares_the_main_cells(space):
    depths = {"adam_steps": [100, 200], "lm_iterations": [4, 8], "last_depths": 2}
    grid = {"cutoffs": [1, 2], "job_axes": [], "protocol": {"folds": 2}}
    space.configure(grid).run("results/test/h2plus/tables/rmse.csv")
    space.configure(grid | {"convergence": depths})
    trained = space.trained_by(space.run)
    assert Counter(name.split("/")[-1] for name in trained) == {
        "steps=200.json": 4,  # the audit had trained the other half
        "iterations=4.json": 8,
        "iterations=8.json": 8,
    }
    by_depth, main = (
        pd.read_csv(space.results / f"h2plus/tables/{n}.csv") for n in ("depth", "ratios")
    )
    assert (
        by_depth.query("depth == 100")["ratio"].tolist()
        == main.query("steps == 100")["ratio"].tolist()
    )
    assert space.pesweep("summary").count("With deeper") == 4


def test_only_gpu_fits_ask_for_a_gpu_and_its_environment(tmp_path):
    space = Workspace(tmp_path, conda=True).configure(surfaces={"width": [8, 128]})
    assert "cuda.yaml" not in space.run("--list-conda-envs")
    space.configure(surfaces={"width": [8, 128], "device": "cuda"})
    assert "cuda.yaml" in space.run("--list-conda-envs")
    requests = re.findall(r"wildcards: (.*)\n.*resources: .*gpu=(\d)", space.run("--dry-run"))
    assert {("width=128" in fit, gpus) for fit, gpus in requests} == {(True, "1"), (False, "0")}


def test_a_failed_download_is_listed_until_the_config_changes(space):
    space.configure(surfaces={"systems": {"ochco": {"local_copy": "absent.zip"}}})
    assert "Cannot fetch absent.zip" in space.run("datasets", succeeds=False)
    assert "cause: Cannot fetch absent.zip" in space.pesweep("status")
    assert not list(space.results.glob("surfaces/ochco/*"))
    space.configure(surfaces={"systems": ["h3"]}).run("datasets")
    assert "Cannot fetch" not in space.pesweep("status")


def test_the_campaign_fails_if_schnetpack_disagrees(space):
    space.configure(surfaces={"systems": ["h3"]}, torch_checks=True)
    space.run("results/test/surfaces/h3/scores/chosen.npz")
    arrays = dict(np.load(path := space.results / "surfaces/h3/scores/chosen.npz"))
    arrays["0/energies_ev"][7] += 1e-5
    np.savez(path, **arrays)
    assert "SchNetPack and the kernel disagree" in space.run(succeeds=False)
    assert not space.files(TABLES)


def test_the_qm22_systems_from_local_copies(space, reference_data):
    copies = {"ochco": "OCHCO_cation", "h2co": "H2CO_and_HCOH"}
    systems = {
        key: {"local_copy": str(reference_data / f"qm22/{name}.zip")}
        for key, name in copies.items()
    }
    space.configure(surfaces={"systems": systems}).run()
    sizes = pd.read_csv(space.results / "surfaces/tables/datasets.csv").set_index("system")
    assert sizes["test"].to_dict() == {"ochco": 390, "h2co": 1737}


@pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no gfortran")
def test_other_h3_points_are_labelled_by_the_compiled_surface(space):
    region = {"name": "near", "first_bohr": [1.5, 3], "second_bohr": [1.5, 3], "points": 64}
    h3 = {"regions": [region], "train": 30, "validation": 10}
    printed = space.configure(surfaces={"systems": {"h3": h3}}).run("datasets", succeeds=False)
    assert "labels: compile" in printed
    space.configure(surfaces={"systems": {"h3": h3 | {"labels": "compile"}}}).run("datasets")
    data = Dataset.load(space.results / "surfaces/h3/dataset.npz")
    assert 40 < len(data) <= 64
    assert abs(data.forces.sum(1)).max() < 1e-9 < abs(data.forces).max()


def test_without_conda_make_says_what_to_install(tmp_path):
    for name in ("Makefile", "envs"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cat").symlink_to(shutil.which("cat"))
    environment = {"PATH": str(tmp_path / "bin")}
    for goal in ("run", "test"):
        command = [shutil.which("make"), goal]
        made = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert made.returncode
        assert "needs one of micromamba, mamba or conda" in made.stderr
