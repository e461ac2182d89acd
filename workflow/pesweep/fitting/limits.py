"""From a spec's iterations, FLOP budget and minutes, to the budget of its members."""

import time
from math import ceil, inf

from pesweep.data.dataset import Dataset
from pesweep.data.partition import Partition
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.split import scored_training_frames
from pesweep.models.model import Model
from pesweep.training.budget import Budget
from pesweep.training.work import Work, soap_step_seconds, usual_seconds, usual_soap_seconds

REFIT_SHARE = 0.2  # of all the training
USUAL_ADAM_STEPS = 200_000
MAX_USUAL_ITERATIONS = 1200
MIN_USUAL_ITERATIONS = 20
MIN_USUAL_SOAP_STEPS = 2000
TIMED_FRAMES = 20
FIXED_SECONDS = 2.5  # to start Python and the other processes, and to draw the plots
UNLIMITED = 10**9


def budget_of(
    spec: FitSpec, model: Model, training: Dataset, cores: int, spent_seconds: float = 0.0
) -> Budget:
    """The budget for training `model` and its fellow members on these frames.

    `spent_seconds` of its minutes go on other things, though training gets at least a quarter.
    """
    if spec.solver == "direct":
        return Budget((1,))
    size = spec.model.size(len(training.numbers))._replace(parameters=len(model.parameters()))
    work = Work(
        size, len(training), len(training.numbers), spec.rho < inf, spec.protocol.rows_per_parameter
    )
    steps = spec.iterations or (_usual_steps(spec, work),)
    if len(steps) == 1:
        steps = spec.members * steps
    if spec.teraflops:
        affordable = work.iterations_within(1e12 * spec.teraflops / spec.members)
        steps = tuple(min(count, affordable) for count in steps)
    seconds = 60 * spec.minutes if spec.minutes else inf
    seconds = max(seconds - spent_seconds, seconds / 4)
    if spec.refit:
        seconds *= 1 - REFIT_SHARE
    return Budget(steps, seconds, spec.least_gain, cores)


def _usual_steps(spec: FitSpec, work: Work) -> int:
    """From an estimate of the time, and not from the clock, so that the default repeats."""
    if spec.solver == "adam":
        return UNLIMITED if spec.minutes else USUAL_ADAM_STEPS
    if spec.minutes or spec.teraflops:
        return UNLIMITED
    if spec.solver == "soap":
        seconds = usual_soap_seconds(work.frames, work.atoms)
        step_seconds = soap_step_seconds(
            work.size, spec.protocol.soap_frames(work.forces), work.forces
        )
        return max(MIN_USUAL_SOAP_STEPS, int(round(seconds / step_seconds, -2)))
    iterations = int(usual_seconds(work.frames) / work.seconds)
    return min(MAX_USUAL_ITERATIONS, max(MIN_USUAL_ITERATIONS, iterations))


def scoring_seconds(spec: FitSpec, model: Model, data: Dataset, frames: Partition) -> float:
    """How long members like `model` will take to score and plot, from timing a few frames."""
    predict = model.predictor(data.forces is not None)
    predict(data.positions[:1])  # the first call may compile
    began = time.monotonic()
    sample = predict(data.positions[:TIMED_FRAMES])[0]
    frame_seconds = (time.monotonic() - began) / len(sample)
    scored = len(scored_training_frames(data, frames)) + len(frames.validation) + len(frames.test)
    return FIXED_SECONDS + spec.members * scored * frame_seconds


def refit_budget(steps: list[int], cores: int) -> Budget:
    """The budget of a refit, for members that have taken these `steps` each."""
    return Budget(tuple(ceil(n * REFIT_SHARE / (1 - REFIT_SHARE)) for n in steps), cores=cores)
