"""A finished campaign's main results, in a few lines."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.files import RESOURCES, read_json
from pesweep.pipeline.campaign import Campaign
from pesweep.studies.h2plus.plan import H2PlusPlan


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
    yield from (f"  {sentence}" for sentence in picked_sentences(plan))
    if plan.published and plan.has_schnet():
        yield f"  The paper's findings: {findings_count(plan)}"


def picked_sentences(plan: SurfacesPlan) -> Iterator[str]:
    """For each system and method, the test error of the fit that validation picks."""
    unit = UNITS[plan.config.display_unit]
    picked: dict[tuple[str, str], dict[str, str]] = {}
    published = {
        row["system"]: float(row["published_mev"])
        for row in _rows(RESOURCES / "published/schnet.csv")
        if (row["quantity"], row["method"]) == ("test_rmse", "SchNet")
    }
    for row in _rows(plan.folder / "tables/fits.csv"):
        best = picked.setdefault(key := (row["system"], row["method"]), row)
        picked[key] = min(best, row, key=lambda fit: float(fit["validation_rmse_mev"]))
    for (system, method), row in picked.items():
        ours = f"{float(row['test_rmse_mev']) * unit.per_mev:.3g} {unit.label}"
        theirs = f" (the paper's best: {published.get(system, 0) * unit.per_mev:.4g})"
        yield f"{system}, {method}: test RMSE {ours}{theirs * (system in published)}."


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
