"""A finished campaign's main results, in a few lines."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pesweep.campaign.plan import Campaign
from pesweep.files import read_json
from pesweep.studies.h2plus.plan import H2PlusPlan
from pesweep.studies.surfaces.plan import SurfacesPlan


def verdict_sentence(verdict: dict[str, Any]) -> str:
    failed, unchecked = (", ".join(verdict[key]) for key in ("failed_gates", "unchecked_gates"))
    parts = [f"The verdict is {verdict['verdict']}."]
    if verdict["verdict"] is None:
        parts = ["There is no verdict: the grid lacks a weight that the hypothesis names."]
    parts.append(f"Failed gates: {failed}." if failed else "No gate failed.")
    parts += [f"Not checked: {unchecked}."] * bool(unchecked)
    if verdict["verdict"] == "inconclusive":
        parts.append(f"The pattern alone would say {verdict['pattern_alone']}.")
    return " ".join(parts)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def _h2plus_lines(plan: H2PlusPlan) -> Iterator[str]:
    yield f"H2+: {plan.note()}"
    yield f"  {verdict_sentence(read_json(plan.folder / 'verdict.json'))}"
    remarks = {"tie": " (a tie)", "crosses_back": ", then crosses back"}
    for row in _rows(plan.folder / "tables/crossover.csv"):
        weight, cutoff = float(row["lambda"]), float(row["first_parity_bohr"])
        remark = "".join(text for column, text in remarks.items() if row[column] == "True")
        yield f"  λ = {weight:<5g} crossover at {cutoff:.2f} bohr{remark}"
    if plan.config.convergence:
        yield from (f"  {sentence}" for sentence in convergence_sentences(plan))


def convergence_sentences(plan: H2PlusPlan) -> Iterator[str]:
    for row in _rows(plan.folder / "tables/convergence.csv"):
        where = f" at {row['crossover_bohr']} bohr" * bool(row["crossover_bohr"])
        optimizer = {"adam": "Adam", "lm": "LM"}[row["optimizer"]]
        yield f"With deeper {optimizer}, λ = {float(row['lambda']):g}: {row['verdict']}{where}."


def _surfaces_lines(plan: SurfacesPlan) -> Iterator[str]:
    yield f"Surfaces: {plan.note()}"
    yield f"  Test RMSE in {plan.config.display_unit} of the fit that validation picks:"
    for row in _rows(plan.folder / "tables/published.csv"):
        if (row["quantity"], row["method"]) == ("test_rmse", "SchNet"):
            ours, theirs = (
                next(float(x) for name, x in row.items() if name.startswith(start))
                for start in ("our_picked", "published")
            )
            name = f"{row['system']:<6} {row['our_method']:<13}"
            yield f"  {name} {ours:.3g} (the paper's best: {theirs:.4g})"
    yield f"  The paper's findings: {findings_count(plan)}"


def findings_count(plan: SurfacesPlan) -> str:
    outcomes = Counter(row["outcome"] for row in _rows(plan.folder / "tables/findings.csv"))
    words = {"holds": "upheld"}
    kinds = ("holds", "contradicted", "unresolved", "not tested")
    return ", ".join(f"{outcomes[k]} {words.get(k, k)}" for k in kinds if outcomes[k]) + "."


def summary_lines(campaign: Campaign) -> Iterator[str]:
    yield f"\nCampaign {campaign.config.name}"
    if not campaign.report_path.is_file():
        yield "It is not finished; `pesweep status` says what is left."
        return
    if campaign.config.h2plus:
        yield from _h2plus_lines(campaign.h2plus)
    if campaign.config.surfaces:
        yield from _surfaces_lines(campaign.surfaces)
    yield f"Report: {campaign.report_path}"
    for plan in campaign.studies.values():
        yield f"Tables and figures: {plan.folder / 'tables'}, {plan.folder / 'figures'}"
