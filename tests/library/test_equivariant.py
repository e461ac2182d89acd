"""The equivariant network against PyTorch's autograd, and against the physics that it must obey."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from scipy.special import eval_legendre

from molecules import EQUIVARIANT, model_of
from pesweep.data.reading.options import MAX_ATOMS
from pesweep.kernels import compiler
from pesweep.kernels.matrices import SPARE_ROWS
from pesweep.models.equivariant import storage
from pesweep.models.equivariant.harmonics import components_of, harmonics, paths
from pesweep.models.equivariant.predictor import KernelLearner
from pesweep.models.equivariant.reference import TorchEquivariant
from pesweep.models.equivariant.settings import EquivariantSettings
from pesweep.training.torch_soap_engine import TorchLearner

SMALL = EQUIVARIANT
DEFAULT = {"model": "equivariant"}
ODD = {"model": "equivariant", "channels": 9, "interactions": 3, "filter_width": 5, "max_l": 3}


def network(settings, numbers):
    """Its weights are shaken a little, so that none is at zero or one."""
    model = model_of(settings)
    net = replace(model.architecture, numbers=tuple(numbers))
    rng = np.random.default_rng(1)
    weights = {k: x + rng.normal(0, 0.02, x.shape) for k, x in net.initial_weights(rng).items()}
    return replace(model, architecture=net, weights=weights, mean_ev=0.0)


def cluster(atoms, frames=2, seed=0):
    """Atoms on a shaken grid 3 bohr apart, so the larger ones have pairs beyond the cutoff."""
    grid = 3.0 * np.array(list(np.ndindex(8, 2, 2)))[:atoms]
    return grid + np.random.default_rng(seed).normal(0, 0.4, (frames, atoms, 3))


def elements(atoms):
    return np.random.default_rng(atoms).choice([1, 1, 6, 7, 8, 17], atoms).tolist()


@pytest.mark.parametrize(
    ("settings", "real", "forces", "atoms"),
    [
        *((SMALL, "float64", True, atoms) for atoms in (2, 3, 7, 13, MAX_ATOMS)),
        (ODD, "float64", True, 8),
        (DEFAULT, "float32", True, 21),
        (DEFAULT, "float32", False, 9),
    ],
)
def test_the_kernel_gives_autograds_energies_forces_and_gradient(settings, real, forces, atoms):
    model, positions = network(settings, elements(atoms)), cluster(atoms, 3)
    ours = KernelLearner(model, forces, real, batch=3)
    theirs = TorchLearner(model, forces, "float64", "cpu")
    rng = np.random.default_rng(0)
    slopes = rng.normal(size=3), rng.normal(size=positions.shape) if forces else None
    ours.forward(1.3 * positions)  # what this leaves on the tapes must not matter
    found, expected = ours.forward(positions), theirs.forward(positions)
    ours.backward(*slopes)
    theirs.backward(*slopes)
    pairs = [(found[0], expected[0]), (ours.take_gradient(), theirs.gradient)]
    if forces:
        pairs.append((found[1], expected[1]))
    tolerance = 1e-11 if real == "float64" else 2e-5
    for values, reference in pairs:
        np.testing.assert_allclose(values, reference, rtol=0, atol=tolerance * abs(reference).max())
    assert np.count_nonzero(theirs.gradient) > 0.7 * theirs.gradient.size


def test_one_compiled_kernel_serves_every_molecule():
    network(SMALL, [1, 8]).predictor(True)(cluster(2))
    compiled = compiler._variant.cache_info().currsize
    for atoms in (3, 12, MAX_ATOMS):
        network(SMALL, elements(atoms)).predictor(True)(cluster(atoms))
    assert compiler._variant.cache_info().currsize == compiled
    assert MAX_ATOMS + SPARE_ROWS <= storage.ATOM_ROWS
    assert MAX_ATOMS * (MAX_ATOMS - 1) // 2 + SPARE_ROWS <= storage.PAIR_ROWS


@pytest.mark.parametrize("settings", [SMALL, ODD], ids=["small", "odd"])
def test_turning_mirroring_and_exchanging_change_nothing(settings):
    numbers, swap = [6, 1, 1, 8, 1, 6], [5, 4, 1, 3, 2, 0]
    model, positions = network(settings, numbers), torch.tensor(cluster(6))
    weights = {name: torch.tensor(x) for name, x in model.weights.items()}
    energy = TorchEquivariant(model)
    turn = torch.tensor(Rotation.random(rng=0).as_matrix())
    for moved in (positions @ turn + 5, positions * torch.tensor([1, -1, 1]), positions[:, swap]):
        np.testing.assert_allclose(energy(weights, moved), energy(weights, positions), atol=1e-11)
    unlike = energy(weights, positions[:, [1, 0, 2, 3, 4, 5]]) - energy(weights, positions)
    assert unlike.abs().min() > 1e-5


def test_energy_force_and_curvature_all_vanish_at_the_cutoff():
    predict = network(SMALL, [8, 1]).predictor(True)
    cutoff = EquivariantSettings().cutoff_bohr
    positions = np.zeros((4, 2, 3))
    positions[:, 1, 0] = cutoff + np.array([-0.02, -0.01, 0, 5])
    energies, forces = predict(positions)
    assert energies[2] == energies[3]
    assert not forces[2:].any()
    # Halving the gap to the cutoff divides the energy by 2³, and the force by 2².
    gaps = energies[:2] - energies[3]
    assert gaps[0] / gaps[1] == pytest.approx(8, rel=0.03)
    assert forces[0, 0, 0] / forces[1, 0, 0] == pytest.approx(4, rel=0.03)


def test_distant_fragments_add():
    predict = network(SMALL, elements(8)).predictor(True)
    first, second = cluster(5), cluster(3, seed=1) + 40
    frames = np.array([np.vstack([a, b]) for a in first for b in second])
    energies, forces = predict(frames)
    assert energies[0] - energies[1] == pytest.approx(energies[2] - energies[3], abs=1e-12)
    assert abs(energies[0] - energies[1]) > 1e-5
    np.testing.assert_allclose(forces[0, :5], forces[1, :5], atol=1e-14)
    np.testing.assert_allclose(forces[:, 5:].sum(1), 0, atol=1e-13)


@pytest.mark.parametrize("degree", range(4))
def test_the_harmonics_obey_the_addition_theorem(degree):
    a, b = Rotation.random(20, rng=degree).as_matrix()[:, 0].reshape(2, 10, 3)
    first, second = (np.array(harmonics(x.T, 16, np.ones(10))) for x in (a, b))
    total = (first * second)[components_of(degree)].sum(0)
    np.testing.assert_allclose(total, eval_legendre(degree, (a * b).sum(1)), atol=1e-13)


@pytest.mark.parametrize("path", paths(16, 16, 16), ids=str)
def test_coupling_two_harmonics_of_a_direction_gives_a_third(path):
    values = np.array(harmonics(Rotation.random(9, rng=0).as_matrix()[:, 0].T, 16, np.ones(9)))
    product = np.zeros_like(values)
    for i, j, k, coefficient in path.terms():
        product[k] += coefficient * values[i] * values[j]
    ratios = product[components_of(path.result)] / values[components_of(path.result)]
    np.testing.assert_allclose(ratios, ratios[0, 0], rtol=1e-9)
    assert abs(ratios[0, 0]) > 0.1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_gradient_that_the_cpu_does():
    model, positions = network(DEFAULT, elements(12)), cluster(12)
    learners = [TorchLearner(model, True, "float64", device) for device in ("cpu", "cuda")]
    for learner in learners:
        learner.forward(positions)
        learner.backward(np.ones(2), positions)
    np.testing.assert_allclose(learners[1].gradient, learners[0].gradient, atol=1e-10)
