"""The study's tables."""

from statistics import median
from typing import Any

import pandas as pd

from pesweep.campaign.paired import Paired
from pesweep.campaign.table import Table, read_csv
from pesweep.files import RESOURCES
from pesweep.studies.h2plus.cell import COLUMNS, Cell
from pesweep.studies.h2plus.cells import Records
from pesweep.studies.h2plus.scores import Curve, Scores

CURVE = ["lambda", "cutoff_bohr", "steps"]
RATIO = "RMSE_A / RMSE_B, where A fits the total energy and B only its electronic part"
TIE = "A tie is a median within rounding of 1."


def build_tables(scores: Scores, records: Records) -> dict[str, Table]:
    """The study's tables, by file name, from the scores and records of main and audit cells."""
    ratios = _ratios(scores)
    crossover = _crossover(scores)
    return {
        "crossover": crossover,
        "audit": audit_table(scores),
        "published": _published(ratios.rows, crossover.rows, scores.config.steps),
        "ratios": ratios,
        "rmse": _rmse(scores),
        "force_weights": _force_weights(records),
    }


def diverged_table(causes: dict[Cell, str]) -> Table:
    """The cells that diverged, from the cause of each."""
    rows = [(*cell, True, cause) for cell, cause in causes.items()]
    caption = "A crossover needs every cell, so the other tables leave out each λ that is here."
    return Table(
        "Failed cells", caption, pd.DataFrame(rows, columns=[*COLUMNS, "failed", "why_failed"])
    )


def _named(curve: Curve) -> dict[str, Any]:
    return dict(zip(CURVE, curve, strict=True))


def _rmse(scores: Scores) -> Table:
    rows = [
        {
            **_named(curve),
            "scheme": scheme,
            "seed": seed,
            "energy_rmse_cm": rmse,
            "force_rmse_hartree_bohr": scores.force[curve][scheme][seed],
        }
        for curve, schemes in sorted(scores.energy_cm.items())
        for scheme, seeds in schemes.items()
        for seed, rmse in seeds.items()
    ]
    caption = "RMSE of the total energy and force, pooled over the held-out folds."
    return Table("Errors of each seed", caption, pd.DataFrame(rows))


def _ratios(scores: Scores) -> Table:
    rows = []
    for curve, energy in sorted(scores.energy_cm.items()):
        _weight, cutoff, _steps = curve
        paired = scores.paired(curve)
        force = scores.force[curve]
        rows.append(
            {
                **_named(curve),
                "control": cutoff not in scores.config.cutoffs,
                **paired.columns(),
                "tie": scores.tie(paired.median),
                "force_ratio": Paired.of(force["A"], force["B"]).median,
                "energy_a_cm": median(energy["A"].values()),
                "energy_b_cm": median(energy["B"].values()),
                "force_a_hartree_bohr": median(force["A"].values()),
                "force_b_hartree_bohr": median(force["B"].values()),
            }
        )
    caption = (
        f"The median over seeds of {RATIO}; its range; how many seeds agree with it; and each "
        f"scheme's median errors. Controls stay out of the crossover. {TIE}"
    )
    return Table("Ratios", caption, pd.DataFrame(rows), digits=5)


def _crossover(scores: Scores) -> Table:
    rows = []
    for weight in scores.config.lambdas:
        found = scores.crossover(weight)
        later = [
            f"{direction} {low}-{high}"
            for direction, low, high in found.crossings
            if high > found.first_parity
        ]
        rows.append(
            {
                "lambda": weight,
                "first_parity_bohr": found.first_parity,
                "crossings": len(found.crossings),
                "bracket_low_bohr": found.before_parity,
                "bracket_high_bohr": found.first_parity,
                "interpolated_bohr": found.interpolated,
                "crosses_back": found.crosses_back,
                "later_crossings": "; ".join(later),
                "tie": any(map(scores.tie, found.ratios.values())),
            }
        )
    caption = (
        f"C(λ) is the first cutoff at which the median of {RATIO}, is at most 1. The interpolated "
        f"value is for description only. {TIE}"
    )
    return Table("Crossover", caption, pd.DataFrame(rows))


def audit_table(scores: Scores) -> Table:
    """Each audited end's median ratio at both budgets, and whether the winner is the same."""
    rows = []
    for weight, cutoff in scores.audit_ends():
        short = scores.paired((weight, cutoff, scores.config.steps))
        long = scores.paired((weight, cutoff, scores.config.audit_steps))
        tie = scores.tie(short.median) or scores.tie(long.median)
        rows.append((weight, cutoff, short.median, long.median, short.same_side(long), tie))
    columns = ["lambda", "cutoff_bohr", "ratio", "audit_ratio", "same_side", "tie"]
    caption = f"Both ends of each audited bracket, trained afresh for longer. {TIE}"
    return Table("Audit", caption, pd.DataFrame(rows, columns=columns), digits=7)


def _published(ratios: pd.DataFrame, crossover: pd.DataFrame, steps: int) -> Table:
    by_curve = ratios.melt(CURVE, var_name="quantity", value_name="ours")
    by_weight = crossover.melt("lambda", var_name="quantity", value_name="ours").assign(steps=steps)
    published = read_csv(RESOURCES / "published/h2plus.csv")
    rows = published.merge(pd.concat([by_curve, by_weight]), "left", ["quantity", *CURVE])
    rows["ours"] = rows["ours"].astype(float)
    rows["relative_difference"] = rows["ours"] / rows["published"] - 1
    caption = (
        "Published values are from P. Johnston (2026). Ours is blank where this campaign did not "
        "train that curve for that many steps."
    )
    return Table("Beside the published values", caption, rows, digits=7)


def _force_weights(records: Records) -> Table:
    columns = ["lambda", "cutoff_bohr", "fold", "sigma_r_bohr", "force_weight_bohr2"]
    rows = sorted({tuple(record[name] for name in columns) for record in records.values()})
    caption = "In physical units, the weight of the forces is proportional to λ σ_R²."
    return Table("Force weight of each fold", caption, pd.DataFrame(rows, columns=columns))
