"""How the members of a fit share its steps and its time."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesweep.fitting.fit import fit_potential
from pesweep.training import levenberg
from pesweep.training.budget import MAX_SPLIT, Budget
from pesweep.training.checkpoints import Checkpoints, StoppedError
from pesweep.training.jacobian_engine import JacobianEngine
from pesweep.training.least_squares_engine import LevenbergEngine
from pesweep.training.loop import History
from pesweep.training.validation import validate
from pesweep.training.work import Work
from small_fits import LEAST_SQUARES, NETWORK, Interrupting, config, parts, springs

FIT = replace(LEAST_SQUARES, members=2, least_gain=0.2, rho=np.inf, huber=20.0)


def turns(budget, plateaus):
    """The steps of members whose errors fall as 1 / step, each until its plateau."""
    histories, shares = [History()], [0]
    while shares[-1] < 1:
        if budget.ends_member(histories):
            histories.append(History())
        last = histories[-1]
        last.step += 1
        last.curve.append([last.step, 1, 1, min(last.step, plateaus[len(histories) - 1]) ** -2.0])
        shares.append(budget.spent(histories))
    assert (np.diff(shares) > 0).all()
    return [history.step for history in histories]


@pytest.mark.parametrize(
    ("plateaus", "expected"),
    [
        ([1000] * 2, [100, 100]),
        ([1] * 8, [25] * 8),
        ([30] * 4, [50] * 4),  # the first step at whose half the error was under 1.25 of the best
        ([1, 1000, 1000], [25, 100, 75]),
        ([45, 1000], [74, 100]),  # the 26 that are left would make a poor member
    ],
)
def test_steps_that_a_stalled_member_leaves_go_to_further_ones(plateaus, expected):
    assert turns(Budget(100, 2, least_gain=0.2), plateaus) == expected


@given(st.integers(2, 60), st.integers(1, 3), st.lists(st.integers(1, 80), min_size=12))
def test_members_keep_within_the_budget(steps, members, plateaus):
    assert turns(Budget(steps, members), plateaus) == [steps] * members
    taken = turns(Budget(steps, members, least_gain=0.2), plateaus)
    assert members <= len(taken) <= MAX_SPLIT * members
    assert steps / MAX_SPLIT <= min(taken) and max(taken) <= steps
    assert 0 <= steps * members - sum(taken) < min(taken)


@pytest.mark.parametrize(
    ("losses", "kept"), [([9, 1], [9, 1]), ([9, 1, 2, 2.9], [1, 2, 2.9]), ([9, 1, 5], [1, 5])]
)
def test_further_members_stay_only_if_they_help_the_mean(losses, kept):
    histories = [History(best_loss=loss) for loss in losses]
    assert [history.best_loss for history in Budget(100, 2).kept(histories)] == kept


def fitted(folder, data, settings, fit=FIT, stop=None):
    helpers = LevenbergEngine, Checkpoints(folder, "a", 1e9), Interrupting(stop)
    return fit_potential(settings, fit, data, *helpers)


def noisy():
    data = springs()
    return parts(
        data.with_targets(energy=data.energies + np.random.default_rng(1).normal(size=300))
    )


def test_noisy_labels_get_more_members_and_resume_to_the_same_bits(tmp_path):
    for stop in (10, 35):
        with pytest.raises(StoppedError):
            fitted(tmp_path, noisy(), config(40), stop=stop)
    potential, resumed = fitted(tmp_path, noisy(), config(40))
    assert len(potential.members) == 8
    whole = fitted(tmp_path / "whole", noisy(), config(40))[1]
    np.testing.assert_equal([*map(vars, resumed)], [*map(vars, whole)])


def test_a_wrong_validation_label_hides_no_gain(tmp_path):
    training, clean = springs()[np.arange(150)], springs()[np.arange(150, 300)]
    wrong = replace(clean, energies=clean.energies + 50 * (np.arange(150) == 7))
    lone = replace(FIT, members=1, least_gain=None)
    first, second = (
        np.transpose(fitted(tmp_path, (training, x), config(30), lone)[1][0].curve)[-1]
        for x in (clean, wrong)
    )
    assert first.min() < first[0] / 5
    np.testing.assert_allclose(np.sqrt(second), np.sqrt(first), rtol=0.3)


def test_one_wild_validation_error_outweighs_a_small_gain_at_all_the_others():
    data, problem = springs(), SimpleNamespace(huber=20)

    def scores(errors):
        engine = SimpleNamespace(predict=lambda _: (data.energies + errors, None))
        return validate(engine, data, problem, 1.0)

    even, spiked = scores(1e-3), scores(np.where(np.arange(300) == 7, 0.7, 5e-4))
    assert even == pytest.approx((1e-6, 1e-3, 1e-6))
    assert spiked.loss > even.loss and spiked.bulk_loss == pytest.approx(2.5e-7)


@pytest.mark.parametrize(
    ("least_gain", "members", "seconds"), [(None, {2}, 0.6), (0.2, {*range(3, 9)}, 0.15)]
)
def test_minutes_end_a_fit_early(tmp_path, least_gain, members, seconds):
    settings = config(100_000).model_copy(update={"minutes": 0.02})
    histories = fitted(tmp_path, noisy(), settings, replace(FIT, least_gain=least_gain))[1]
    assert len(histories) in members
    assert all(h.seconds >= seconds and h.half and h.step < 100_000 for h in histories)
    assert sum(h.seconds for h in histories) >= 0.6


@pytest.mark.parametrize("rows_per_parameter", [2, None])
@pytest.mark.parametrize("rho", [0.1, np.inf])
def test_teraflops_bound_what_blas_is_asked_to_sum(tmp_path, monkeypatch, rho, rows_per_parameter):
    shapes, dsyrk = [], levenberg.dsyrk

    def noting(alpha, block, **options):
        shapes.append(block.shape)
        return dsyrk(alpha, block, **options)

    monkeypatch.setattr(levenberg, "dsyrk", noting)
    settings = config(1000, rows_per_parameter=rows_per_parameter)
    settings = settings.model_copy(update={"teraflops": 5e-6})
    fit = replace(FIT, least_gain=None, rho=rho)
    first, second = fitted(tmp_path, noisy(), settings, fit)[1]
    factoring = (first.step + second.step) * shapes[0][0] ** 3 / 3
    flops = factoring + sum(size**2 * rows for size, rows in shapes)
    assert first.step == second.step and first.half
    assert 5e6 * (1 - 1 / first.step) < 1.02 * flops and flops < 1.02 * 5e6


def test_teraflops_leave_a_small_network_its_iterations_and_a_huge_one_two():
    small, huge = (Work(size, 10_000, 3, False, 2) for size in (100, 12_000))
    assert (small.iterations(500, 1, 2), huge.iterations(500, 1, 2)) == (500, 2)
    assert huge.iterations(500, None, 2) == 500


def test_teraflops_do_not_touch_adam(tmp_path):
    settings = config(30).model_copy(update={"teraflops": 1e-12})
    helpers = JacobianEngine, Checkpoints(tmp_path, "a", 1e9), Interrupting()
    assert fit_potential(settings, NETWORK, noisy(), *helpers)[1][0].step == 30
