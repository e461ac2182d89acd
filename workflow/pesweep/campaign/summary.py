"""A finished campaign's main results, in a few lines."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pesweep.campaign.plan import Campaign
from pesweep.errors import PesweepError
from pesweep.files import read_json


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


def summary_lines(campaign: Campaign) -> Iterator[str]:
    if not campaign.report_path.is_file():
        raise PesweepError(f"{campaign.folder} is not finished; `pesweep status` says what is left")
    if campaign.config.h2plus:
        folder = campaign.h2plus.folder
        yield f"H2+: {campaign.h2plus.note()}"
        yield f"  {verdict_sentence(read_json(folder / 'verdict.json'))}"
        for row in _rows(folder / "tables/crossover.csv"):
            notes = " (a tie)" * (row["tie"] == "True") + ", crosses back" * (row["crosses_back"] == "True")
            yield f"  λ = {float(row['lambda']):<5g} crossover {float(row['first_parity_bohr']):.2f} bohr{notes}"
    if campaign.config.surfaces:
        tables = campaign.surfaces.folder / "tables"
        yield f"SchNet: {campaign.surfaces.note()}"
        yield f"  Test RMSE in {campaign.config.surfaces.display_unit} of the fit that validation picks:"
        for row in _rows(tables / "published.csv"):
            if (row["quantity"], row["method"]) == ("test_rmse", "SchNet"):
                ours, theirs = (
                    next(float(x) for name, x in row.items() if name.startswith(start))
                    for start in ("our_picked", "published")
                )
                yield f"  {row['system']:<6} {ours:.3g} (the paper's best: {theirs:.4g})"
        outcomes = [row["outcome"] for row in _rows(tables / "findings.csv")]
        counts = ", ".join(f"{outcomes.count(kind)} {kind}" for kind in dict.fromkeys(outcomes))
        yield f"  The paper's findings: {counts}"
    yield f"Report: {campaign.report_path}"
    for plan in campaign.studies.values():
        yield f"Tables and figures: {plan.folder / 'tables'}, {plan.folder / 'figures'}"
