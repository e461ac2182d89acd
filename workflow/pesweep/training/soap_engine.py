"""SOAP on any kind of model, with a loss of the errors' sizes rather than of their squares."""

from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.files import prefixed, under
from pesweep.models.learner import Learner, PredictorLearner
from pesweep.models.model import Model, Weights
from pesweep.training.engine import AnnealedEngine, Problem
from pesweep.training.schedule import Schedule
from pesweep.training.soap import Soap

WARM_UP_STEPS = 150
SETTLING_STEPS = 2000  # after these, the rate falls as the inverse root of the step
CONTINUED_SHARE = 0.25  # of the rate, for a model that is trained already
SOFTNESS = 1e-6  # eV and eV/bohr: below this an error's size is rounded off, to keep a slope
OFFSET_FRAMES = 50  # training frames that set the zero of energy for a validation
LAST_OFFSET_FRAMES = 1000  # and for the weights that are kept


def loss_slopes(
    energy_errors: Floats, force_errors: Floats | None, rho: float, emphasis: Floats
) -> tuple[Floats, Floats | None]:
    """The derivatives of a batch's loss by its energies, and by their gradients.

    The loss is the mean over frames of emphasis × (ρ |energy error| + mean over atoms of |force
    error|). Energy errors are taken about the batch's mean: the zero of energy jitters from step to
    step, and would drown them.

    Args:
        energy_errors: (frames,), in eV.
        force_errors: (frames, atoms, 3), in eV/bohr, or None for energies alone.
        rho: ρ, which has no effect without forces.
        emphasis: Each frame's weight, (frames,).
    """
    frames = len(energy_errors)
    centred = energy_errors - energy_errors.sum() / frames
    cotangents = emphasis / frames * centred / np.hypot(centred, SOFTNESS)
    cotangents -= cotangents.sum() / frames
    if force_errors is None:
        return cotangents, None
    lengths = np.sqrt(np.vecdot(force_errors, force_errors) + SOFTNESS**2)
    factors = emphasis[:, None] / (-lengths.size * lengths)
    return rho * cotangents, factors[..., None] * force_errors


class SoapEngine(AnnealedEngine):
    """SOAP through a model's `Predictor`, in float64. The others differ only in their learner."""

    stride = 25

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.every = problem.protocol.validate_every
        self.batch = problem.protocol.soap_frames(problem.uses_forces)
        self.schedule = Schedule(len(problem.train), self.batch, problem.seed)
        self.emphasis = problem.emphasis * np.ones(len(problem.train))
        self.learner = self.new_learner()
        # The loss does not see the zero of energy. `weights` sets it.
        self.offset = problem.start.architecture.offset_name()
        trained = {name: x for name, x in self.learner.weights.items() if name != self.offset}
        self.soap = Soap(self.learner.parameters, trained)
        self._shifted: Model | None = None
        self._cold = False  # whether the last step has been taken
        self._compile()

    def _compile(self) -> None:
        """Run each kernel once, to no effect, so that the first steps are as fast as the rest."""
        positions = self.problem.train.positions[:1]
        forces = self.learner.forward(positions)[1]
        self.learner.backward(np.zeros(1), None if forces is None else np.zeros_like(positions))
        self.soap.update(self.learner.gradient, 1, 0.0, 0.0)
        self.problem.start.predictor(False)(positions)

    def new_learner(self) -> Learner:
        """What computes the gradients."""
        return PredictorLearner(self.problem.start, self.problem.uses_forces)

    def rate(self, step: int) -> float:
        """The learning rate of this step, counted from 0, before any cooling."""
        rate = self.problem.protocol.soap_rate
        if self.problem.continued:
            rate *= CONTINUED_SHARE
        return rate * min(1, (step + 1) / WARM_UP_STEPS) / sqrt(1 + step / SETTLING_STEPS)

    @override
    def advance(self, start: int, stop: int) -> str:
        problem, train = self.problem, self.problem.train
        self._shifted = None
        self._cold = self.cooling(stop) == 0
        with np.errstate(over="ignore", invalid="ignore"):  # validation reports a diverged fit
            for step, batch in enumerate(self.schedule.batches(start, stop), start):
                energies, forces = self.learner.forward(train.positions[batch])
                energy_errors = energies - train.energies[batch]
                force_errors = None
                if forces is not None and train.forces is not None:
                    force_errors = forces - train.forces[batch]
                slopes = loss_slopes(energy_errors, force_errors, problem.rho, self.emphasis[batch])
                self.learner.backward(*slopes)
                rate = self.rate(step) * self.cooling(step)
                decay = problem.protocol.weight_decay
                self.soap.update(self.learner.gradient, step + 1, rate, decay)
        return f"rate {rate:.3e}"

    def _model(self) -> Model:
        """The present weights, with the offset that makes the median training error zero."""
        if self._shifted is None:
            weights = {name: values.copy() for name, values in self.learner.weights.items()}
            model = replace(self.problem.start, weights=weights)
            sample = self.problem.train[: LAST_OFFSET_FRAMES if self._cold else OFFSET_FRAMES]
            energies = model.predictor(False)(sample.positions)[0]
            weights[self.offset] += 1
            slope = model.predictor(False)(sample.positions[:1])[0][0] - energies[0]
            weights[self.offset] -= 1 + np.median(energies - sample.energies) / slope
            self._shifted = model
        return self._shifted

    @override
    def weights(self) -> Weights:
        return self._model().weights

    @override
    def predict(self, positions: Floats) -> Prediction:
        return self._model().predictor(self.problem.uses_forces)(positions)

    @override
    def state(self) -> dict[str, NDArray[Any]]:
        weights = {name: values.copy() for name, values in self.learner.weights.items()}
        return prefixed("weights", weights) | prefixed("soap", self.soap.state())

    @override
    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        for name, values in under("weights", state).items():
            self.learner.weights[name][...] = values
        self.soap.restore(under("soap", state))
        self._shifted = None
