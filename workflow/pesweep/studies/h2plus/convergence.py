"""Training depth as an axis: who wins at each depth, and where that has stopped changing."""

from collections.abc import Iterator
from math import inf
from statistics import median
from typing import Any

import pandas as pd

from pesweep.campaign.table import Table
from pesweep.studies.h2plus.cells import Records
from pesweep.studies.h2plus.config import Convergence, H2Plus
from pesweep.studies.h2plus.scores import Crossover, Scores

ROUNDING = "rounding"  # in place of a winner, where both errors are too small to compare


def _by_depth(config: H2Plus, criterion: Convergence, records: Records) -> Iterator[dict[str, Any]]:
    for optimizer in criterion.depths():
        its_records = {cell: x for cell, x in records.items() if cell.optimizer == optimizer}
        scores = Scores(config, its_records)
        for curve, by_scheme in sorted(scores.energy_cm.items()):
            weight, cutoff, depth = curve
            errors = {
                f"energy_{scheme.lower()}_cm": median(by_seed.values())
                for scheme, by_seed in by_scheme.items()
            }
            paired = scores.paired(curve)
            if max(errors.values()) < criterion.rounding_cm:
                winner = ROUNDING
            elif scores.tie(paired.median):
                winner = "tie"
            elif paired.second_wins:
                winner = "B"
            else:
                winner = "A"
            yield {
                "optimizer": optimizer,
                "lambda": weight,
                "cutoff_bohr": cutoff,
                "depth": depth,
                **errors,
                **paired.columns(),
                "winner": winner,
            }


def settled(curve: pd.DataFrame, criterion: Convergence) -> bool:
    """Whether one curve's comparison, in order of depth, has stopped moving."""
    last = curve.tail(criterion.last_depths)
    if last["winner"].iloc[-1] == ROUNDING:
        return True
    one_winner = last["winner"].nunique() == 1
    steady = last["ratio"].max() / last["ratio"].min() <= criterion.ratio_factor
    return one_winner and steady


def first_parity(at_depth: pd.DataFrame) -> float:
    """The crossover in bohr at one depth, passing over cutoffs with both errors at rounding."""
    decided = at_depth[at_depth["winner"] != ROUNDING]
    return Crossover(decided.set_index("cutoff_bohr")["ratio"].to_dict()).first_parity


def judge(rows: pd.DataFrame, criterion: Convergence) -> dict[str, Any]:
    """Whether the crossover has converged. It rests on every cutoff up to it, so those must settle.

    Args:
        rows: Those of the `depth` table for one optimiser and λ, in order of depth.
        criterion: When a cutoff counts as settled.

    Returns:
        The `verdict`, the `crossover_bohr` if it is stable, and the cutoffs `still_moving_bohr`.
    """
    deepest = rows[rows["depth"] == rows["depth"].max()]
    crossover = first_parity(deepest)
    up_to_crossover = rows[rows["cutoff_bohr"] <= crossover].groupby("cutoff_bohr")
    moving = [cutoff for cutoff, curve in up_to_crossover if not settled(curve, criterion)]
    if moving:
        verdict = "not converged"
    elif crossover < inf:
        verdict = "stable"
    elif (deepest["winner"] == ROUNDING).any():
        verdict = "both errors at rounding"
    else:
        verdict = "no crossover"
    return {
        "verdict": verdict,
        "crossover_bohr": crossover if verdict == "stable" else None,
        "still_moving_bohr": " ".join(map(str, moving)),
    }


def build_tables(config: H2Plus, criterion: Convergence, records: Records) -> dict[str, Table]:
    """The convergence study's tables, by file name, from the records of all its cells."""
    depths = pd.DataFrame(_by_depth(config, criterion, records))
    keys = ["optimizer", "lambda", "depth"]
    crossovers = depths.groupby(keys).apply(first_parity).reset_index(name="first_parity_bohr")
    verdicts = [
        {"optimizer": optimizer, "lambda": weight, **judge(rows, criterion)}
        for (optimizer, weight), rows in depths.groupby(["optimizer", "lambda"])
    ]
    return {
        "convergence": Table(
            "Has the crossover converged?",
            f"A cutoff is settled if its last {criterion.last_depths} depths have one winner, and "
            f"ratios within a factor of {criterion.ratio_factor:g}. The crossover is stable if "
            "every cutoff up to it is settled.",
            pd.DataFrame(verdicts),
        ),
        "depth_crossover": Table(
            "Crossover against depth", "Depth is Adam's steps, or LM's iterations.", crossovers
        ),
        "depth": Table(
            "Winner by cutoff and depth",
            "Each scheme's median held-out RMSE, and the median of their paired ratios. There is "
            f"no winner where both are below {criterion.rounding_cm:g} cm⁻¹.",
            depths,
        ),
    }
