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

NOT_CONVERGED, ROUNDING = "not converged", "rounding"
CURVE = ["optimizer", "lambda", "cutoff_bohr"]


def _by_depth(config: H2Plus, criterion: Convergence, records: Records) -> Iterator[dict[str, Any]]:
    for optimizer in criterion.depths():
        scores = Scores(config, {c: x for c, x in records.items() if c.optimizer == optimizer})
        for curve, schemes in sorted(scores.energy_cm.items()):
            errors = {
                f"energy_{name.lower()}_cm": median(x.values()) for name, x in schemes.items()
            }
            paired = scores.paired(curve)
            winner = "tie" if scores.tie(paired.median) else "B" if paired.second_wins else "A"
            yield (
                dict(zip([*CURVE, "depth"], (optimizer, *curve), strict=True))
                | errors
                | paired.columns()
                | {"winner": ROUNDING if max(errors.values()) < criterion.rounding_cm else winner}
            )


def settled(curve: pd.DataFrame, criterion: Convergence) -> bool:
    """Whether one curve's comparison, in order of depth, has stopped moving."""
    last = curve.tail(criterion.last_depths)
    steady = last["ratio"].max() / last["ratio"].min() <= criterion.ratio_factor
    return last["winner"].iloc[-1] == ROUNDING or (last["winner"].nunique() == 1 and steady)


def first_parity(at_depth: pd.DataFrame) -> float:
    """C at one depth. A cutoff with both errors at rounding has no winner, and is passed over."""
    decided = at_depth[at_depth["winner"] != ROUNDING]
    return Crossover(decided.set_index("cutoff_bohr")["ratio"].to_dict()).first_parity


def judge(rows: pd.DataFrame, criterion: Convergence) -> dict[str, Any]:
    """For one optimiser and λ. C rests on every cutoff up to it, so those must be settled."""
    deepest = rows[rows["depth"] == rows["depth"].max()]
    crossover = first_parity(deepest)
    bearing = rows[rows["cutoff_bohr"] <= crossover].groupby("cutoff_bohr")
    moving = [cutoff for cutoff, curve in bearing if not settled(curve, criterion)]
    verdict = "no crossover" if crossover == inf else "stable"
    if crossover == inf and (deepest["winner"] == ROUNDING).any():
        verdict = "both errors at rounding"
    return {
        "verdict": NOT_CONVERGED if moving else verdict,
        "crossover_bohr": None if moving or crossover == inf else crossover,
        "still_moving_bohr": " ".join(map(str, moving)),
    }


def build_tables(config: H2Plus, criterion: Convergence, records: Records) -> dict[str, Table]:
    depths = pd.DataFrame(_by_depth(config, criterion, records))
    keys = [*CURVE[:2], "depth"]
    crossovers = depths.groupby(keys).apply(first_parity).reset_index(name="first_parity_bohr")
    verdicts = [
        dict(zip(CURVE, key, strict=False)) | judge(rows, criterion)
        for key, rows in depths.groupby(CURVE[:2])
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
