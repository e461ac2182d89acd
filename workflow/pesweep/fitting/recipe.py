"""The accurate recipe, which `config/accurate.yaml` defines, as it applies to any molecule."""

from math import comb, inf
from typing import Any

import yaml

from pesweep.campaign.surfaces.axes import AXES, subgrids
from pesweep.campaign.surfaces.config import MAX_MONOMIALS, Surfaces
from pesweep.campaign.surfaces.grid import Fit
from pesweep.files import SHIPPED
from pesweep.models.pip.polynomials import orbits
from pesweep.training.work import internal_motions

BUDGET = "iterations", "teraflops"
INPUTS_PER_MOTION = 2  # with fewer polynomials than this, different shapes look alike
# With Gaussians: a smooth basis hardly tells apart the frames of a stiff molecule.
SCHNET = {"model": "schnet", "activation": "swish", "blocks": 2}


def recipe(numbers: tuple[int, ...], forces: bool) -> dict[str, Any]:
    """Its axes and its budget.

    The degree is the nearest to the recipe's at which the polynomials are enough, and their
    monomials not too many. A large and symmetric molecule has none, and gets a SchNet.
    """
    settings = yaml.safe_load((SHIPPED / "config/accurate.yaml").read_bytes())["surfaces"]
    kept = {*AXES, *BUDGET} - (set() if forces else {"rho"})
    settings = {key: value for key, value in settings.items() if key in kept}
    pairs, motions = comb(len(numbers), 2), internal_motions(len(numbers))
    allowed = [d for d in range(1, 7) if comb(pairs + d, pairs) - 1 <= MAX_MONOMIALS]
    for degree in allowed[min(settings["degree"], len(allowed)) - 1 :]:
        if orbits(numbers, degree)[1].shape[1] >= INPUTS_PER_MOTION * motions:
            return settings | {"degree": degree}
    return {key: x for key, x in settings.items() if key not in ("degree", "layers")} | SCHNET


def recipe_fit(numbers: tuple[int, ...], forces: bool, seed: int) -> tuple[Surfaces, Fit]:
    """The recipe as the settings of a single fit."""
    settings = {"rho": inf, "protocol": {"seed": seed}} | recipe(numbers, forces)
    config = Surfaces.model_validate(settings)
    grid = next(subgrids({axis: getattr(config, axis) for axis in AXES}))
    return config, Fit(system="", partition=0, **{axis: x[0] for axis, x in grid.items()})
