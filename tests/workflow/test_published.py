"""The whole H2+ study, against the numbers that its source prints."""

import json

import pandas as pd
import pytest
import yaml

from workspace import ROOT, Workspace

pytestmark = pytest.mark.xdist_group("published")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("published"))
    space.config_file.write_text("{name: test, surfaces: null, h2plus: {job_axes: [lambda]}}")
    space.run()
    assert "H2+: This run reproduces the published verdict." in space.pesweep("summary")
    return space.results / "h2plus"


def test_the_crossovers_and_the_verdict(results):
    rows = pd.read_csv(results / "tables/crossover.csv")
    assert rows["first_parity_bohr"].tolist() in ([tie, 1.5, 1.5, 1.75, 2, 2] for tie in (2.75, 3))
    assert rows["crossings"].tolist() == [1, 1, 1, 1, 1, 3]
    assert rows["later_crossings"].iloc[-1] == "back 2.75-3.0; forward 3.0-3.25"
    assert rows["tie"].tolist() == [True] + [False] * 5
    verdict = json.loads((results / "verdict.json").read_text())
    assert (verdict["verdict"], verdict["pattern_alone"]) == ("inconclusive", "falsified")
    assert (verdict["failed_gates"], verdict["unchecked_gates"]) == (["audit"], [])


def test_the_published_ratios_and_errors_within_two_percent(results):
    rows = pd.read_csv(results / "tables/published.csv").dropna(subset="cutoff_bohr")
    untrained = rows.loc[rows["ours"].isna(), ["lambda", "cutoff_bohr", "steps"]]
    assert untrained.to_numpy().tolist() in ([], [[0, 3, 40_000]])  # the tie moves the audit
    assert rows["relative_difference"].abs().max() < 0.02


def test_the_precursors_160_errors_within_half_a_percent(reference_data, results):
    theirs = pd.read_csv(reference_data / "h2plus/precursor_rmse.csv").assign(steps=20_000)
    keys = ["lambda", "cutoff_bohr", "steps", "scheme", "seed"]
    both = theirs.merge(pd.read_csv(results / "tables/rmse.csv"), on=keys)
    assert len(both) == 160
    assert (both["energy_rmse_cm_y"] / both["energy_rmse_cm_x"] - 1).abs().max() < 0.005


def test_revised_md17_is_fetched_checked_and_split_as_published(reference_data, space):
    settings = yaml.safe_load((ROOT / "config/rmd17.yaml").read_text())["surfaces"]
    system = {"local_copy": str(reference_data / "rmd17")}
    short = {"steps": 600, "max_l": 2, "members": 1, "check": False}
    surfaces = settings | short | {"systems": {"rmd17_ethanol": system}}
    space.config_file.write_text(
        yaml.safe_dump({"name": "test", "h2plus": None, "surfaces": surfaces})
    )
    space.run()
    row = pd.read_csv(space.results / "surfaces/tables/fits.csv").squeeze()
    assert [row[f"{part}_frames"] for part in ("train", "validation", "test")] == [950, 50, 1000]
    assert (row["optimizer"], row["engine"], row["failed"]) == ("soap", "numba", False)
    assert row["test_force_mae_mev_angstrom"] < 100  # forces of zero would give 830
