"""SOAP against a plain statement of it, its loss against autograd, and its annealed fits."""

from math import inf

import numpy as np
import pytest
import torch

from molecules import EQUIVARIANT, model_of, morse_data
from pesweep.fitting.scores import assess
from pesweep.models.model import views_in
from pesweep.training import annealing, soap
from pesweep.training.budget import Allowance
from pesweep.training.checkpoints import StoppedError
from pesweep.training.engine import Problem
from pesweep.training.history import History
from pesweep.training.kernel_soap_engine import KernelSoapEngine
from pesweep.training.protocol import TrainingProtocol
from pesweep.training.soap_engine import SoapEngine, loss_slopes
from pesweep.training.torch_soap_engine import TorchSoapEngine
from small_fits import KERNEL, NETWORK, assert_same, train

DEFAULT = {"model": "equivariant"}


def plain_soap(weights, gradients, rate, decay):
    """For one square matrix, over the first steps. The mean is kept in the matrix's own axes."""
    mean, square = np.zeros((2, *weights.shape))
    left = right = np.eye(len(weights))
    covariances, recent = np.zeros((2, 2, *weights.shape))
    usual = np.linalg.norm(gradients[0])
    for step, raw in enumerate(gradients, 1):
        gradient = raw * min(1, 2 * usual / np.linalg.norm(raw))
        usual = 0.95 * usual + 0.05 * np.linalg.norm(gradient)
        recent += gradient @ gradient.T, gradient.T @ gradient
        mean = 0.95 * mean + 0.05 * gradient
        square = 0.99 * square + 0.01 * (left.T @ gradient @ right) ** 2
        move = left.T @ mean @ right / (1 - 0.95**step) / np.sqrt(square / (1 - 0.99**step))
        weights = (1 - rate * decay) * weights - rate * left @ move @ right.T
        if step % 10 == 0:
            covariances, recent = 0.99**10 * covariances + recent, 0 * recent
            new_left, new_right = np.linalg.eigh(covariances).eigenvectors
            square = (new_left.T @ left) ** 2 @ square @ (right.T @ new_right) ** 2
            left, right = new_left, new_right
    return weights


def test_each_block_takes_the_steps_of_plain_soap():
    rng = np.random.default_rng(0)
    parameters = rng.normal(size=32 * 64)
    start = parameters.reshape(32, 64).copy()
    gradients = rng.normal(size=(35, 32, 64)) * np.geomspace(1, 0.1, 32)[:, None]
    optimizer = soap.Soap(parameters, views_in(parameters, {"matrix": (32, 64)}))
    gradients[20] *= 1000
    for step, gradient in enumerate(gradients.copy(), 1):
        optimizer.update(gradient.ravel(), step, 0.1, 0.3)
        assert not gradient.any()
    for half in (np.s_[..., :32], np.s_[..., 32:]):
        expected = plain_soap(start[half], gradients[half], 0.1, 0.3)
        np.testing.assert_allclose(parameters.reshape(32, 64)[half], expected, atol=2e-3)


def test_the_losses_slopes_are_autograds():
    rng = np.random.default_rng(0)
    energies, forces, emphasis = rng.normal(size=5), rng.normal(size=(5, 4, 3)), rng.random(5)
    e, f = (torch.tensor(x, requires_grad=True) for x in (energies, forces))
    losses = 0.3 * (e - e.mean()).abs() + f.norm(dim=-1).mean(1)
    (torch.tensor(emphasis) * losses).mean().backward()
    cotangents, displacements = loss_slopes(energies, forces, 0.3, emphasis)
    np.testing.assert_allclose(cotangents, e.grad, atol=1e-9)
    np.testing.assert_allclose(displacements, -f.grad, atol=1e-9)


def test_every_engine_takes_the_same_steps():
    protocol = TrainingProtocol(precision="float64")
    problem = Problem(model_of(EQUIVARIANT), morse_data(), 0.3, protocol)
    moves = []
    for kind in (KernelSoapEngine, TorchSoapEngine, SoapEngine):
        engine = kind(problem)
        engine.cooling = lambda _: 1.0
        engine.advance(0, 9)
        moves.append(engine.weights()["filters"] - problem.start.weights["filters"])
    assert abs(moves[0]).max() > 1e-3
    np.testing.assert_allclose(moves[1:], [moves[0]] * 2, atol=1e-7)


@pytest.mark.parametrize(
    "settings", [DEFAULT, DEFAULT | {"rho": inf}, NETWORK, KERNEL], ids=lambda x: str(x.values())
)
def test_any_network_learns_and_its_energies_have_the_right_zero(tmp_path, settings):
    result = train(tmp_path, settings, optimizer="soap", iterations=1500, validate_every=500)
    assessment = assess(result)
    assert not assessment.problems
    assert assessment.errors["test"]["mae_mev"] < 100 * result.data.energies.std()
    training = result.data[result.frames.train]
    errors = result.potential.predict(training.positions, False)[0] - training.energies
    assert abs(np.median(errors)) < 1e-5


@pytest.mark.parametrize("settings", [DEFAULT, EQUIVARIANT | {"engine": "torch"}], ids=str)
def test_a_stopped_fit_resumes_to_the_same_bits(tmp_path, settings, monkeypatch):
    changes = {"members": 2, "iterations": 45, "validate_every": 7}
    whole = train(tmp_path / "whole", settings, **changes)
    for stop in [(0, 14), (0, 35), (1, 21)]:
        with pytest.raises(StoppedError):
            train(tmp_path / "parts", settings, stop=stop, **changes)
    starts, advance = [], SoapEngine.advance
    monkeypatch.setattr(
        SoapEngine, "advance", lambda self, a, b: starts.append(a) or advance(self, a, b)
    )
    assert_same(train(tmp_path / "parts", settings, **changes), whole)
    assert min(starts) == 21


def run_clock(step_seconds, seconds=100.0, steps=10**9):
    """The history of an annealed fit on a pretended clock, and the factor on each step's rate."""
    history, factors = History(), []
    while history.step < (history.last_step or 1):
        annealing.plan(history, Allowance(steps, seconds))
        for step in range(history.step, min(history.step + 25, history.last_step)):
            factors.append(annealing.cooling(history, step))
            history.seconds += step_seconds(history.seconds)
            history.step += 1
    return history, factors


def test_a_timed_fit_has_the_rates_of_a_fit_of_as_many_steps():
    history, factors = run_clock(lambda _: 0.013)
    assert history.seconds == pytest.approx(100, rel=0.01)
    assert not annealing.was_hurried(history)
    assert factors == run_clock(lambda _: 0.5, inf, history.step)[1]
    assert factors[0] == 1 and 0 < factors[-1] < 1e-3


def test_a_machine_that_slows_down_still_cools_fully_and_in_time():
    history, factors = run_clock(lambda seconds: 0.01 if seconds < 70 else 0.03)
    assert 100 < history.seconds < 107
    assert annealing.was_hurried(history)
    assert factors == sorted(factors, reverse=True)
    assert factors[-1] < 0.02
