"""Paired comparisons along each axis, at each setting of the others."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from pesweep.analysis.paired import Paired
from pesweep.studies.surfaces.choice import SETTINGS
from pesweep.tasks import number_label

METRICS = {"energy": "test_rmse_mev", "force": "test_force_mae_mev_bohr"}
COLUMNS = [
    *("system", "metric", "axis", "first", "second", *SETTINGS),
    *("ratio", "ratio_low", "ratio_high", "agreeing", "half_ratio", "same_at_half", "resolved"),
    "better",
]


def compare(first: pd.DataFrame, second: pd.DataFrame, metric: str) -> dict[str, Any]:
    """The first fits' error over the second's, partition by partition."""
    full, half = (
        Paired.of(*(fits.set_index("partition")[column].to_dict() for fits in (first, second)))
        for column in (METRICS[metric], f"half_{METRICS[metric]}")
    )
    checks = {"same_at_half": full.same_side(half), "resolved": full.resolved(half)}
    return full.columns() | {"half_ratio": half.median} | checks


def metrics_of(fits: pd.DataFrame) -> list[str]:
    return [metric for metric, column in METRICS.items() if fits[column].notna().all()]


def _along(fits: pd.DataFrame, axis: str) -> Iterator[dict[str, Any]]:
    held = ["system", *(other for other in SETTINGS if other != axis)]
    for setting, group in fits.groupby(held, sort=False):
        for (a, first), (b, second) in combinations(group.groupby(axis, sort=False), 2):
            for metric in metrics_of(group):
                row = compare(first, second, metric)
                labels = {"first": number_label(a), "second": number_label(b)}
                better = labels["second" if row["ratio"] > 1 else "first"]
                yield (
                    dict(zip(held, setting, strict=True))
                    | {"metric": metric, "axis": axis, **labels, **row}
                    | {"better": better if row["resolved"] else None}
                )


def comparisons(fits: pd.DataFrame) -> pd.DataFrame:
    rows = pd.DataFrame([row for axis in SETTINGS for row in _along(fits, axis)], columns=COLUMNS)
    return rows.astype({"blocks": "Int64", "width": "Int64"})
