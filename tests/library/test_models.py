"""One contract, for every kind of model."""

from dataclasses import replace
from itertools import permutations
from math import inf

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from molecules import KINDS, NUMBERS, model_of, morse_data, potential_of
from pesweep.campaign.surfaces.config import SurfaceProtocol
from pesweep.data.pairs import Pairs
from pesweep.errors import PesweepError
from pesweep.models.pip.polynomials import orbits
from pesweep.potentials.domain import Domain
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsion import repulsion
from pesweep.training.engine import Problem
from pesweep.training.jacobian_engine import JacobianEngine
from pesweep.training.least_squares_engine import DirectEngine, LevenbergEngine
from pesweep.training.levenberg import Levenberg
from pesweep.training.residuals import Residuals
from pesweep.training.row_sample import RowSample
from pesweep.training.torch_engine import TorchEngine


def polynomials(numbers, degree, positions):
    powers, average = orbits(numbers, degree)
    return np.prod(np.exp(-Pairs(positions).distances[:, None] / 2) ** powers, -1) @ average


@pytest.fixture(params=KINDS, scope="module")
def model(request):
    return model_of(request.param)


@pytest.mark.parametrize("subtract", ["none", "coulomb", "zbl"])
def test_forces_are_the_slope_of_the_energy(model, subtract):
    potential = FittedPotential(
        (replace(model, mean_ev=0.0),), subtract, Domain.of(morse_data()), 0.9
    )
    position, nudges = 0.45 * morse_data().positions[:1], 1e-5 * np.eye(12).reshape(12, 4, 3)
    ahead, behind = (potential.predict(position + s * nudges, False)[0] for s in (1, -1))
    forces = potential.predict(position, True)[1].ravel()
    np.testing.assert_allclose(forces, (behind - ahead) / 2e-5, rtol=1e-6, atol=1e-6)


@given(seed=st.integers(0, 2**32 - 1))
def test_rotation_translation_and_exchange_change_nothing(model, seed):
    rng, predict, swap = np.random.default_rng(seed), model.predictor(True), [2, 1, 0, 3]
    positions, turn = rng.normal(0, 2, (5, 4, 3)), Rotation.random(rng=rng).as_matrix()
    energies, forces = predict(positions)
    moved_energies, moved_forces = predict(positions[:, swap] @ turn + rng.normal(0, 9, 3))
    np.testing.assert_allclose(moved_energies, energies, rtol=0, atol=1e-10)
    np.testing.assert_allclose(moved_forces, forces[:, swap] @ turn, rtol=0, atol=1e-10)
    assert not np.allclose(predict(positions[:, [0, 3, 2, 1]])[0], energies, rtol=0, atol=1e-7)


@pytest.mark.parametrize("positions", [np.zeros((2, 3, 3)), np.full((2, 4, 3), np.nan)])
def test_bad_positions_are_refused(model, positions):
    with pytest.raises(PesweepError, match="finite, with the shape"):
        model.predictor(True)(positions)


@pytest.mark.parametrize("rho", [inf, 0.3])
def test_residuals_give_the_loss_and_their_jacobian_its_differences(model, rho):
    data, here, emphasis = morse_data(21), model.parameters(), np.linspace(0.1, 1, 21)
    problem = Residuals(model, data, rho, emphasis)
    energies, forces = model.predictor(True)(data.positions)
    losses = (energies - data.energies) ** 2
    if rho < inf:
        losses = rho * losses + ((forces - data.forces) ** 2).sum((1, 2)) / 4
    assert (problem.residuals(here) ** 2).sum() == pytest.approx((emphasis * losses).mean())
    weights = np.random.default_rng(2).choice([0, 0.5, 2], problem.labels.size)
    jacobian = np.vstack([block for _, block in problem.jacobian(here, 0 * weights + 1)])
    rows, blocks = map(np.concatenate, zip(*problem.jacobian(here, weights), strict=True))
    np.testing.assert_array_equal(rows, np.flatnonzero(weights))
    np.testing.assert_allclose(blocks, (weights[:, None] * jacobian)[rows], atol=1e-13)
    np.testing.assert_allclose(problem.pull_back(here, weights), weights @ jacobian, atol=1e-11)
    for direction in np.random.default_rng(1).normal(0, 1e-5, (5, len(here))):
        change = (problem.residuals(here + direction) - problem.residuals(here - direction)) / 2
        np.testing.assert_allclose(jacobian @ direction, change, rtol=1e-5, atol=1e-11)


def test_levenberg_marquardt_fits_energies_and_forces(model):
    engine = LevenbergEngine(Problem(model, morse_data(), 1.0, SurfaceProtocol()))
    losses = []
    for step in range(25):
        residuals = engine.solver.problem.residuals(engine.solver.parameters)
        losses.append(residuals @ residuals)
        engine.advance(step, step + 1)
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] / 20


def test_a_saved_mean_of_models_predicts_as_before(tmp_path):
    for kind in KINDS:
        members, positions = [model_of(kind, seed) for seed in range(3)], morse_data().positions
        potential_of(kind, 3, "zbl").save(tmp_path / "model.npz", {}, {})
        loaded = FittedPotential.load(tmp_path / "model.npz")
        each = [member.predictor(False)(positions)[0] for member in members]
        expected = np.mean(each, 0) + repulsion("zbl", NUMBERS, Pairs(positions).distances)[0]
        np.testing.assert_allclose(loaded.predict(positions, False)[0], expected, rtol=1e-15)
        np.testing.assert_allclose(
            loaded.uncertainty(positions), np.std(each, 0, ddof=1), atol=1e-11
        )


@pytest.mark.parametrize("kind", ["schnet", "bernstein"])
def test_adam_from_the_jacobian_takes_pytorchs_steps(kind):
    problem = Problem(model_of(kind), morse_data(), 0.3, SurfaceProtocol(precision="float64"))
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
    engine = DirectEngine(Problem(model, data, inf, SurfaceProtocol(), ridge=ridge))
    engine.advance(0, 1)
    inputs = model.architecture.encode(Pairs(data.positions).distances).values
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
    squeezed = 0.6 * bare.domain.pair_range()[:1]
    assert walled.at_distances(squeezed, False)[0] > data.energies.max() + 10


def test_the_repulsions_have_their_known_values():
    from ase.units import Bohr

    distances = np.ones((1, 1))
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
