"""A grid's main results in sentences, with the worst news first."""

from collections.abc import Mapping

from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.checks.text import faults_in_words
from pesweep.files import read_json, read_rows


def chosen_sentences(plan: SurfacesPlan, published_mev: Mapping[str, float]) -> list[str]:
    """For each system and method, the test error and the holes of the fit that validation picks.

    Args:
        plan: A finished campaign's.
        published_mev: A published test RMSE to set beside ours, for the systems that have one.
    """
    unit = UNITS[plan.config.display_unit]
    fits = read_rows(plan.folder / "tables/fits.csv")
    groups: dict[tuple[str, str], list[dict[str, str]]] = {}
    for row in fits:
        trained = groups.setdefault((row["system"], row["method"]), [])
        if row["validation_rmse_mev"]:
            trained.append(row)

    datasets = read_rows(plan.folder / "tables/datasets.csv")
    available = {row["system"]: int(row["train"]) for row in datasets}
    sentences = []
    # The tables that 0.1.0 wrote lack the columns on failures and frames.
    if failed := sum(row.get("failed") == "True" for row in fits):
        sentences.append(
            f"{failed:,} of the {len(fits):,} fits FAILED; see why_failed in fits.csv."
        )
    for (system, method), rows in groups.items():
        if not rows:
            sentences.append(f"{system}, {method}: every fit DIVERGED.")
            continue
        row = min(rows, key=lambda fit: float(fit["validation_rmse_mev"]))
        sentence = f"{system}, {method}: test RMSE {float(row['test_rmse_mev']) * unit.per_mev:.3g}"
        sentence += f" {unit.label}"
        if system in published_mev:
            sentence += f" (the paper's best: {published_mev[system] * unit.per_mev:.4g})"
        sentence += f"; {_check_in_words(plan, system, method)}."
        if row.get("failed") == "True":
            sentence += f" FAILED. {row['why_failed']}"
        used = int(row.get("train_frames", available[system]))
        if used < available[system] and not row["train_size"]:
            sentence += f" Only {used:,} of {available[system]:,} training frames fit in memory."
        sentences.append(sentence)
    return sentences


def _check_in_words(plan: SurfacesPlan, system: str, method: str) -> str:
    if not plan.config.check or not plan.checks_path(system).is_file():
        return "not checked for holes"
    checks = read_json(plan.checks_path(system))["checks"]
    check = next(check for check in checks if check["method"] == method)
    if check["passed"]:
        return "no hole found"
    return f"UNFIT FOR DYNAMICS: {faults_in_words(check)}"
