"""How the members of a fit share its steps and its time."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesweep.fitting import members as ensemble
from pesweep.models.interface import ModelSize
from pesweep.training import levenberg
from pesweep.training.budget import MAX_SPLIT, Budget
from pesweep.training.checkpoints import StoppedError
from pesweep.training.history import History
from pesweep.training.validation import Validation
from pesweep.training.work import Work
from small_fits import LEAST_SQUARES, NETWORK, assert_same, springs, train

FIT = LEAST_SQUARES | {"members": 2, "least_gain": 0.2, "rho": np.inf, "huber": 20.0}


def turns(budget, plateaus):
    """The steps of members whose errors fall as 1 / step, each until its plateau."""

    def side_by_side(_members, allowances, *_):
        histories = {member: History(best_loss=1) for member in allowances}
        for member, history in histories.items():
            while not allowances[member].has_ended(history):
                history.step += 1
                history.curve.append(
                    [history.step, 1, 1, min(history.step, plateaus[member]) ** -2]
                )
        return histories, 0.0

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ensemble, "_side_by_side", side_by_side)
        return [history.step for history in ensemble.train_members(None, budget, None).values()]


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
    assert turns(Budget((100, 100), least_gain=0.2), plateaus) == expected


@given(st.integers(2, 60), st.integers(1, 3), st.lists(st.integers(1, 80), min_size=12))
def test_members_keep_within_the_budget(steps, members, plateaus):
    assert turns(Budget((steps,) * members), plateaus) == [steps] * members
    taken = turns(Budget((steps,) * members, least_gain=0.2), plateaus)
    for cores in (2, 3, 64):
        assert turns(Budget((steps,) * members, least_gain=0.2, cores=cores), plateaus) == taken
    assert members <= len(taken) <= MAX_SPLIT * members
    assert steps / MAX_SPLIT <= min(taken) and max(taken) <= steps
    assert 0 <= steps * members - sum(taken) < min(taken)


@pytest.mark.parametrize(
    ("losses", "kept"), [([9, 1], [9, 1]), ([9, 1, 2, 2.9], [1, 2, 2.9]), ([9, 1, 5], [1, 5])]
)
def test_further_members_stay_only_if_they_help_the_mean(losses, kept):
    histories = {member: History(best_loss=loss) for member, loss in enumerate(losses)}
    assert [x.best_loss for x in Budget((100, 100)).worth_keeping(histories).values()] == kept


def noisy(size=1.0):
    data = springs()
    return data.with_targets(energy=data.energies + np.random.default_rng(1).normal(0, size, 300))


def test_noisy_labels_get_more_members_and_resume_to_the_same_bits(tmp_path):
    for stop in [(0, 10), (3, 5)]:
        with pytest.raises(StoppedError):
            train(tmp_path, FIT, noisy(), stop=stop, iterations=40)
    resumed = train(tmp_path, FIT, noisy(), iterations=40)
    assert len(resumed.potential.ensemble.members) == 8
    assert_same(resumed, train(tmp_path / "whole", FIT, noisy(), iterations=40))


def test_the_cores_change_no_bit_and_the_printed_iterations_repeat_the_fit(tmp_path):
    data = noisy(0.05)
    alone, spread = (train(tmp_path / str(n), FIT, data, cores=n, iterations=24) for n in (1, 3))
    assert len(set(alone.iterations)) > 1 < len(alone.iterations) - 2  # some stalled, unalike
    assert_same(alone, spread)
    exact = {"iterations": alone.iterations, "members": len(alone.iterations), "least_gain": None}
    again = train(tmp_path / "again", FIT | exact, data)
    np.testing.assert_equal(*([x.best for x in fit.histories] for fit in (alone, again)))


def test_a_member_that_ran_ahead_too_far_starts_again(tmp_path):
    settings = LEAST_SQUARES | {"rho": np.inf}
    train(tmp_path, settings, iterations=30)
    shorter = train(tmp_path, settings, iterations=20)
    assert_same(shorter, train(tmp_path / "fresh", settings, iterations=20))


def test_a_wrong_validation_label_hides_no_gain(tmp_path):
    lone = FIT | {"members": 1, "least_gain": None, "iterations": 30, "train": 140}
    lone |= {"validation": 150}
    clean = train(tmp_path / "clean", lone)
    is_wrong = np.arange(300) == clean.frames.validation[7]
    data = springs().with_targets(energy=springs().energies + 50 * is_wrong)
    first, second = (
        np.transpose(x.histories[0].curve)[-1] for x in (clean, train(tmp_path, lone, data))
    )
    assert first.min() < first[0] / 5
    np.testing.assert_allclose(np.sqrt(second), np.sqrt(first), rtol=0.3)


def test_one_wild_validation_error_outweighs_a_small_gain_at_all_the_others():
    data = springs()

    def scores(errors):
        engine = SimpleNamespace(predict=lambda _: (data.energies + errors, None))
        return Validation(data, np.inf, robust=True).scores(engine)

    even, spiked = scores(1e-3), scores(np.where(np.arange(300) == 7, 0.7, 5e-4))
    assert even == pytest.approx((1e-6, 1e-3, 1e-6))
    assert spiked.loss > even.loss and spiked.bulk_loss == pytest.approx(2.5e-7)


@pytest.mark.parametrize(
    ("least_gain", "members", "seconds"), [(None, {2}, 0.6), (0.2, {*range(3, 9)}, 0.15)]
)
def test_minutes_end_a_fit_early(tmp_path, monkeypatch, least_gain, members, seconds):
    # Setting a member up counts against its time, and takes long on a busy machine.
    monkeypatch.setattr("pesweep.fitting.members.time", SimpleNamespace(monotonic=lambda: 0.0))
    limits = {"minutes": 0.02, "iterations": 100_000, "least_gain": least_gain}
    histories = train(tmp_path, FIT | limits, noisy()).histories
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
    limits = {"iterations": 1000, "teraflops": 5e-6, "least_gain": None}
    result = train(tmp_path, FIT | limits, noisy(), rho=rho, rows_per_parameter=rows_per_parameter)
    first, second = result.histories
    factoring = (first.step + second.step) * shapes[0][0] ** 3 / 3
    flops = factoring + sum(size**2 * rows for size, rows in shapes)
    assert first.step == second.step and first.half
    assert 5e6 * (1 - 1 / first.step) < 1.02 * flops and flops < 1.02 * 5e6


def test_teraflops_leave_a_small_network_its_iterations_and_a_huge_one_two(tmp_path):
    assert train(tmp_path, LEAST_SQUARES, iterations=7, teraflops=1).iterations == [7]
    assert Work(ModelSize(12_000, 3, 1e-6), 10_000, 3, False, 2).iterations_within(1e12) == 2


def test_teraflops_do_not_touch_adam(tmp_path):
    assert train(tmp_path, NETWORK, iterations=30, teraflops=1e-12).iterations == [30]


def test_a_timed_adam_fit_is_repeated_by_its_steps(tmp_path):
    timed = train(tmp_path / "timed", NETWORK, iterations=None, minutes=0.003)
    again = train(tmp_path / "again", NETWORK, iterations=timed.iterations)
    np.testing.assert_equal(timed.histories[0].best, again.histories[0].best)
