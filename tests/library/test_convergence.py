"""The convergence criterion on planted ratios, and Levenberg-Marquardt on the curve."""

import numpy as np
import pandas as pd
import pytest

from pesweep.studies.h2plus import refining, training
from pesweep.studies.h2plus.cell import Cell
from pesweep.studies.h2plus.config import Convergence
from pesweep.studies.h2plus.convergence import judge
from pesweep.studies.h2plus.problem import initial_parameters, problem
from pesweep.studies.h2plus.protocol import CurveProtocol
from pesweep.studies.h2plus.scores import rms

PROTOCOL = CurveProtocol()
STEADY_B, STEADY_A, AT_ROUNDING = [0.2, 3, 4, 5], [9, 0.5, 0.6, 0.4], [3, 3, 0.1, None]


@pytest.mark.parametrize(
    ("by_cutoff", "verdict", "crossover", "moving"),
    [
        ([STEADY_B, STEADY_A, STEADY_A], "stable", 2.0, ""),
        ([STEADY_B, STEADY_A, [2, 0.5, 2, 0.5]], "stable", 2.0, ""),  # beyond C, so no matter
        ([STEADY_B, [1, 1.1, 0.9, 0.9], STEADY_A], "not converged", None, "2.0"),
        ([[9, 9, 4, 2], STEADY_A, STEADY_A], "not converged", None, "1.0"),  # one winner, drifting
        ([STEADY_B] * 3, "no crossover", None, ""),
        ([STEADY_B, AT_ROUNDING, STEADY_A], "stable", 3.0, ""),
        ([STEADY_B, AT_ROUNDING, AT_ROUNDING], "both errors at rounding", None, ""),
    ],
)
def test_the_verdict_follows_the_criterion(by_cutoff, verdict, crossover, moving):
    rows = [
        (1.0 + place, depth, ratio or 0.01, ("B" if ratio > 1 else "A") if ratio else "rounding")
        for place, ratios in enumerate(by_cutoff)
        for depth, ratio in enumerate(ratios)
    ]
    found = judge(
        pd.DataFrame(rows, columns=["cutoff_bohr", "depth", "ratio", "winner"]), Convergence()
    )
    assert list(found.values()) == [verdict, crossover, moving]


def test_the_residuals_give_adams_loss_and_their_jacobian_its_differences():
    task = problem(PROTOCOL, 1.0, 0, "A")
    errors = refining.CurveResiduals(task, 15, 3.0)
    here = initial_parameters(15, 1) + np.random.default_rng(0).normal(0, 0.1, 46)
    _, loss, _ = training.descend(PROTOCOL, task, 3.0, here, np.empty(0))
    assert (errors.residuals(here) ** 2).sum() == pytest.approx(loss, rel=1e-13)
    changes = [errors.residuals(here + h) - errors.residuals(here - h) for h in 1e-6 * np.eye(46)]
    np.testing.assert_allclose(
        next(errors.jacobian(here, 1))[1].T, np.array(changes) / 2e-6, atol=1e-8
    )


def test_levenberg_marquardt_goes_far_past_adam():
    adam = training.train_cell(PROTOCOL, Cell(1.0, 1.5, 11, 0, 20_000))["schemes"]
    refined = refining.train_cell(PROTOCOL, Cell(1.0, 1.5, 11, 0, 256, "lm"))["schemes"]
    for scheme in "AB":
        before, after = (rms(fit[scheme]["energy_errors_hartree"]) for fit in (adam, refined))
        assert after < before / 30
