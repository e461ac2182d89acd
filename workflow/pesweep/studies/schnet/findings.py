"""The paper's findings, each tested under the conditions that it names."""

from collections.abc import Iterator
from itertools import combinations, product
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from pesweep.campaign.paired import MIN_PAIRS
from pesweep.campaign.surfaces.choice import axes_of, picked
from pesweep.campaign.surfaces.comparisons import METRICS, Setting, compare, settings
from pesweep.campaign.surfaces.display import Unit

PAPERS_AXES = {"activation", "blocks", "rho"}  # a fit that departs on any other is not the paper's
SMOOTH = ["shifted_softplus", "swish"]
Outcome = tuple[str, str]  # what became of a finding, and the evidence
NOT_TESTED = "not tested", "This campaign lacks the fits that it is about."


def _matched(
    first: list[Setting], second: list[Setting], varied: list[str], metrics: list[str]
) -> pd.DataFrame:
    """Compare each setting in `first` with those in `second` that differ only in `varied`."""
    pairs = combinations(first, 2) if first is second else product(first, second)
    return pd.DataFrame(
        compare(a, b, metric)
        for a, b in pairs
        if a is not b and a.apart_from(*varied) == b.apart_from(*varied)
        if a.partitions & b.partitions
        for metric in metrics
    )


def _outcome(holds: bool, contradicted: bool) -> str:
    if contradicted:
        return "contradicted"
    return "holds" if holds else "unresolved"


def _span(rows: pd.DataFrame) -> str:
    return f"ratios {rows['ratio'].min():.3g} to {rows['ratio'].max():.3g}"


def _second_is_better(rows: pd.DataFrame) -> Outcome:
    if rows.empty:
        return NOT_TESTED
    second_wins = rows["ratio"] > 1
    agree = (rows["resolved"] & second_wins).sum()
    against = (rows["resolved"] & ~second_wins).sum()
    outcome = _outcome(holds=agree == len(rows), contradicted=against > 0)
    return (
        outcome,
        f"Of {len(rows)} comparisons, {agree} resolved for and {against} against; {_span(rows)}.",
    )


def _alike(rows: pd.DataFrame, factor: float, partitions: int) -> Outcome:
    if rows.empty:
        return NOT_TESTED
    beyond = np.maximum(rows["ratio"], 1 / rows["ratio"]) > factor
    resolved = (beyond & rows["resolved"]).sum()
    holds = not beyond.any() and partitions >= MIN_PAIRS
    return (
        _outcome(holds=holds, contradicted=resolved > 0),
        f"Of {len(rows)} comparisons, {beyond.sum()} differ by more than a factor of {factor:g}, "
        f"{resolved} of them resolved; {_span(rows)}.",
    )


def _bias(among: list[Setting], column: str, sign: int, unit: Unit) -> Outcome:
    """Whether the chosen setting errs with this sign on every partition; 0 asks for mixed signs."""
    if not among:
        return NOT_TESTED
    fits = pd.DataFrame(min(among, key=lambda s: min(s.fits["validation_rmse_mev"].values())).fits)
    best = picked(fits)
    values = fits[column]
    shared = int(np.sign(values).mean())  # ±1 only if all agree
    outcome = _outcome(holds=shared == sign, contradicted=shared not in (0, sign))
    label = f"{unit.label}/bohr" if "force" in column else unit.label
    return (
        outcome if len(values) >= MIN_PAIRS else "unresolved",
        f"The chosen fit's mean error is {best[column] * unit.per_mev:+.2g} {label}; "
        f"its setting errs high on {(values > 0).sum()} of {len(values)} partitions.",
    )


def _where(among: list[Setting], **values: Any) -> list[Setting]:
    return [setting for setting in among if setting.has(**values)]


def _tested(fits: pd.DataFrame, factor: float, unit: Unit) -> Iterator[tuple[str, Outcome]]:
    papers = [s for s in settings(fits) if set(axes_of(s.values["setting"])) <= PAPERS_AXES]
    h3, clh2 = (_where(papers, system=name) for name in ("h3", "clh2"))
    smooth = [setting for setting in h3 if setting.values["activation"] in SMOOTH]
    forces = [setting for setting in h3 if setting.values["rho"] < inf]
    both = list(METRICS)
    partitions = fits["partition"].nunique()

    rows = _matched(smooth, _where(smooth, rho=0.1, blocks=3), ["rho", "blocks"], both)
    claim = "On h3, with shifted softplus or swish, ρ = 0.1 and three blocks give the lowest errors"
    yield claim, _second_is_better(rows)

    two, three = (_where([s for s in smooth if s in forces], blocks=n) for n in (2, 3))
    claim = "With forces in the loss and those activations, three blocks beat two"
    yield claim, _second_is_better(_matched(two, three, ["blocks"], both))

    shifted, swish = (_where(papers, activation=name) for name in SMOOTH)
    rows = _matched(shifted, swish, ["activation"], ["energy"])
    yield "Shifted softplus and swish are alike", _alike(rows, factor, partitions)

    rows = _matched(_where(h3, activation="softplus"), smooth, ["activation"], ["energy"])
    yield "Plain softplus is worse on h3", _second_is_better(rows)

    rows = _matched(clh2, clh2, ["activation", "blocks"], ["energy"])
    yield "On clh2 every variant is alike", _alike(rows, factor, partitions)

    light, energy_only = _where(h3, rho=0.1), _where(h3, rho=inf)
    rows = _matched(energy_only, forces, ["rho"], ["force"])
    yield "Energy-only fits give poor forces", _second_is_better(rows)

    energy, force = "test_mean_error_mev", "test_force_large_bias_mev_bohr"
    yield "The best ρ = 0.1 fit sets energies high", _bias(light, energy, 1, unit)
    yield "The best ρ = 0.1 fit sets large forces low", _bias(light, force, -1, unit)
    yield "Energy-only fits have no such bias in energy", _bias(energy_only, energy, 0, unit)


def findings(fits: pd.DataFrame, alike_factor: float, unit: Unit) -> pd.DataFrame:
    """A row for each of the paper's findings: its outcome among these `fits`, and the evidence."""
    rows = [(claim, *outcome) for claim, outcome in _tested(fits, alike_factor, unit)]
    return pd.DataFrame(rows, columns=["finding", "outcome", "evidence"])
