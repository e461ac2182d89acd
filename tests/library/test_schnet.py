"""The kernel, held to SchNetPack."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest
import torch

from pesweep.data.dataset import Dataset, named_targets
from pesweep.files import under
from pesweep.models.model import Model
from pesweep.models.schnet.architecture import SchNetArchitecture
from pesweep.models.schnet.predictor import SchNetPredictor
from pesweep.models.schnet.reference import TorchSchNet
from pesweep.training.engine import Problem
from pesweep.training.kernel_engine import KernelEngine
from pesweep.training.protocol import TrainingProtocol
from pesweep.training.torch_engine import TorchEngine

# numbers, activation, blocks, width, perhaps the decay of a Bernstein basis, ρ, precision
CASES = [
    ((1, 1, 1), "shifted_softplus", 3, 8, 0.1, "float64"),
    ((1, 17, 1), "swish", 3, 8, 1.0, "float64"),
    ((1, 17, 1), "softplus", 3, 8, 0.1, "float64"),
    ((1, 1, 1), "shifted_softplus", 2, 8, 0.1, "float32"),
    ((1, 17, 1), "swish", 2, 8, inf, "float32"),
    ((1, 17, 1), "softplus", 2, 8, 1.0, "float32"),
    ((8, 8, 6, 6, 1), "swish", 1, 20, inf, "float64"),
    ((1, 17, 1), "swish", 2, 8, 2.5, 0.1, "float32"),
    ((3, 1), "softplus", 1, 4, 2.5, 1.0, "float64"),
    ((3, 1), "softplus", 4, 7, 1.0, "float64"),
    ((1, 17, 1), "softplus", 2, 23, 1.0, "float64"),  # spare features, and gaps between rows
]


def random_model(numbers, activation="swish", blocks=3, width=8, decay=None):
    """No weight is zero, so that no term of the gradient hides."""
    net, rng = (
        SchNetArchitecture(
            numbers, activation, blocks, width, 12 if decay else 100, 20.0, 5.0, decay
        ),
        np.random.default_rng(0),
    )
    weights = {k: x + rng.normal(0, 0.15, x.shape) for k, x in net.initial_weights(rng).items()}
    return Model(net, weights, scale_ev=0.7, mean_ev=-3111.0)


def random_frames(numbers, count=64):
    rng, shape = np.random.default_rng(1), (count, len(numbers), 3)
    sizes = np.geomspace(0.4, 14, count)[:, None, None]  # from overlap to past the last Gaussian
    labels = rng.normal(-3111, 1, count), rng.normal(size=shape)
    return Dataset(numbers, sizes * rng.normal(size=shape), named_targets(*labels))


@pytest.fixture(params=CASES, ids=lambda case: "-".join(map(str, case)))
def problem(request):
    *shape, rho, precision = request.param
    protocol = TrainingProtocol(precision=precision)
    return Problem(random_model(*shape), random_frames(shape[0]), rho, protocol)


def assert_close(ours, theirs, problem):
    tolerance = 1e-10 if problem.protocol.precision == "float64" else 3e-4
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * abs(theirs).max())


def test_energies_and_forces_match_schnetpack(problem):
    model, positions = replace(problem.start, mean_ev=0.0), problem.train.positions[:37]
    energies, forces = SchNetPredictor(model, True, problem.protocol.precision)(positions)
    expected = TorchSchNet(model).predict(positions, forces=True)
    assert_close(energies, expected[0], problem)
    assert_close(forces, expected[1], problem)


@pytest.mark.parametrize("batch", [32, 21])
def test_loss_gradient_matches_autograd(problem, batch):
    engine, frames = KernelEngine(problem), np.arange(batch) * 2
    engine.take_steps(frames[None], np.zeros(1))
    first_moment = under("mean", engine.state())
    reference, data = TorchSchNet(problem.start), problem.train[frames]
    forces = torch.tensor(data.forces) if problem.uses_forces else None
    energies = torch.tensor(data.energies - problem.start.mean_ev)
    reference.loss(torch.tensor(data.positions), energies, forces, problem.rho).backward()
    for name, expected in reference.arrays("grad").items():
        assert_close(first_moment[name] / (1 - problem.protocol.adam.beta1), expected, problem)


@pytest.mark.parametrize("average", [None, 0.9])
def test_first_adam_steps_match_pytorch(problem, average):
    problem = replace(
        problem, protocol=problem.protocol.model_copy(update={"weight_average": average})
    )
    batches, rates = np.random.default_rng(2).integers(0, 64, (8, 32)), np.geomspace(1e-3, 5e-4, 8)
    ours, theirs = KernelEngine(problem), TorchEngine(problem)
    for engine in (ours, theirs):
        engine.take_steps(batches, rates)
    for name, expected in theirs.weights().items():
        moved, difference = (
            abs(expected - problem.start.weights[name]),
            abs(ours.weights()[name] - expected),
        )
        assert moved.max() > 1e-4
        if problem.protocol.precision == "float64":
            assert difference.max() < 1e-8
        else:  # Adam magnifies the rounding of a gradient near zero, as far Gaussians have
            assert difference.mean() < 0.01 * moved.mean()


def test_the_reference_is_the_papers_model():
    """One frame through the paper's equations, term by term."""
    model, position = random_model((1, 17, 1), "swish", 2), random_frames((1, 17, 1)).positions[30]
    w = model.weights

    def layer(name, x, block=()):
        return x @ w[f"{name}_weight"][block] + w[f"{name}_bias"][block]

    def act(x):
        return x / (1 + np.exp(-x))

    def filter_of(i, j, block):
        e = np.exp(-5 * (np.linalg.norm(position[i] - position[j]) - np.linspace(0, 20, 100)) ** 2)
        return act(layer("filter", act(layer("radial", e, block)), block))

    x = w["embedding"][[0, 1, 0]]
    for b in range(2):
        sums = [
            sum(x[j] @ w["project_weight"][b] * filter_of(i, j, b) for j in range(3) if j != i)
            for i in range(3)
        ]
        x = x + layer("update", act(layer("mix", np.array(sums), b)), b)
    expected = -3111 + 0.7 * layer("output", act(layer("head", x))).sum()
    assert TorchSchNet(model).predict(position[None], False)[0] == pytest.approx(
        expected, abs=1e-11
    )


def test_the_loss_is_the_papers():
    model, data = random_model((1, 1, 1)), random_frames((1, 1, 1))
    reference = TorchSchNet(model)
    energies, forces = reference.predict(data.positions, True)
    each = 0.1 * (energies - data.energies) ** 2 + ((forces - data.forces) ** 2).sum((1, 2)) / 3
    tensors = map(torch.tensor, (data.positions, data.energies - model.mean_ev, data.forces))
    assert reference.loss(*tensors, 0.1).item() == pytest.approx(each.mean())


def test_weights_start_as_in_the_tensorflow_schnet():
    net = SchNetArchitecture(tuple(range(1, 40)), "swish", 3, 64, 100, 20.0, 5.0)
    weights = net.initial_weights(np.random.default_rng(0))
    assert weights["embedding"].std() == pytest.approx(64**-0.25, rel=0.05)
    assert abs(weights["radial_weight"]).max() == pytest.approx((6 / 164) ** 0.5, rel=0.01)
    assert "project_bias" not in weights
    assert not any(x.any() for name, x in weights.items() if "bias" in name or "output" in name)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_takes_the_same_steps_as_the_cpu(problem):
    batches, rates = np.random.default_rng(2).integers(0, 64, (8, 32)), np.full(8, 1e-3)
    predicted = []
    for device in ("cpu", "cuda"):
        engine = TorchEngine(replace(problem, device=device))
        engine.take_steps(batches, rates)
        predicted.append(engine.predict(problem.train.positions)[0] - problem.start.mean_ev)
    assert_close(*predicted, problem)
