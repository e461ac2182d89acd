"""One network of the accurate recipe, without the loop that a fit runs around it."""

from pesweep.fitting.fit import untrained
from pesweep.fitting.recipe import recipe
from pesweep.fitting.spec import FitSpec
from pesweep.training.engine import Problem
from pesweep.training.least_squares_engine import LevenbergEngine


def recipe_spec(data):
    return FitSpec.of(recipe(data.numbers, len(data), data.forces is not None, "pipnn"))


def recipe_engine(training):
    spec = recipe_spec(training)
    start = untrained(spec, training)
    problem = Problem(start, training, spec.rho, spec.protocol, ridge=spec.ridge, huber=spec.huber)
    return LevenbergEngine(problem)
