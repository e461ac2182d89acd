"""The summary says that a run reproduces the paper when, and only when, its numbers do."""

import csv
from math import inf

import pytest

from pesweep.files import write_json
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.h2plus.plan import H2PlusPlan
from pesweep.studies.h2plus.summary import convergence_sentences, summary_lines, verdict_sentence

REPRODUCES = "This run reproduces the published verdict."
DIFFERS = "This run does not reproduce the published verdict."
# By λ: the crossover in bohr, and the number of crossings.
CROSSOVERS = {0: (3.0, 1), 0.01: (1.5, 1), 0.1: (1.5, 1), 1: (1.75, 1), 10: (2.0, 1), 100: (2.0, 3)}
# By λ and cutoff: the ratio, and the ratio in the audit.
ENDS = {
    (0, 2.75): (1.0002, 0.78),
    (0, 3.0): (0.58, 0.62),
    (1, 1.5): (3.1, 2.2),
    (1, 1.75): (0.73, 1.4),
    (100, 1.75): (9.3, 4.3),
    (100, 2.0): (0.74, 1.4),
}


def write_table(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


@pytest.fixture
def study(tmp_path):
    """Makes a finished study that has the paper's results, but for those given."""

    def make(crossovers=CROSSOVERS, ends=ENDS, failed=("audit",), verdict="inconclusive", **config):
        write_table(
            tmp_path / "tables/crossover.csv",
            "lambda first_parity_bohr crossings crosses_back tie",
            [(weight, at, n, n > 1, weight == 0) for weight, (at, n) in crossovers.items()],
        )
        write_table(
            tmp_path / "tables/audit.csv",
            "lambda cutoff_bohr ratio audit_ratio",
            [(*place, *ratios) for place, ratios in ends.items()],
        )
        gates = {"failed_gates": failed, "unchecked_gates": ["continuity"]}
        write_json(
            tmp_path / "verdict.json", {"verdict": verdict, "pattern_alone": "falsified", **gates}
        )
        return H2PlusPlan(H2Plus(**config), tmp_path)

    return make


@pytest.mark.parametrize("config", [{}, {"job_axes": ["lambda"], "controls": {"lambdas": []}}])
def test_the_papers_numbers_are_said_first_to_reproduce_it(study, config):
    sentence = verdict_sentence(study(**config))
    assert sentence.startswith(REPRODUCES)
    assert "The verdict is inconclusive. That means the hypothesis is left open" in sentence
    assert "Failed gates: audit. The audit trains for longer" in sentence
    assert sentence.endswith("Not checked: continuity. The pattern alone would say falsified.")
    assert "a tie" not in sentence


@pytest.mark.parametrize(("ratio", "opening"), [(0.9999, REPRODUCES), (0.9, DIFFERS)])
def test_only_rounding_may_move_the_crossover_at_the_papers_tie(study, ratio, opening):
    ends = ENDS | {(0, 2.5): (1.5, 1.2), (0, 2.75): (ratio, 0.78)}
    del ends[0, 3.0]
    sentence = verdict_sentence(study(CROSSOVERS | {0: (2.75, 1)}, ends))
    assert sentence.startswith(opening)
    assert ("a tie that rounding decides (λ = 0, 2.75 bohr)" in sentence) == (opening == REPRODUCES)


@pytest.mark.parametrize(
    ("changes", "where"),
    [
        ({"crossovers": CROSSOVERS | {10: (2.25, 1)}}, "At λ = 10 the crossover is 2.25 bohr;"),
        ({"crossovers": CROSSOVERS | {10: (inf, 0)}}, "At λ = 10 there is no crossover;"),
        ({"crossovers": CROSSOVERS | {100: (2.0, 1)}}, "At λ = 100 the number of crossings is 1;"),
        ({"ends": ENDS | {(1, 1.75): (0.7, 0.9)}}, "λ = 1, 1.75 bohr changes sides in the paper,"),
        ({"ends": ENDS | {(1, 1.5): (3.1, 0.9)}}, "λ = 1, 1.50 bohr changes sides here,"),
        ({"failed": ["gradient", "audit"]}, "the audit is the one gate that fails"),
        ({"failed": [], "verdict": "falsified"}, "the audit is the one gate that fails"),
    ],
)
def test_other_numbers_from_the_published_protocol_say_where_they_differ(study, changes, where):
    sentence = verdict_sentence(study(**changes))
    assert sentence.startswith(DIFFERS)
    assert where in sentence
    assert f"The verdict is {changes.get('verdict', 'inconclusive')}." in sentence


@pytest.mark.parametrize(
    "config",
    [
        {"steps": 200},
        {"seeds": [11]},
        {"lambdas": [0, 1, 10, 100]},
        {"cutoffs": [1.5, 3.0]},
        {"audit": {"step_factor": 3}},
        {"hypothesis": {"heavy_lambdas": [100]}},
        {"protocol": {"units": 7}},
    ],
)
def test_another_protocol_claims_nothing_about_the_paper(study, config):
    sentence = verdict_sentence(study(**config))
    assert sentence.startswith("The verdict is inconclusive.")
    own, _, rest = sentence.partition(" These settings are not the paper's, so ")
    assert "publish" not in own and "paper" not in own
    assert rest == "this run does not judge its findings."


def test_a_grid_without_the_named_weights_has_no_verdict(study):
    plan = study({0.5: (inf, 0)}, {}, failed=[], verdict=None, lambdas=[0.5])
    assert verdict_sentence(plan).startswith("There is no verdict")
    assert summary_lines(plan)[-1] == "  λ = 0.5   no crossover"


def test_the_summary_gives_the_verdict_then_the_crossovers_then_their_convergence(study):
    assert convergence_sentences(study()) == []
    plan = study(convergence={})
    write_table(
        plan.folder / "tables/convergence.csv",
        "optimizer lambda verdict crossover_bohr",
        [("adam", 0.0, "not converged", ""), ("lm", 1.0, "stable", 2.25)],
    )
    lines = summary_lines(plan)
    assert lines[0] == f"H2+: {REPRODUCES}"
    assert "  λ = 0     crossover at 3.00 bohr (a tie)" in lines
    assert lines[-3:] == [
        "  λ = 100   crossover at 2.00 bohr, then crosses back",
        "  With deeper Adam, λ = 0: not converged.",
        "  With deeper LM, λ = 1: stable at 2.25 bohr.",
    ]
