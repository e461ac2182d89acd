"""Paired comparisons and findings, on errors with a planted order."""

from itertools import product
from math import inf

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesweep.campaign.paired import Paired
from pesweep.campaign.surfaces.choice import chosen_fits
from pesweep.campaign.surfaces.comparisons import comparisons
from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.grid import Fit
from pesweep.fitting.spec import FitSpec
from pesweep.studies.schnet.findings import findings


def planted(partitions=5, three_blocks=0.5):
    """Errors that follow the paper's findings."""
    rows, activations = [], {"shifted_softplus": 1, "swish": 1.1, "softplus": 2}
    settings = [("h3", inf), ("h3", 0.1), ("h3", 1.0), ("clh2", inf)]
    for (system, rho), activation, blocks, part in product(
        settings, activations, [2, 3], range(partitions)
    ):
        effect = activations[activation] * {inf: 3, 0.1: 1, 1.0: 1.5}[rho]
        error = (1 + part) * (
            effect * (three_blocks if blocks == 3 else 1) if system == "h3" else 1
        )
        scores = {
            "test_rmse_mev": error,
            "test_force_mae_mev_bohr": error if system == "h3" else None,
        }
        fit = Fit(
            system,
            FitSpec.of({"model": "schnet", "activation": activation, "blocks": blocks, "rho": rho}),
        )
        axes = fit.axes | {"system": system, "setting": fit.setting, "method": fit.method}
        rows.append(
            axes
            | scores
            | {f"half_{name}": value for name, value in scores.items()}
            | {"partition": part, "path": str(len(rows)), "validation_rmse_mev": error}
            | {"test_mean_error_mev": (-1) ** part if rho == inf else 0.1}
            | {"test_force_large_bias_mev_bohr": -0.1}
        )
    return pd.DataFrame(rows)


def outcomes(fits):
    return findings(fits, 1.5, UNITS["meV"])["outcome"].tolist()


def blocks_row(fits):
    rows = comparisons(fits).query("system == 'h3' and axis == 'blocks' and metric == 'energy'")
    return rows[rows["first_setting"] == "activation=swish/blocks=2/rho=0.1"].squeeze()


def test_another_model_is_compared_with_each_setting_and_stays_out_of_the_findings():
    fits = planted()
    rival = fits.query("system == 'clh2' and activation == 'swish' and blocks == 2").assign(
        model="pip", activation=None, blocks=None, degree=4, setting="model=pip/degree=4/rho=inf"
    )
    both = pd.concat([fits, rival.assign(test_rmse_mev=0.1, half_test_rmse_mev=0.1)])
    rows = comparisons(both).query("second_setting == 'model=pip/degree=4/rho=inf'")
    assert rows[["axis", "better"]].to_numpy().tolist() == [["model", "pip"]] * 6
    assert outcomes(both) == outcomes(fits)


def test_each_axis_is_compared_at_each_setting_of_the_others():
    rows = comparisons(planted()).query("system == 'h3' and metric == 'force'")
    assert rows["axis"].value_counts().to_dict() == {"activation": 18, "rho": 18, "blocks": 9}
    row = blocks_row(planted())
    assert (row["ratio"], row["agreeing"], row["resolved"], row["better"]) == (2, 5, True, "3")


def test_one_dissenting_partition_leaves_it_unresolved():
    fits = planted()
    fits.loc[(fits["blocks"] == 3) & (fits["partition"] == 2), "test_rmse_mev"] *= 4
    row = blocks_row(fits)
    assert (row["ratio"], row["ratio_low"], row["agreeing"], row["resolved"]) == (2, 0.5, 4, False)


def test_another_order_at_half_the_budget_leaves_it_unresolved():
    fits = planted()
    fits.loc[fits["blocks"] == 3, "half_test_rmse_mev"] *= 4
    row = blocks_row(fits)
    assert (row["agreeing"], row["same_at_half"], row["resolved"]) == (5, False, False)


def test_findings_follow_the_evidence():
    assert outcomes(planted()) == ["holds"] * 9
    assert outcomes(planted(three_blocks=2))[:3] == ["contradicted", "contradicted", "holds"]
    assert set(outcomes(planted(partitions=2))) == {"unresolved"}
    assert set(
        outcomes(planted().query("system == 'clh2' and activation == 'swish' and blocks == 2"))
    ) == {"not tested"}


def test_validation_alone_chooses():
    fits = planted().query("system == 'h3'").copy()
    fits["test_rmse_mev"] = 1 / fits["validation_rmse_mev"]
    chosen = chosen_fits(fits)
    assert chosen["SchNet"]["validation_rmse_mev"] == 0.5
    assert (
        chosen["SchNet, energy only"]["rho"],
        chosen["SchNet, energy only"]["validation_rmse_mev"],
    ) == (
        inf,
        1.5,
    )


@given(st.lists(st.floats(0.1, 10), min_size=1, max_size=7))
def test_swapping_the_sides_does_not_change_what_is_resolved(ratios):
    forward, backward = Paired(tuple(ratios)), Paired(tuple(1 / ratio for ratio in ratios))
    assert forward.resolved(forward) == backward.resolved(backward)


def test_display_units():
    rows = pd.DataFrame({"rmse_mev": [1000.0], "mae_mev_bohr": [1000.0], "points": [3]})
    assert UNITS["cm-1"].convert(rows).iloc[0].to_dict() == pytest.approx(
        {"rmse_cm": 8065.544, "mae_cm_bohr": 8065.544, "points": 3}
    )
    assert UNITS["kcal/mol"].convert(rows)["rmse_kcal_mol"][0] == pytest.approx(23.06055)
