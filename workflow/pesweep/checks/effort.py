"""How much of the whole check a slow model gets, so that it takes minutes and not hours."""

from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.potential import Potential

WHOLE_EVALUATIONS = 1e6  # the whole check costs about as much as this many energies
USUAL_SECONDS = 60
MIN_EFFORT = 0.04


def usual_effort(potential: Potential) -> float:
    """The share of the walkers and trajectories that should take about `USUAL_SECONDS`.

    It follows from the sizes and not from a clock, so that a seed always gives the same check.
    """
    atoms = len(potential.numbers)
    frame_seconds = sum(
        len(term.members) * term.architecture.settings().size(atoms).frame_seconds
        for term in potential.terms
        if isinstance(term, Ensemble)
    )
    whole_seconds = max(USUAL_SECONDS, WHOLE_EVALUATIONS * frame_seconds)
    return max(MIN_EFFORT, round(USUAL_SECONDS / whole_seconds, 2))
