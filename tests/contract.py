"""What every kind of model must do. A test class inherits it, and gives the fixture `settings`."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from molecules import NUMBERS, model_of, morse_data, potential_of
from pesweep.errors import PesweepError
from pesweep.fitting.spec import FitSpec
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.potential import uncertainty_in
from pesweep.potentials.repulsions import NuclearRepulsion
from pesweep.training.engine import Problem
from pesweep.training.least_squares_engine import LevenbergEngine
from pesweep.training.protocol import TrainingProtocol
from pesweep.training.residuals import Residuals


class ModelContract:
    @pytest.fixture
    def model(self, settings):
        return model_of(settings)

    @pytest.mark.parametrize("subtract", ["none", "coulomb", "zbl"])
    def test_forces_are_the_slope_of_the_energy(self, settings, subtract):
        potential = potential_of(settings, 1, subtract, 0.9)
        member = replace(potential.ensemble.members[0], mean_ev=0.0)
        potential = potential.with_ensemble(Ensemble([member]))
        position, nudges = 0.45 * morse_data().positions[:1], 1e-5 * np.eye(12).reshape(12, 4, 3)
        ahead, behind = (potential.predict(position + s * nudges, False)[0] for s in (1, -1))
        forces = potential.predict(position, True)[1].ravel()
        np.testing.assert_allclose(forces, (behind - ahead) / 2e-5, rtol=1e-6, atol=1e-6)

    @pytest.mark.parametrize("seed", range(8))
    def test_rotation_translation_and_exchange_change_nothing(self, model, seed):
        rng, predict, swap = np.random.default_rng(seed), model.predictor(True), [2, 1, 0, 3]
        positions, turn = rng.normal(0, 2, (5, 4, 3)), Rotation.random(rng=rng).as_matrix()
        energies, forces = predict(positions)
        moved_energies, moved_forces = predict(positions[:, swap] @ turn + rng.normal(0, 9, 3))
        np.testing.assert_allclose(moved_energies, energies, rtol=0, atol=1e-10)
        np.testing.assert_allclose(moved_forces, forces[:, swap] @ turn, rtol=0, atol=1e-10)
        assert not np.allclose(predict(positions[:, [0, 3, 2, 1]])[0], energies, rtol=0, atol=1e-7)

    @pytest.mark.parametrize("positions", [np.zeros((2, 3, 3)), np.full((2, 4, 3), np.nan)])
    def test_bad_positions_are_refused(self, model, positions):
        with pytest.raises(PesweepError, match="finite, with the shape"):
            model.predictor(True)(positions)

    @pytest.mark.parametrize("rho", [inf, 0.3])
    def test_residuals_give_the_loss_and_their_jacobian_its_differences(self, model, rho):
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

    def test_levenberg_marquardt_fits_energies_and_forces(self, model):
        engine = LevenbergEngine(Problem(model, morse_data(), 1.0, TrainingProtocol()))
        losses = []
        for step in range(25):
            residuals = engine.solver.problem.residuals(engine.solver.parameters)
            losses.append(residuals @ residuals)
            engine.advance(step, step + 1)
        assert losses == sorted(losses, reverse=True)
        assert losses[-1] < losses[0] / 20

    def test_a_saved_mean_of_models_predicts_as_before(self, settings, tmp_path):
        members, positions = [model_of(settings, seed) for seed in range(3)], morse_data().positions
        potential_of(settings, 3, "zbl").save(tmp_path / "model.npz")
        loaded = FittedPotential.load(tmp_path / "model.npz").outputs(positions, ["variance"])
        each = [member.predictor(False)(positions)[0] for member in members]
        expected = np.mean(each, 0) + NuclearRepulsion(NUMBERS, "zbl").predict(positions, False)[0]
        np.testing.assert_allclose(loaded["energy"], expected, rtol=1e-15)
        np.testing.assert_allclose(uncertainty_in(loaded), np.std(each, 0, ddof=1), atol=1e-11)

    def test_an_architecture_gives_back_its_settings(self, settings, model):
        assert model.architecture.settings() == FitSpec.of(settings).normalised().model

    def test_no_frames_give_no_energies(self, model):
        energies, forces = model.predictor(True)(np.empty((0, 4, 3)))
        assert (energies.shape, forces.shape) == ((0,), (0, 4, 3))
