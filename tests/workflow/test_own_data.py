"""Campaigns on a user's file, and on points that an ASE calculator labels."""

import json

import numpy as np
import pandas as pd
import pytest
from ase import Atoms
from ase.calculators.morse import MorsePotential

from molecules import BOHR, extended_xyz, water
from pesweep.data.dataset import Dataset
from pesweep.pipeline.config import completed, parse_config
from pesweep.studies.schnet.plan import PaperPlan

NETWORK = {"model": "pipnn", "optimizer": "lm", "layers": 6, "iterations": 5}
FLAKY = """
from ase.calculators.calculator import CalculationFailed
from ase.calculators.morse import MorsePotential

class Flaky(MorsePotential):
    def calculate(self, atoms, *rest):
        if atoms.get_distance(0, 1) > 1.55:
            raise CalculationFailed("no convergence")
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
    (space.folder / "flaky.py").write_text(FLAKY)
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
