"""Campaigns on a user's file, and on points that an ASE calculator labels."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from ase import Atoms
from ase.calculators.morse import MorsePotential

import pesweep
from molecules import BOHR, extended_xyz, water
from pesweep.data.dataset import Dataset
from pesweep.files import read_arrays, under
from pesweep.pipeline.config import completed, parse_config
from pesweep.studies.schnet.plan import PaperPlan

NETWORK = {"model": "pipnn", "optimizer": "lm", "layers": 6, "iterations": 5}
FLAKY = """
from ase.io import ParseError
from ase.calculators.morse import MorsePotential

class Flaky(MorsePotential):
    def calculate(self, atoms, *rest):
        if atoms.get_distance(0, 1) > 1.55:
            raise ParseError("no convergence")
        super().calculate(atoms, *rest)
"""


def test_a_file_gets_every_axis_table_and_figure(space):
    data, file = water(200)[np.r_[0:200, 0:20]], space.folder / "my {points} $(true).xyz"
    file.write_text(extended_xyz(data.with_targets(forces=-data.forces)))
    system = {"file": file.name, "train": 0.7}
    grid = {"also": [{"model": "schnet", "optimizer": "adam"}], "partitions": 2, "check": True}
    space.configure(surfaces=NETWORK | grid | {"systems": {"NA": system}})
    assert "give --gradients (gradients: true)" in space.run(succeeds=False)
    space.configure(surfaces=NETWORK | grid | {"systems": {"NA": system | {"gradients": True}}})
    space.run()
    assert space.has_nothing_to_do()

    tables = {n: (space.results / f"surfaces/tables/{n}.csv").read_text() for n in PaperPlan.tables}
    empty = {name for name, text in tables.items() if "\nNA," not in text}
    assert empty - {"stationary_points"} == {"findings", "published", "asymptotes"}
    assert "20 frame(s) repeat an earlier one" in (space.results / "report.html").read_text()
    assert len(space.files("surfaces/figures/*.png")) == 7
    assert "NA, PIP-NN (LM): test RMSE" in space.pesweep("summary")
    groups = Dataset.load(space.results / "surfaces/NA/dataset.npz").groups
    assert (groups[:20] == groups[200:]).all()

    file.write_text(file.read_text() + "3\n")
    assert "frame 220 (line 1101) is cut short" in space.run(succeeds=False)


def test_the_verdict_shows_each_failed_check_and_a_rerun_keeps_labelled_geometries(space):
    data = water(100)
    noisy = data.energies + np.random.default_rng(0).normal(0, 0.01, len(data))
    for name, energies in {"noisy": noisy, "shuffled": data.energies[::-1]}.items():
        labelled = data.with_targets(energy=energies, forces=None)
        (space.folder / f"{name}.xyz").write_text(extended_xyz(labelled))
    systems = {
        "holed": {"file": "noisy.xyz", "degree": 5},  # it follows the noise, and then plunges
        "flat": {"file": "shuffled.xyz", "degree": 1, "ridge": 100, "wall": 0.95},
    }
    config = {"name": "test", "surfaces": {"systems": systems, "model": "pip", "partitions": 1}}
    space.config_file.write_text(yaml.safe_dump(config))
    space.run()
    assert not (space.results / "h2plus").exists()

    fits, dynamics = (
        pd.read_csv(space.results / f"surfaces/tables/{name}.csv", index_col="system")
        for name in ("fits", "dynamics")
    )
    assert fits["failed"].to_dict() == {"holed": False, "flat": True}
    assert "hardly beats a constant" in fits.loc["flat", "why_failed"]
    assert dynamics["check_failed"].all()
    holed, flat = dynamics.loc["holed"], dynamics.loc["flat"]
    assert flat["holes"] == 0 < holed["holes"]
    assert f"down to {holed['deepest_hole_ev']:.3g} eV" in holed["why_check_failed"]
    assert "not clearly better than a constant" in flat["why_check_failed"]
    top = (space.results / "report.html").read_text().partition("<table")[0]
    for name, row in dynamics.iterrows():
        verdict = f"{name}, PIP: test RMSE {row['test_rmse_mev']:.3g} meV; "
        verdict += f"UNFIT FOR DYNAMICS: {row['why_check_failed']}."
        assert verdict in top and verdict in space.pesweep("summary")

    doubtful = space.folder / holed["doubtful"]
    original = doubtful.read_text()
    edited = original.replace("reason=hole", "energy=-2070.5")
    doubtful.write_text(edited)
    config["surfaces"] |= {"systems": {"holed": systems["holed"]}, "display_unit": "cm-1"}
    space.config_file.write_text(yaml.safe_dump(config))
    space.run()
    assert doubtful.read_text() == original != edited
    assert doubtful.with_stem("doubtful_kept_1").read_text() == edited


def test_a_campaign_gives_the_commands_model_from_a_start_with_a_test_set_and_a_refit(space):
    old, new, test = (space.folder / f"{name}.xyz" for name in ("old", "new", "test"))
    for seed, (path, frames) in enumerate([(old, 80), (new, 20), (test, 25)]):
        path.write_text(extended_xyz(water(frames, seed)))
    start = pesweep.fit(old, space.folder / "start.npz", iterations=12, cores=1).model
    options = {"start": start, "test": test, "refit": True, "iterations": 8, "cores": 1}
    fitted = pesweep.fit([old, new], space.folder / "command.npz", **options)

    system = {"file": [old.name, new.name], "test": test.name, "start": start.name}
    settings = {"systems": {"mine": system}, "iterations": 8, "refit": True, "cores": 2}
    config = {"name": "test", "surfaces": settings | {"check": False}}
    space.config_file.write_text(yaml.safe_dump(config))
    assert re.search(r"rule train_fit:(\n .*)*\n +threads: 2", space.run())
    row = pd.read_csv(space.results / "surfaces/tables/fits.csv").squeeze()  # one partition
    assert [row[f"{part}_frames"] for part in fitted.errors] == [84, 16, 25]
    assert row["test_rmse_mev"] == pytest.approx(fitted.errors["test"]["rmse_mev"])
    ours, theirs = (read_arrays(path)[1] for path in (space.folder / row["path"], fitted.model))
    for stage in "before_refit", "weights":
        assert under(stage, theirs)
        np.testing.assert_equal(under(stage, ours), under(stage, theirs))

    config["surfaces"]["cores"] = 1
    space.config_file.write_text(yaml.safe_dump(config))
    assert "rule train_fit" not in space.run("--dry-run")


def test_without_axes_a_file_gets_the_accurate_recipe(space):
    (space.folder / "a.xyz").write_text(extended_xyz(water(), forces=""))
    space.config_file.write_text("surfaces: {systems: {mine: {file: a.xyz}}}")
    planned = space.run("--dry-run")
    assert "mine/fits/model=pipnn/optimizer=lm/" in planned and "rho=inf/partition=4" in planned
    assert "rescore_fits" not in planned and "h2plus" not in planned


@pytest.mark.parametrize(
    ("given", "budget"),
    [({}, (1200, 27)), ({"iterations": 5000}, (5000, None)), ({"teraflops": 3}, (1200, 3))],
)
def test_the_recipes_budget_gives_way_to_the_users(tmp_path, monkeypatch, given, budget):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.xyz").write_text(extended_xyz(water(), forces=""))
    settings = {"surfaces": {"systems": {"mine": {"file": "a.xyz"}}} | given}
    surfaces = completed(parse_config(settings, "test"), "test").surfaces
    assert (surfaces.iterations, surfaces.teraflops) == budget


def test_a_calculator_labels_sobol_points_in_batches_and_only_once(space):
    (space.folder / "module").mkdir()
    (space.folder / "module/flaky.py").write_text(FLAKY)
    space.environment["PYTHONPATH"] = str(space.folder / "module")  # as `module load` sets it
    bond = [1.5, 3.0]
    region = {"first_bohr": bond, "second_bohr": bond, "further_bohr": [bond], "points": 96}
    system = {"calculator": "flaky:Flaky", "arguments": {"rho0": 2}, "atoms": "H3C"}
    system |= {"regions": [region], "points_per_job": 32, "shortest_bohr": 1.2}
    space.configure(surfaces=NETWORK | {"systems": {"mine": system}}).run()

    data = Dataset.load(space.results / "surfaces/mine/dataset.npz")
    atoms = Atoms("H3C", data.positions[-1] * BOHR, calculator=MorsePotential(rho0=2))
    assert data.energies[-1] == pytest.approx(atoms.get_potential_energy(), abs=1e-12)
    np.testing.assert_allclose(data.forces[-1] / BOHR, atoms.get_forces(), atol=1e-12)
    row = pd.read_csv(space.results / "surfaces/tables/datasets.csv").iloc[0]
    assert row["dropped_failed_calculation"] > 0 < row["dropped_short_distance"]
    assert row["points"] + row.filter(like="dropped").sum() == 96
    assert json.loads((space.results / "surfaces/mine/audit.json").read_text())["passed"]

    more = system | {"regions": [region, region | {"points": 10}], "ceiling_ev": 50}
    printed = space.configure(surfaces=NETWORK | {"systems": {"mine": more}}).run("datasets")
    assert printed.count("rule label_points:") == 1
    assert "mine batches of labels: 4 done" in space.pesweep("status")
