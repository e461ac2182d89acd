"""The finished study in a few sentences, for the terminal and the top of the report."""

import csv
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from pesweep.files import RESOURCES, read_json
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.h2plus.plan import H2PlusPlan

PUBLISHED = RESOURCES / "published/h2plus.csv"
# The settings that bear on the verdict. Their defaults are the published protocol.
PROTOCOL_SETTINGS = ("lambdas", "cutoffs", "seeds", "steps", "audit", "hypothesis", "protocol")
OTHER_PROTOCOL = "These settings are not the paper's, so this run does not judge its findings."
OPTIMIZER_NAMES = {"adam": "Adam", "lm": "LM"}

Row = dict[str, str]


class _End(NamedTuple):
    """An audited end of a bracket: RMSE_A / RMSE_B at the usual steps, and at the audit's."""

    ratio: float
    audit_ratio: float

    @property
    def changes_sides(self) -> bool:
        return (self.ratio > 1) != (self.audit_ratio > 1)


class _Findings(NamedTuple):
    """The numbers that a verdict rests on, from this run or from the paper."""

    crossovers: dict[float, float]  # in bohr, by λ
    crossings: dict[float, int]  # by λ
    ends: dict[tuple[float, float], _End]  # by λ and cutoff


def verdict_sentence(plan: H2PlusPlan) -> str:
    """The finished study's verdict and what it means, as one paragraph.

    If the study followed the published protocol, the paragraph opens with whether its numbers
    reproduce the published verdict. Any other study ends by saying that it does not judge that.
    """
    return " ".join(_verdict_sentences(plan))


def convergence_sentences(plan: H2PlusPlan) -> list[str]:
    """For each optimiser and λ, whether deeper training settled the crossover.

    The list is empty if the config asks for no convergence study.
    """
    if plan.config.convergence is None:
        return []
    sentences = []
    for row in _rows(plan.folder / "tables/convergence.csv"):
        optimizer = OPTIMIZER_NAMES[row["optimizer"]]
        outcome = row["verdict"]
        if row["crossover_bohr"]:
            outcome += f" at {row['crossover_bohr']} bohr"
        sentences.append(f"With deeper {optimizer}, λ = {float(row['lambda']):g}: {outcome}.")
    return sentences


def summary_lines(plan: H2PlusPlan) -> list[str]:
    """Lines for the terminal: the verdict, the budget, each crossover, and any convergence."""
    headline, *details = _verdict_sentences(plan)
    details.append(plan.note())
    details += [_crossover_line(row) for row in _rows(plan.folder / "tables/crossover.csv")]
    details += convergence_sentences(plan)
    return [f"H2+: {headline}", *(f"  {detail}" for detail in details)]


def _rows(path: Path) -> list[Row]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def _crossover_line(row: Row) -> str:
    cutoff = float(row["first_parity_bohr"])
    line = f"λ = {float(row['lambda']):<5g} "
    line += "no crossover" if cutoff == inf else f"crossover at {cutoff:.2f} bohr"
    if row["tie"] == "True":
        line += " (a tie)"
    if row["crosses_back"] == "True":
        line += ", then crosses back"
    return line


def _verdict_sentences(plan: H2PlusPlan) -> list[str]:
    verdict = read_json(plan.folder / "verdict.json")
    path = plan.folder / "tables/diverged.csv"  # 0.1.0 wrote none
    if diverged := _rows(path) if path.is_file() else []:
        weights = ", ".join(dict.fromkeys(f"{float(row['lambda']):g}" for row in diverged))
        return [
            f"{len(diverged):,} cells FAILED, so λ = {weights} is left out.",
            *_explain(verdict),
        ]
    if not _follows_published_protocol(plan.config):
        return [*_explain(verdict), OTHER_PROTOCOL]
    return _compare_with_paper(plan, verdict) + _explain(verdict)


def _explain(verdict: dict[str, Any]) -> list[str]:
    """The verdict, the gates behind it, and what the words mean."""
    failed, unchecked = verdict["failed_gates"], verdict["unchecked_gates"]
    if verdict["verdict"] is None:
        sentences = ["There is no verdict: the grid lacks a weight that the hypothesis names."]
    else:
        sentences = [f"The verdict is {verdict['verdict']}."]
    if verdict["verdict"] == "inconclusive":
        sentences.append(
            "That means the hypothesis is left open, as a check that it rests on (a gate) failed."
        )
    if failed:
        sentences.append(f"Failed gates: {', '.join(failed)}.")
    else:
        sentences.append("No gate failed.")
    if "audit" in failed:
        sentences.append(
            "The audit trains for longer on each side of a crossover, "
            "and fails if the other scheme then wins."
        )
    if unchecked:
        sentences.append(f"Not checked: {', '.join(unchecked)}.")
    if verdict["verdict"] == "inconclusive":
        sentences.append(f"The pattern alone would say {verdict['pattern_alone']}.")
    return sentences


def _follows_published_protocol(config: H2Plus) -> bool:
    published = H2Plus()
    return all(getattr(config, name) == getattr(published, name) for name in PROTOCOL_SETTINGS)


def _compare_with_paper(plan: H2PlusPlan, verdict: dict[str, Any]) -> list[str]:
    """Whether a run of the published protocol reproduces its verdict, and if not, where."""
    ours = _our_findings(plan.folder)
    paper = _published_findings(plan.config)
    ties = _ties_on_the_other_side(ours, paper, plan.config.tie_tolerance)
    differences = [
        *_crossover_differences(ours, paper, ties),
        *_audit_differences(ours, paper, ties),
        *_gate_differences(verdict["failed_gates"]),
    ]
    if differences:
        return ["This run does not reproduce the published verdict.", *differences]
    agreement = "Its crossovers, and the audited ends that change sides, are the paper's"
    if ties:
        places = " and ".join(_place(weight, cutoff) for weight, cutoff in ties)
        agreement += f", but for a tie that rounding decides ({places})"
    return ["This run reproduces the published verdict.", f"{agreement}."]


def _our_findings(folder: Path) -> _Findings:
    findings = _Findings(crossovers={}, crossings={}, ends={})
    for row in _rows(folder / "tables/crossover.csv"):
        weight = float(row["lambda"])
        findings.crossovers[weight] = float(row["first_parity_bohr"])
        findings.crossings[weight] = int(row["crossings"])
    for row in _rows(folder / "tables/audit.csv"):
        place = float(row["lambda"]), float(row["cutoff_bohr"])
        findings.ends[place] = _End(float(row["ratio"]), float(row["audit_ratio"]))
    return findings


def _published_findings(config: H2Plus) -> _Findings:
    findings = _Findings(crossovers={}, crossings={}, ends={})
    ratios = {}
    for row in _rows(PUBLISHED):
        weight = float(row["lambda"])
        if row["quantity"] == "first_parity_bohr":
            findings.crossovers[weight] = float(row["published"])
        elif row["quantity"] == "crossings":
            findings.crossings[weight] = int(row["published"])
        elif row["quantity"] == "ratio":
            ratios[weight, float(row["cutoff_bohr"]), int(row["steps"])] = float(row["published"])
    for (weight, cutoff, steps), ratio in ratios.items():
        if steps == config.audit_steps:
            findings.ends[weight, cutoff] = _End(ratios[weight, cutoff, config.steps], ratio)
    return findings


def _ties_on_the_other_side(
    ours: _Findings, paper: _Findings, tolerance: float
) -> list[tuple[float, float]]:
    """The ends that are within rounding of 1 both here and in the paper, on opposite sides.

    The paper has one ratio 0.0001 from parity, and another CPU may round it the other way.
    """
    ties = []
    for place, published in paper.ends.items():
        if place in ours.ends:
            here, there = ours.ends[place].ratio, published.ratio
            both_tied = abs(here - 1) <= tolerance and abs(there - 1) <= tolerance
            if both_tied and (here > 1) != (there > 1):
                ties.append(place)
    return ties


def _crossover_differences(
    ours: _Findings, paper: _Findings, ties: list[tuple[float, float]]
) -> list[str]:
    differences = []
    for weight, there in paper.crossovers.items():
        here = ours.crossovers[weight]
        moved_by_a_tie = (weight, min(here, there)) in ties
        if here != there and not moved_by_a_tie:
            found = "there is no crossover" if here == inf else f"the crossover is {here:.2f} bohr"
            differences.append(f"At λ = {weight:g} {found}; the paper's is {there:.2f} bohr.")
        elif ours.crossings[weight] != paper.crossings[weight]:
            differences.append(
                f"At λ = {weight:g} the number of crossings is {ours.crossings[weight]}; "
                f"the paper's is {paper.crossings[weight]}."
            )
    return differences


def _audit_differences(
    ours: _Findings, paper: _Findings, ties: list[tuple[float, float]]
) -> list[str]:
    differences = []
    for place, published in paper.ends.items():
        # An end is missing only where its crossover moved, which is judged on its own.
        if place not in ours.ends or place in ties:
            continue
        if ours.ends[place].changes_sides != published.changes_sides:
            where = "in the paper, but not here"
            if ours.ends[place].changes_sides:
                where = "here, but not in the paper"
            differences.append(f"The audited end at {_place(*place)} changes sides {where}.")
    return differences


def _gate_differences(failed: list[str]) -> list[str]:
    if failed == ["audit"]:
        return []
    return ["In the paper, the audit is the one gate that fails."]


def _place(weight: float, cutoff: float) -> str:
    return f"λ = {weight:g}, {cutoff:.2f} bohr"
