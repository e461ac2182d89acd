"""A change reruns exactly the fits that it affects."""

import gzip
import os
import time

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
    edit(library / "studies/h2plus/figures.py", "(a) Crossover", "Crossover")
    figures = space.files("h2plus/figures/*.png")
    assert "rule train_" not in space.run()
    assert space.files("h2plus/figures/*.png") != figures

    edit(library / "models/schnet/architecture.py", "**-0.25", "**-0.5")
    assert space.trained_by(space.run) == {FIT}
    edit(library / "studies/h2plus/problem.py", "sqrt(6 /", "sqrt(5 /")
    trained = space.trained_by(space.run)
    assert len(trained) == 15
    assert FIT not in trained


def test_the_code_that_groups_frames_retrains_only_where_the_groups_change(tmp_path):
    space = Workspace(tmp_path, source=copy_checkout(tmp_path))
    (tmp_path / "a.xyz").write_text(extended_xyz(water()))
    space.configure(surfaces={"systems": {"mine": {"file": "a.xyz"}}, "model": "pip", "degree": 2})
    target = "results/test/surfaces/mine/scores/fits.csv"
    (fit,) = space.trained_by(lambda: space.run(target))
    grouping = tmp_path / "workflow/pesweep/data/grouping.py"
    edit(grouping, "return grouped, None", "return replace(grouped), None")
    assert not space.trained_by(lambda: space.run(target))
    edit(grouping, "replace(grouped)", "replace(data, groups=np.arange(len(data)) // 2)")
    assert space.trained_by(lambda: space.run(target)) == {fit}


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
