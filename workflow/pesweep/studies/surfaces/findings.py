"""The paper's findings, each tested under the conditions that it names."""

from collections.abc import Iterator
from itertools import combinations, product
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from pesweep.analysis.paired import FEWEST_PAIRS
from pesweep.studies.surfaces.choice import SETTINGS, picked
from pesweep.studies.surfaces.comparisons import METRICS, compare
from pesweep.studies.surfaces.display import Unit

SMOOTH = ["shifted_softplus", "swish"]
Outcome = tuple[str, str]  # what became of a finding, and the evidence
NOT_TESTED = "not tested", "This campaign lacks the fits that it is about."


def _matched(
    first: pd.DataFrame, second: pd.DataFrame, varied: list[str], metrics: list[str]
) -> pd.DataFrame:
    """Compare each setting in `first` with those in `second` that differ only in `varied`."""
    held = ["system", *(axis for axis in SETTINGS if axis not in varied)]
    rows = []
    for _, group in pd.concat([first, second]).drop_duplicates("path").groupby(held, sort=False):
        ours, theirs = (
            [
                fits
                for _, fits in group[group["path"].isin(side["path"])].groupby(varied, sort=False)
            ]
            for side in (first, second)
        )
        pairs = combinations(ours, 2) if first is second else product(ours, theirs)
        rows += [compare(a, b, metric) for a, b in pairs if not a.equals(b) for metric in metrics]
    return pd.DataFrame(rows)


def _span(rows: pd.DataFrame) -> str:
    return f"ratios {rows['ratio'].min():.3g} to {rows['ratio'].max():.3g}"


def _second_is_better(rows: pd.DataFrame) -> Outcome:
    if rows.empty:
        return NOT_TESTED
    agree, against = (
        (rows["resolved"] & (rows["ratio"].gt(1) == side)).sum() for side in (True, False)
    )
    outcome = "contradicted" if against else "holds" if agree == len(rows) else "unresolved"
    return (
        outcome,
        f"Of {len(rows)} comparisons, {agree} resolved for and {against} against; {_span(rows)}.",
    )


def _alike(rows: pd.DataFrame, factor: float, partitions: int) -> Outcome:
    if rows.empty:
        return NOT_TESTED
    beyond = np.maximum(rows["ratio"], 1 / rows["ratio"]) > factor
    resolved = (beyond & rows["resolved"]).sum()
    holds = not beyond.any() and partitions >= FEWEST_PAIRS
    return (
        "contradicted" if resolved else "holds" if holds else "unresolved",
        f"Of {len(rows)} comparisons, {beyond.sum()} differ by more than a factor of {factor:g}, "
        f"{resolved} of them resolved; {_span(rows)}.",
    )


def _bias(fits: pd.DataFrame, column: str, sign: int, unit: Unit) -> Outcome:
    """Whether the chosen setting errs with this sign on every partition; 0 asks for mixed signs."""
    if fits.empty:
        return NOT_TESTED
    best = picked(fits)
    values = fits.loc[(fits[SETTINGS] == best[SETTINGS]).all(axis=1), column]
    shared = int(np.sign(values).mean())  # ±1 only if all agree
    outcome = "holds" if shared == sign else "contradicted" if shared else "unresolved"
    label = unit.label + "/bohr" * ("force" in column)
    return (
        outcome if len(values) >= FEWEST_PAIRS else "unresolved",
        f"The chosen fit's mean error is {best[column] * unit.per_mev:+.2g} {label}; "
        f"its setting errs high on {(values > 0).sum()} of {len(values)} partitions.",
    )


def _tested(fits: pd.DataFrame, factor: float, unit: Unit) -> Iterator[tuple[str, Outcome]]:
    def where(rows: pd.DataFrame, **values: Any) -> pd.DataFrame:
        return rows[(rows[list(values)] == pd.Series(values)).all(axis=1)]

    h3, clh2, both = where(fits, system="h3"), where(fits, system="clh2"), list(METRICS)
    smooth, partitions = h3[h3["activation"].isin(SMOOTH)], fits["partition"].nunique()
    forces = smooth[smooth["rho"] < inf]
    yield (
        "On h3, with shifted softplus or swish, ρ = 0.1 and three blocks give the lowest errors",
        _second_is_better(
            _matched(smooth, where(smooth, rho=0.1, blocks=3), ["rho", "blocks"], both)
        ),
    )
    yield (
        "With forces in the loss and those activations, three blocks beat two",
        _second_is_better(
            _matched(where(forces, blocks=2), where(forces, blocks=3), ["blocks"], both)
        ),
    )
    shifted, swish = (where(fits, activation=name) for name in SMOOTH)
    yield (
        "Shifted softplus and swish are alike",
        _alike(_matched(shifted, swish, ["activation"], ["energy"]), factor, partitions),
    )
    yield (
        "Plain softplus is worse on h3",
        _second_is_better(
            _matched(where(h3, activation="softplus"), smooth, ["activation"], ["energy"])
        ),
    )
    variants = _matched(clh2, clh2, ["activation", "blocks"], ["energy"])
    yield "On clh2 every variant is alike", _alike(variants, factor, partitions)
    yield (
        "Energy-only fits give poor forces",
        _second_is_better(_matched(where(h3, rho=inf), h3[h3["rho"] < inf], ["rho"], ["force"])),
    )
    light = where(h3, rho=0.1)
    yield "The best ρ = 0.1 fit sets energies high", _bias(light, "test_mean_error_mev", 1, unit)
    yield (
        "The best ρ = 0.1 fit sets large forces low",
        _bias(light, "test_force_large_bias_mev_bohr", -1, unit),
    )
    yield (
        "Energy-only fits have no such bias in energy",
        _bias(where(h3, rho=inf), "test_mean_error_mev", 0, unit),
    )


def findings(fits: pd.DataFrame, alike_factor: float, unit: Unit) -> pd.DataFrame:
    rows = [(claim, *outcome) for claim, outcome in _tested(fits, alike_factor, unit)]
    return pd.DataFrame(rows, columns=["finding", "outcome", "evidence"])
