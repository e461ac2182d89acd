"""Each gate passes on a sound study and fails on a planted fault. Each verdict is reached."""

import json
from math import inf
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesweep.campaign.attempts import Attempts
from pesweep.files import read_json, write_json
from pesweep.pipeline import runner
from pesweep.pipeline.campaign import Campaign
from pesweep.pipeline.config import parse_config
from pesweep.studies.h2plus import curve, gates, training, verdict, verify
from pesweep.studies.h2plus.cells import read_cells
from pesweep.studies.h2plus.scores import Crossover, Scores

CUTOFFS = [1.0, 2.0, 3.0]
GRID = {"lambdas": [0, 1, 10, 100], "cutoffs": CUTOFFS, "seeds": [1], "steps": 20}
SMALL = {"controls": {"cutoffs": [0.5]}, "protocol": {"folds": 2}}


class Study:
    """A tiny real study, run by the jobs that Snakemake would run."""

    def __init__(self, torch_checks=False, **settings):
        config = {"h2plus": GRID | SMALL | settings, "surfaces": None, "torch_checks": torch_checks}
        self.campaign = Campaign(parse_config(config))
        self.plan, self.attempts = self.campaign.h2plus, Attempts(self.campaign.folder)
        self.campaign.record("a test")
        self.train(self.plan.main_cells())

    def job(self, name, *wildcards):
        runner.run(name, wildcards, self.campaign.config.name)

    def train(self, cells):
        for name in dict.fromkeys(map(self.plan.job_name, cells)):
            self.job("train_bundle", name)

    def plant(self, cells, ratios):
        """Give scheme A the errors of scheme B times a chosen ratio, by λ and cutoff."""
        for cell, record in read_cells(self.plan, cells).items():
            if cell.cutoff in CUTOFFS:
                ratio, fits = ratios[cell.weight][CUTOFFS.index(cell.cutoff)], record["schemes"]
                errors = fits["B"]["energy_errors_hartree"]
                fits["A"]["energy_errors_hartree"] = [ratio * error for error in errors]
                write_json(self.plan.task(cell).path, record)

    def tabulate(self, ratios=None, audit_ratios=None):
        if ratios:
            self.plant(self.plan.main_cells(), ratios)
        self.job("choose_audit")
        self.train(self.plan.audit_cells())
        if ratios:
            self.plant(self.plan.audit_cells(), audit_ratios or ratios)
        self.job("tabulate_h2plus")
        return self

    def judge(self):
        self.job("judge_h2plus")
        return read_json(self.plan.folder / "verdict.json")

    def records(self):
        return read_cells(self.plan, self.plan.all_cells())


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_gate_passes_on_a_sound_study():
    study = Study(torch_checks=True).tabulate()
    study.job("train_autograd")
    found = study.judge()
    assert {name: gate["passed"] for name, gate in found["gates"].items()} == dict.fromkeys(
        [
            "curve",
            "gradient",
            "isolation",
            "continuity",
            "complete",
            "re-derived",
            "fingerprints",
            "runtime",
            "audit",
        ],
        True,
    )


INWARDS = {0: [2, 2, 2], 1: [2, 2, 0.5], 10: [2, 0.5, 0.5], 100: [0.5, 0.5, 0.5]}


@pytest.mark.parametrize(
    ("changes", "audit_changes", "expected", "pattern"),
    [
        ({}, {}, "supported", "supported"),
        ({0: [2, 2, 0.5], 100: [2, 1, 0.5]}, {}, "supported", "supported"),
        ({100: [2, 2, 0.5]}, {}, "falsified", "falsified"),  # C increases
        ({10: [2, 2, 0.5], 100: [2, 2, 0.5]}, {}, "falsified", "falsified"),  # C never moves
        ({100: [0.5, 2, 0.5]}, {}, "falsified", "falsified"),  # a curve crosses back
        ({}, {1: [2, 2, 1.5]}, "inconclusive", "supported"),  # an end changes sides
    ],
)
def test_each_verdict_is_reached(monkeypatch, changes, audit_changes, expected, pattern):
    monkeypatch.setattr(gates, "check_isolation", lambda _: gates.gate(True))  # cells are planted
    found = Study().tabulate(INWARDS | changes, INWARDS | changes | audit_changes).judge()
    assert (found["verdict"], found["pattern_alone"]) == (expected, pattern)
    assert found["failed_gates"] == (["audit"] if audit_changes else [])
    assert found["unchecked_gates"] == ["continuity"]


def test_a_grid_without_the_named_weights_gets_tables_and_no_verdict():
    study = Study(lambdas=[0.5], cutoffs=[2.0]).tabulate()
    found = study.judge()
    assert (found["verdict"], found["failed_gates"]) == (None, [])
    assert {cell.cutoff for cell in study.plan.all_cells()} == {2.0}  # no control, and no audit
    study.job("plot_h2plus")


def test_the_curve_gate_fails_on_a_wrong_slope(monkeypatch):
    config, right = parse_config({}).h2plus, curve.electronic_slope
    monkeypatch.setattr(curve, "electronic_slope", lambda r: right(r) + 1e-7)
    assert gates.check_curve(config)["passed"] is False


def test_the_gradient_gate_fails_on_a_wrong_gradient(monkeypatch):
    config, right = parse_config({}).h2plus, training.descend

    def wrong(*arguments):
        optimizer, *rest = right(*arguments)
        optimizer.data["gradient"]["bias"] *= 1.01
        return optimizer, *rest

    monkeypatch.setattr(training, "descend", wrong)
    assert gates.check_gradient(config)["passed"] is False


def test_the_isolation_gate_fails_when_cells_share_state(monkeypatch):
    study, right, rng = Study(), training.initial_parameters, np.random.default_rng(0)
    monkeypatch.setattr(training, "initial_parameters", lambda n, _: right(n, rng.integers(99)))
    found = gates.check_isolation(study.plan)
    assert found["passed"] is found["evidence"]["same_in_a_bundle"] is False


def test_the_continuity_gate_fails_when_autograd_disagrees():
    study = Study(torch_checks=True).tabulate()
    study.job("train_autograd")
    path = study.plan.autograd_path
    record = read_json(path)
    record["energy_rmse_hartree"][1]["B"] *= 1.05
    write_json(path, record)
    assert study.judge()["failed_gates"] == ["continuity"]


def test_the_continuity_gate_fails_when_the_precursor_disagrees():
    Path("old.csv").write_text("lambda,cutoff_bohr,scheme,seed,energy_rmse_cm\n1,3.00,A,1,999\n")
    settings = {"lambdas": [1], "cutoffs": [3], "audit": {"lambdas": []}, "steps": 20_000}
    found = Study(gates={"precursor": "old.csv"}, **settings).tabulate().judge()
    assert found["failed_gates"] == ["continuity"]
    assert found["gates"]["continuity"]["evidence"]["precursor"]["compared"] == 1


def test_the_complete_gate_fails_on_a_missing_or_infinite_cell():
    records = Study().tabulate().records()
    cells = list(records)
    records[cells[3]]["schemes"]["B"]["force_errors_hartree_bohr"][0] = inf
    assert gates.check_complete(cells, records)["passed"] is False
    del records[cells[3]]
    assert gates.check_complete(cells, records)["passed"] is False


def test_the_fingerprints_gate_fails_on_a_cell_from_other_code():
    records = Study().tabulate().records()
    next(iter(records.values()))["fingerprint"] = "inputs+other"
    assert gates.check_fingerprints(Study().plan, records)["passed"] is False


def test_the_runtime_gate_fails_past_its_limit():
    assert Study(gates={"runtime_seconds": 1e-6}).tabulate().judge()["failed_gates"] == ["runtime"]


@pytest.mark.parametrize("name", ["rmse", "ratios", "crossover", "audit", "force_weights"])
def test_the_rederived_gate_fails_on_an_edited_table(name):
    study = Study().tabulate()
    path = study.plan.folder / f"tables/{name}.csv"
    path.write_text(path.read_text().replace("\n100.0,", "\n100.0001,", 1))
    found = study.judge()
    assert (found["verdict"], found["failed_gates"]) == ("inconclusive", ["re-derived"])
    assert f"{name}.csv, line" in found["gates"]["re-derived"]["evidence"]["verifier"][0]


def test_the_verifier_notices_an_edited_verdict(capsys):
    study = Study().tabulate()
    found = study.judge()
    assert verify.main(study.plan.folder) == 0
    (study.plan.folder / "verdict.json").write_text(json.dumps(found | {"verdict": "supported"}))
    assert verify.main(study.plan.folder) == 1
    assert "verdict is supported" in capsys.readouterr().out


def test_a_ratio_within_rounding_of_one_is_a_tie_and_is_not_nudged():
    study = Study().tabulate(INWARDS | {0: [2, 1.0001, 0.5]})
    scores = Scores(study.plan.config, study.records())
    assert scores.crossover(0).first_parity == 3.0
    assert gates.audit_table(scores).rows["tie"].tolist() == [True] + [False] * 5


def test_crossing_back_without_forces_does_not_falsify():
    ratios = INWARDS | {0: [0.5, 2, 2], 1: [0.5] * 3, 10: [0.5] * 3}
    found = {weight: Crossover(dict(zip(CUTOFFS, r, strict=True))) for weight, r in ratios.items()}
    assert verdict.conditions(parse_config({}).h2plus.hypothesis, found)["never_crosses_back"]


@given(st.lists(st.floats(0.1, 10), min_size=2, max_size=8))
def test_the_audit_takes_neighbours_around_the_first_parity(ratios):
    found = Crossover({1.0 + index: ratio for index, ratio in enumerate(ratios)})
    low, high = found.audit_ends
    assert high == low + 1
    assert found.first_parity in (low, high) or (min(ratios) > 1 and high == len(ratios))
    assert found.interpolated is None or low <= found.interpolated <= high
    assert len(found.crossings) % 2 == ((ratios[0] > 1) != (ratios[-1] > 1))
