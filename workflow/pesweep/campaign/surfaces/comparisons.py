"""Paired comparisons along each axis, at each setting of the others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from pesweep.campaign.paired import Paired
from pesweep.campaign.paths import number_label
from pesweep.campaign.surfaces.axes import AXES

METRICS = {"energy": "test_rmse_mev", "force": "test_force_mae_mev_bohr"}
COLUMNS = [
    *("system", "metric", "axis", "first", "second", "first_setting", "second_setting"),
    *("ratio", "ratio_low", "ratio_high", "agreeing", "half_ratio", "same_at_half", "resolved"),
    "better",
]
# Changing a key changes which other axes apply, so those are free to differ along with it.
BRINGS = {
    "model": [axis for axis in AXES if axis not in ("subtract", "train_size")],
    "optimizer": ["least_gain", "ridge", "huber", "emphasis_ev"],
    "basis": ["basis_size", "decay_bohr"],
}


@dataclass(frozen=True, eq=False)
class Setting:
    """The fits of one system that differ only in their partition."""

    values: dict[str, Any]  # the system, the setting's name, and each axis or None
    fits: dict[str, dict[int, float]]  # each score, by partition

    @property
    def partitions(self) -> set[int]:
        """Those on which it was trained to the end."""
        return set(self.fits["test_rmse_mev"])

    def has(self, **values: Any) -> bool:
        """Whether its axes have these values."""
        return all(self.values[axis] == value for axis, value in values.items())

    def apart_from(self, *axes: str) -> tuple[Any, ...]:
        """Its system and the values of all other axes, by which to match it with others."""
        return tuple(self.values[axis] for axis in ("system", *AXES) if axis not in axes)


def settings(fits: pd.DataFrame) -> list[Setting]:
    """The rows of the table of every fit, gathered over their partitions."""
    scores = [name for name in fits if "_mev" in name]
    found = []
    for _, group in fits.groupby(["system", "setting"], sort=False):
        first = group.iloc[0][["system", "setting", *AXES]]
        values = {axis: None if pd.isna(value) else value for axis, value in first.items()}
        found.append(Setting(values, group.set_index("partition")[scores].dropna(axis=1).to_dict()))
    return found


def compare(first: Setting, second: Setting, metric: str) -> dict[str, Any]:
    """The first setting's error over the second's, on each partition where neither diverged."""
    columns = METRICS[metric], f"half_{METRICS[metric]}"
    full, half = (Paired.of(first.fits[column], second.fits[column]) for column in columns)
    is_whole = first.partitions == second.partitions  # a divergence might have gone either way
    checks = {"same_at_half": full.same_side(half), "resolved": is_whole and full.resolved(half)}
    return full.columns() | {"half_ratio": half.median} | checks


def _pairs_along(found: list[Setting], axis: str) -> Iterator[tuple[Setting, Setting]]:
    groups = defaultdict(list)
    for setting in found:
        groups[setting.apart_from(axis, *BRINGS.get(axis, ()))].append(setting)
    for group in groups.values():
        for a, b in combinations(group, 2):
            if a.values[axis] != b.values[axis] and a.partitions & b.partitions:
                yield a, b


def comparisons(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each axis, pair of its values, setting of the other axes, and metric."""
    found = settings(fits)
    rows = []
    for axis in AXES:
        for first, second in _pairs_along(found, axis):
            named = {"system": first.values["system"], "axis": axis}
            for side, setting in {"first": first, "second": second}.items():
                named[side] = number_label(setting.values[axis]).replace("None", "none")
                named[f"{side}_setting"] = setting.values["setting"]
            for metric in (name for name, column in METRICS.items() if column in first.fits):
                row = compare(first, second, metric)
                better = named["second" if row["ratio"] > 1 else "first"]
                rows.append(
                    named | row | {"metric": metric, "better": better if row["resolved"] else None}
                )
    return pd.DataFrame(rows, columns=COLUMNS)
