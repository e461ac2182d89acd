"""The contract for every kind of model, and what is particular to each."""

from itertools import permutations
from math import inf

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from contract import ModelContract
from molecules import KINDS, NUMBERS, model_of, morse_data, potential_of
from pesweep.data.pairs import Pairs
from pesweep.models.pip.polynomials import orbits
from pesweep.potentials.repulsions import NuclearRepulsion
from pesweep.training.engine import Problem
from pesweep.training.jacobian_engine import JacobianEngine
from pesweep.training.least_squares_engine import DirectEngine
from pesweep.training.levenberg import Levenberg
from pesweep.training.protocol import TrainingProtocol
from pesweep.training.row_sample import RowSample
from pesweep.training.torch_engine import TorchEngine


def polynomials(numbers, degree, positions):
    powers, average = orbits(numbers, degree)
    return np.prod(np.exp(-Pairs(positions).distances[:, None] / 2) ** powers, -1) @ average


class TestEveryKind(ModelContract):
    @pytest.fixture(params=KINDS)
    def settings(self, request):
        return KINDS[request.param]


@pytest.mark.parametrize("kind", ["schnet", "bernstein"])
def test_adam_from_the_jacobian_takes_pytorchs_steps(kind):
    problem = Problem(model_of(kind), morse_data(), 0.3, TrainingProtocol(precision="float64"))
    ours, theirs = JacobianEngine(problem), TorchEngine(problem)
    for engine in (ours, theirs):
        engine.advance(0, 8)
    for name, expected in theirs.weights().items():
        np.testing.assert_allclose(ours.weights()[name], expected, rtol=0, atol=1e-8)


def test_a_pip_network_is_tanh_layers_on_its_polynomials():
    model, data = model_of("pipnn"), morse_data()
    net, w = model.architecture, {name: torch.tensor(x) for name, x in model.weights.items()}
    values = polynomials(NUMBERS, 2, data.positions)
    mixing = np.reshape(net.mixing, (values.shape[1], -1))
    x = torch.tensor((values - values.mean(0)) / values.std(0) @ mixing)
    covariance = np.cov(x.T)
    np.testing.assert_allclose(covariance, np.diag(np.diag(covariance)), atol=1e-10)
    for index in range(len(net.layers) + 1):
        x = torch.addmm(
            w[f"layer{index}_bias"], x.tanh() if index else x, w[f"layer{index}_weight"]
        )
    expected = data.energies.mean() + data.energies.std() * x[:, 0].numpy()
    np.testing.assert_allclose(model.predictor(False)(data.positions)[0], expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("numbers", "degree", "count"),
    # With the constant: partitions into three parts for A3, and the usual sizes of PIP bases.
    [((1, 1, 1), 3, 7), ((1, 1, 17), 2, 7), ((1, 1, 1, 1), 4, 22), ((1, 1, 1, 1, 6), 4, 83)],
)
def test_there_are_as_many_polynomials_as_symmetry_allows(numbers, degree, count):
    positions = np.random.default_rng(0).normal(size=(3, len(numbers), 3))
    orders = [p for p in permutations(range(len(numbers))) if [numbers[i] for i in p] == [*numbers]]
    first, *rest = (polynomials(numbers, degree, positions[:, p]) for p in orders)
    assert first.shape == (3, count - 1)
    for other in rest:
        np.testing.assert_allclose(other, first, rtol=1e-13)


@pytest.mark.parametrize("ridge", [0.0, 1e-3])
def test_the_linear_fit_is_numpys_least_squares(ridge):
    model, data = model_of("pip"), morse_data(700)
    data = data.with_targets(energy=data.energies + np.random.default_rng(0).normal(0, 0.01, 700))
    engine = DirectEngine(Problem(model, data, inf, TrainingProtocol(), ridge=ridge))
    engine.advance(0, 1)
    inputs = model.architecture.encode(Pairs(data.positions)).values
    design = model.scale_ev * np.column_stack([inputs, np.ones(700)])
    padded = np.vstack([design, np.sqrt(700 * ridge) * np.eye(design.shape[1])])
    targets = np.pad(data.energies - model.mean_ev, (0, design.shape[1]))
    expected = model.mean_ev + design @ np.linalg.lstsq(padded, targets)[0]
    np.testing.assert_allclose(engine.predict(data.positions)[0], expected, rtol=0, atol=1e-9)


class Decay:
    def __init__(self, points, outliers=0):
        self.t = np.linspace(0, 4, points)
        self.measured = 2 * np.exp(-1.3 * self.t) + np.random.default_rng(0).normal(0, 0.02, points)
        self.measured[3 : 3 + outliers] += 3

    def residuals(self, p):
        return p[0] * np.exp(-p[1] * self.t) - self.measured

    def pull_back(self, p, vector):
        return next(self.jacobian(p, vector))[1].sum(0)

    def jacobian(self, p, weights):
        rows = (weights * np.exp(-p[1] * self.t))[:, None] * np.c_[self.t**0, -p[0] * self.t]
        yield np.arange(len(rows)), rows


@pytest.mark.parametrize(("rows", "huber"), [(0, inf), (30, inf), (0, 3), (30, 3)])
def test_levenberg_marquardt_finds_scipys_minimum(rows, huber):
    problem, sample = Decay(300, outliers=4), RowSample(rows, np.arange(300)) if rows else None
    solver = Levenberg(problem, np.array([0.1, 5.0]), huber=huber, sample=sample)
    for _ in range(300):
        solver.iterate()
    loss = {"loss": "soft_l1", "f_scale": huber * np.median(abs(solver.residuals))}
    tight = dict.fromkeys(["xtol", "ftol", "gtol"], 1e-15)
    expected = least_squares(problem.residuals, [1, 1], **tight, **loss if huber < inf else {}).x
    assert solver.converged
    assert solver.parameters == pytest.approx(expected, rel=1e-6)
    assert (abs(solver.parameters - [2, 1.3]).max() < 0.05) == (huber < inf)


@given(seed=st.integers(0, 1000))
def test_a_sample_of_rows_is_unbiased_and_misses_no_cluster_that_is_due_one(seed):
    rng = np.random.default_rng(seed)
    sample = RowSample(40, order := rng.permutation(200))
    sample.favour(importance := rng.uniform(1, 3, 200) * np.where(np.arange(200) < 3, 100, 1))
    shares = np.array([sample.draw(rng) for _ in range(400)])
    assert (shares[:, :3] == 1).all() and set((shares > 0).sum(1)) == {40}
    assert np.ptp((sample.chances / importance)[3:]) < 1e-12
    np.testing.assert_allclose(shares.mean(0), 1, atol=0.9)
    assert shares.mean() == pytest.approx(1, abs=0.02)
    assert (shares[:, order].reshape(-1, 20) > 0).any(1).all()


def test_the_wall_leaves_the_training_range_alone_and_closes_what_lies_within():
    bare, walled, data = potential_of("pipnn"), potential_of("pipnn", wall=0.95), morse_data()
    np.testing.assert_equal(*(p.predict(data.positions, True) for p in (bare, walled)))
    share = (Pairs(data.positions).distances / bare.domain.pair_range()[0]).min(1)
    squeezed = data.positions * (0.6 / share)[:, None, None]
    assert walled.predict(squeezed, False)[0].min() > data.energies.max() + 10


def test_the_repulsions_have_their_known_values():
    from ase.units import Bohr

    def repulsion(kind, numbers, distance):
        positions = np.array([[[0, 0, 0], [0, 0, distance]]], float)
        return NuclearRepulsion(numbers, kind).predict(positions, False)

    distances = 1.0
    assert repulsion("coulomb", (1, 17), distances)[0] == pytest.approx(17 * 27.211386)
    assert repulsion("zbl", (1, 17), 1e-7 * distances)[0] == pytest.approx(
        17 * 27.211386e7, rel=1e-4
    )
    x = Bohr / (0.46850 / (1 + 17**0.23))  # the screening length as it is usually given, in Å
    screening = np.dot(
        [0.1818, 0.5099, 0.2802, 0.02817], np.exp(-x * np.array([3.2, 0.9423, 0.4029, 0.2016]))
    )
    assert repulsion("zbl", (1, 17), distances)[0] == pytest.approx(
        17 * 27.211386 * screening, rel=1e-3
    )
