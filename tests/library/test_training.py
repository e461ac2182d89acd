"""The training loop and its checkpoints, on both engines."""

import logging

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pesweep.files import read_arrays
from pesweep.fitting.split import split
from pesweep.potentials.repulsions import NuclearRepulsion
from pesweep.training.checkpoints import StoppedError
from pesweep.training.protocol import TrainingProtocol
from pesweep.training.schedule import Schedule, adam_rates
from small_fits import (
    KERNEL,
    LEAST_SQUARES,
    NETWORK,
    TORCH,
    assert_same,
    spec_of,
    springs,
    train,
    validation_set,
)

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
ENGINES = [
    pytest.param(KERNEL, id="kernel"),
    pytest.param(TORCH, id="torch"),
    pytest.param(TORCH | {"device": "cuda"}, marks=NO_GPU, id="gpu"),
    pytest.param(NETWORK, id="jacobian"),
    pytest.param(LEAST_SQUARES, id="levenberg"),
]


@pytest.mark.parametrize("settings", ENGINES)
def test_a_stopped_fit_resumes_to_the_same_bits(tmp_path, settings, caplog):
    settings = settings | {"members": 2, "weight_average": 0.9}
    caplog.set_level(logging.INFO)
    for member, step in [(0, 20), (0, 60), (1, 40)]:
        with pytest.raises(StoppedError, match=f"SIGTERM at step {step}"):
            train(tmp_path, settings, stop=(member, step))
    resumed = train(
        tmp_path, settings, stop=(0, 30)
    )  # which it has passed, and must not meet again
    assert "resuming from" in caplog.text and "a_1-000000000040.npz" in caplog.text
    assert_same(resumed, train(tmp_path / "whole", settings))


def test_a_damaged_checkpoint_is_reported_and_the_one_before_is_used(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    whole = train(tmp_path, seconds=0)
    older, newer = sorted(tmp_path.iterdir())
    data = bytearray(newer.read_bytes())
    data[len(data) // 3] ^= 1
    newer.write_bytes(data)
    assert_same(train(tmp_path), whole)
    assert f"{newer} is damaged" in caplog.text
    assert f"resuming from {older}" in caplog.text


def test_a_checkpoint_of_other_settings_opens_but_is_not_resumed(tmp_path):
    train(tmp_path, seconds=0, key="other", rate=0.01)
    foreign = min(tmp_path.iterdir())
    foreign = foreign.rename(tmp_path / "a-000000000050.npz")  # not even under our name
    assert_same(train(tmp_path), train(tmp_path / "clean"))
    assert read_arrays(foreign)[0]["histories"][0]["step"] == 50


def test_the_half_budget_weights_are_those_of_a_fit_half_as_long(tmp_path):
    whole, half = (train(tmp_path / str(n), iterations=n).histories[0] for n in (90, 45))
    np.testing.assert_equal(whole.half, half.best)


def test_the_weights_of_lowest_validation_loss_are_kept(tmp_path):
    result = train(tmp_path, iterations=3000, rate=0.02)
    (history,), data = result.histories, validation_set()
    steps, losses, *_ = np.transpose(history.curve)
    assert history.best_step == steps[losses.argmin()] < 3000
    energies, forces = result.potential.predict(data.positions, True)
    loss = np.mean(
        0.1 * (energies - data.energies) ** 2 + ((forces - data.forces) ** 2).sum((1, 2)) / 3
    )
    assert loss == pytest.approx(losses.min(), rel=1e-4)
    assert loss < losses[0] / 10


def test_the_log_gives_step_rate_error_and_time_left(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    train(tmp_path)
    assert "step 60 of 60, rate 1.000e-03, validation RMSE" in caplog.text
    assert "meV, 0:00:00 left" in caplog.text


@given(frames=st.integers(2, 200), batch=st.integers(1, 70), cut=st.integers(1, 199))
def test_batches_cover_every_frame_each_epoch_however_they_are_drawn(frames, batch, cut):
    schedule = Schedule(frames, batch, [3])
    whole = schedule.batches(0, 200)
    np.testing.assert_equal(
        np.vstack([schedule.batches(0, cut), schedule.batches(cut, 200)]), whole
    )
    epochs = whole.ravel()[: whole.size // frames * frames].reshape(-1, frames)
    assert (np.sort(epochs) == np.arange(frames)).all()


def test_the_rate_decays_as_published():
    assert adam_rates(TrainingProtocol(), 0, 1) == 1e-3
    assert adam_rates(TrainingProtocol(), 250_000, 250_001) == pytest.approx(1e-3 * 0.96**2.5)


def test_members_start_apart_and_the_first_is_the_lone_fit(tmp_path):
    (lone,), (first, second) = (train(tmp_path / str(n), members=n).histories for n in (1, 2))
    np.testing.assert_equal(first.best, lone.best)
    assert second.best_loss != first.best_loss


def test_a_subtracted_repulsion_is_put_back(tmp_path):
    data, settings = springs(), NETWORK | {"optimizer": "lm", "iterations": 5}
    energies, forces = NuclearRepulsion((1, 1, 1), "coulomb").predict(data.positions, True)
    repelled = data.with_targets(energy=data.energies + energies, forces=data.forces + forces)
    restored = train(tmp_path / "a", settings, repelled, subtract="coulomb")
    found = restored.potential.predict(data.positions, True)
    smooth = train(tmp_path / "b", settings).potential.predict(data.positions, True)
    np.testing.assert_allclose(found[0], smooth[0] + energies, rtol=0, atol=1e-7)
    np.testing.assert_allclose(found[1], smooth[1] + forces, rtol=0, atol=1e-7)


def test_emphasis_favours_low_energies(tmp_path):
    data, errors = springs(), []
    low = data.energies < np.quantile(data.energies, 0.2)
    settings = NETWORK | {"optimizer": "lm", "layers": "2", "rho": np.inf}
    for emphasis in (None, 0.01):
        potential = train(tmp_path / str(emphasis), settings, emphasis_ev=emphasis).potential
        errors.append(abs(potential.predict(data.positions, False)[0] - data.energies)[low].mean())
    assert errors[1] < 0.7 * errors[0]


def test_a_smaller_training_set_keeps_the_held_out_points():
    whole, part = (split(springs(), spec_of(train_size=n)).frames for n in (None, 50))
    np.testing.assert_equal(part, (whole.train[:50], whole.validation, whole.test))
