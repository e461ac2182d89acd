"""A change reruns exactly the fits that it affects."""

import gzip
import json
import os
import shutil
import subprocess
import time

import pandas as pd
import pytest

from molecules import extended_xyz, water
from workspace import FIT, ROOT, TABLES, Workspace, copy_checkout

OTHER_FIT = FIT.replace("h3", "clh2").replace("rho=0.1", "rho=inf")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_adding_to_an_axis_trains_only_what_is_new(space):
    space.configure({}, {}).run()
    space.configure({"seeds": [11, 12], "lambdas": [0, 1, 5]}, {"partitions": 2})
    trained = space.trained_by(space.run)
    assert all(
        any(new in name for new in ("seed=12", "lambda=5", "partition=1")) for name in trained
    )
    assert len(trained) == 25 + 2
    assert space.has_nothing_to_do()
    space.configure({"job_axes": ["seed"]}, {"display_unit": "kcal/mol"})
    assert not space.trained_by(space.run)
    assert b",12," not in space.files(TABLES)["h2plus/tables/rmse.csv"]


def test_a_protocol_value_retrains_its_own_study_even_without_snakemakes_records(space):
    space.configure({}, {}).run()
    space.shell(f"rm -r '{space.folder}/.snakemake'")
    tables = space.files(TABLES)
    space.configure({"protocol": {"first_rate": 0.002}}, {})
    trained = space.trained_by(space.run)
    assert (len(trained), {name[:6] for name in trained}) == (15, {"h2plus"})
    changed = {name for name, data in space.files(TABLES).items() if data != tables[name]}
    assert "h2plus/tables/rmse.csv" in changed
    assert not any(name.startswith("surfaces") for name in changed)
    space.configure({"protocol": {"first_rate": 0.002}}, {"protocol": {"gamma": 4}})
    assert space.trained_by(space.run) == {FIT, OTHER_FIT}


def test_a_data_file_or_a_filter_retrains_only_that_system(space):
    labels = space.folder / "labels.csv"
    labels.write_bytes(gzip.decompress((ROOT / "resources/clh2/cw_sobol.csv.gz").read_bytes()))

    def trained(**h3):
        space.configure(surfaces={"systems": {"h3": h3, "clh2": {"labels": "labels.csv"}}})
        return space.trained_by(
            lambda: space.run(f"results/test/{FIT}", f"results/test/{OTHER_FIT}")
        )

    assert trained() == {FIT, OTHER_FIT}
    edit(labels, "0.87045358", "0.88")
    os.utime(labels, (1, 1))  # an old time must not hide the change
    assert trained() == {OTHER_FIT}
    assert trained(ceiling_ev=5.0) == {FIT}
    assert trained(ceiling_ev=5.0 + 1e-9) == set()  # the same points pass


def test_only_numerical_code_retrains(tmp_path):
    space = Workspace(tmp_path, source=copy_checkout(tmp_path))
    library = tmp_path / "workflow/pesweep"
    space.configure({}, {"systems": ["h3"]}).run()

    for path in tmp_path.glob("[werc]*/**/*.*"):  # as a fresh clone leaves them
        if "results" not in path.relative_to(tmp_path).parts:
            os.utime(path, (time.time(), time.time()))
    edit(library / "kernels/maths.py", "LN2_LOW =", "# A new comment.\nLN2_LOW =")
    edit(library / "data/partition.py", "raise PesweepError(", 'raise PesweepError("Alas: " + ')
    edit(library / "studies/h2plus/figures.py", "(a) Crossover", "Crossover")
    figures = space.files("h2plus/figures/*.png")
    assert "rule train_" not in space.run()
    assert space.files("h2plus/figures/*.png") != figures

    edit(library / "models/schnet/architecture.py", "**-0.25", "**-0.5")
    results = space.files("**/*.npz") | space.files(TABLES)
    notice = "1 h3 fits: the code has changed in pesweep.models.schnet.architecture\n"
    assert notice in space.run("--dry-run")
    assert notice in space.run(succeeds=False)
    assert space.files("**/*.npz") | space.files(TABLES) == results
    space.answer("retrain")
    assert space.trained_by(space.run) == {FIT}

    edit(library / "studies/h2plus/problem.py", "sqrt(6 /", "sqrt(6.0 /")
    space.answer("keep")
    assert not space.trained_by(space.run)
    assert json.loads((space.results / "h2plus/verdict.json").read_text())["failed_gates"] == []
    edit(library / "studies/h2plus/problem.py", "sqrt(6.0 /", "sqrt(5 /")
    space.answer("retrain")
    trained = space.trained_by(space.run)
    assert len(trained) == 15
    assert FIT not in trained


def test_the_code_that_groups_frames_retrains_only_where_the_groups_change(tmp_path):
    space = Workspace(tmp_path, source=copy_checkout(tmp_path))
    (tmp_path / "a.xyz").write_text(extended_xyz(water()))
    space.configure(surfaces={"systems": {"mine": {"file": "a.xyz"}}, "model": "pip", "degree": 2})
    target = "results/test/surfaces/mine/scores/fits.csv"
    (fit,) = space.trained_by(lambda: space.run(target))
    units = tmp_path / "workflow/pesweep/data/reading/labels.py"
    units.write_text(units.read_text() + "UNUSED = 1\n")
    assert not space.trained_by(lambda: space.run(target))
    grouping = tmp_path / "workflow/pesweep/data/grouping.py"
    edit(grouping, "return grouped, None", "return replace(data, groups=np.arange(60) // 2), None")
    assert "gives mine other points" in space.run(target, succeeds=False)
    with pytest.raises(subprocess.CalledProcessError):  # it is not the copy that was edited
        space.pesweep("retrain")
    space.shell("PYTHONPATH=workflow pesweep retrain")
    assert space.trained_by(lambda: space.run(target)) == {fit}


def test_no_files_time_and_none_of_snakemakes_records_decide_anything(space):
    def set_times(seconds):
        for path in space.results.rglob("*"):
            os.utime(path, (seconds, seconds))
        shutil.rmtree(space.folder / ".snakemake")

    space.configure({}, {"systems": ["h3"]}).run()
    set_times(time.time() + 3600)
    assert space.has_nothing_to_do()
    tables = space.files(TABLES)
    space.configure({"protocol": {"first_rate": 0.002}}, {"systems": ["h3"], "steps": 500})
    assert space.trained_by(lambda: space.run(f"results/test/{FIT}")) == {FIT}
    set_times(time.time() + 3600)
    assert len(space.trained_by(space.run)) == 15
    for name in ("h2plus/tables/rmse.csv", "surfaces/tables/energy.csv"):
        assert space.files(TABLES)[name] != tables[name]
    assert space.has_nothing_to_do()


def test_an_option_that_would_hide_stale_results_is_refused(space):
    space.configure({})
    assert "needs `--forcerun start`" in space.run("--forcerun", "plot_h2plus", succeeds=False)
    assert "--no-hooks would leave" in space.run("--no-hooks", succeeds=False)


def test_a_finished_campaign_of_the_first_release_is_kept_whole(tmp_path):
    shutil.copytree(ROOT / "tests/stored/format1/campaign", tmp_path, dirs_exist_ok=True)
    space = Workspace(tmp_path)
    results = space.files("**/steps=*.json") | space.files("**/[mb]*.npz")
    errors = pd.read_csv(space.results / "surfaces/tables/energy.csv")["rmse_best_mev"].tolist()
    assert "2 copper batches of labels: pesweep 0.1.0 made them" in space.pesweep("status")
    space.answer("keep")
    assert "rule train_" not in space.run()
    assert space.files("**/steps=*.json") | space.files("**/[mb]*.npz") == results
    energy = pd.read_csv(space.results / "surfaces/tables/energy.csv")
    assert energy["rmse_best_mev"].tolist() == pytest.approx(errors, rel=1e-6)
    verdict = json.loads((space.results / "h2plus/verdict.json").read_text())
    assert verdict["failed_gates"] == []


def test_of_an_unfinished_campaign_of_the_first_release_only_the_labels_can_be_kept(tmp_path):
    shutil.copytree(ROOT / "tests/stored/format1/campaign", tmp_path, dirs_exist_ok=True)
    space = Workspace(tmp_path)
    (space.results / "report.html").unlink()
    printed = space.pesweep("keep")
    assert "Kept 2 copper batches of labels." in printed
    assert "Cannot keep 3 copper fits" in printed
    space.pesweep("retrain")
    status = space.pesweep("status")
    assert "copper batches of labels: 2 done" in status
    assert "copper fits: 0 done" in status


def test_one_config_never_overwrites_anothers_results(space):
    space.configure({}).run()
    before = space.files("**/*.[cjy]*")
    space.config_file = space.folder / "another.yaml"
    printed = space.configure({"steps": 50}).run(succeeds=False)
    assert "Give this config a `name` of its own" in printed
    space.configure({"steps": 50}, name="another").run()
    assert (space.folder / "results/another/report.html").exists()
    assert space.files("**/*.[cjy]*") == before
    space.configure({"seeds": [11, 12]})  # adding to them loses nothing
    assert all("seed=12" in name for name in space.trained_by(space.run))
