"""The constants that the source prints, and the trainer against autograd."""

import numpy as np
import pytest

from pesweep.studies.h2plus import curve
from pesweep.studies.h2plus.autograd import held_out_rmse
from pesweep.studies.h2plus.cell import Cell
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.h2plus.problem import initial_parameters, problem, rates
from pesweep.studies.h2plus.protocol import CurveProtocol
from pesweep.studies.h2plus.scores import rms
from pesweep.studies.h2plus.training import train_cell

PROTOCOL = CurveProtocol()


def test_cutoffs_keep_the_published_numbers_of_points():
    counts = [401, 245, 227, 212, 200, 189, 179, 170, 163, 156, 149, 143]
    assert [len(problem(PROTOCOL, cutoff, 0, "A").r) for cutoff in H2Plus().cutoffs] == counts
    assert [PROTOCOL.points_from(cutoff) for cutoff in H2Plus().cutoffs] == counts
    np.testing.assert_allclose(curve.grid(0.15, 20, 401), np.geomspace(0.15, 20, 401), rtol=1e-15)


def test_folds_weights_and_scales_are_the_published_ones():
    assert curve.fold_labels(401, 5, 70220)[:10].tolist() == [2, 3, 4, 1, 0, 3, 1, 2, 0, 4]
    inner = initial_parameters(15, 11)
    assert inner[0] == pytest.approx(-0.45490673924044056, abs=1e-15)
    assert problem(PROTOCOL, 0.15, 0, "A").sigma_r == pytest.approx(4.91410029447974, abs=1e-13)
    assert problem(PROTOCOL, 2.0, 0, "B").sigma_r == pytest.approx(4.9585188873258845, abs=1e-13)
    assert rates(PROTOCOL, 5)[::2] == pytest.approx([1e-3, 5.05e-4, 1e-5])


@pytest.mark.parametrize(
    "protocol", [PROTOCOL, CurveProtocol(units=7, folds=3, points=50, first_rate=0.05)]
)
def test_the_kernel_trains_as_autograd_does(protocol):
    cells = [Cell(weight, 1.5, seed, 1, 150) for weight, seed in [(0.0, 11), (100.0, 29)]]
    for cell, expected in zip(cells, held_out_rmse(protocol, cells), strict=True):
        schemes = train_cell(protocol, cell)["schemes"]
        found = {name: rms(fit["energy_errors_hartree"]) for name, fit in schemes.items()}
        assert found == pytest.approx(expected, rel=1e-9)


def test_stored_weights_give_the_stored_errors_of_the_total_energy():
    record = train_cell(PROTOCOL, Cell(1.0, 1.0, 11, 2, 300))
    r = np.array(record["held_out_bohr"]) + 1e-30j
    total = curve.electronic_energy(r, np.exp) + 1 / r
    for scheme, fit in record["schemes"].items():
        task, w = problem(PROTOCOL, 1.0, 2, scheme), fit["weights"]
        x = (r - task.r[task.train].mean()) / task.sigma_r
        y = np.tanh(np.outer(x, w["inner"]) + w["bias"]) @ w["outer"] + w["offset"]
        repulsion = 1 / r if scheme == "B" else 0
        error = y * task.sigma_target + task.target[task.train].mean() + repulsion - total
        np.testing.assert_allclose(fit["energy_errors_hartree"], error.real, atol=1e-13)
        np.testing.assert_allclose(fit["force_errors_hartree_bohr"], -1e30 * error.imag, atol=1e-13)
