"""`pesweep check`"""

from pathlib import Path

from pesweep.checks.effort import usual_effort
from pesweep.checks.report import Check
from pesweep.commands.paths import Name
from pesweep.outputs import claim
from pesweep.potentials.fitted import FittedPotential

FILES = "check.json", "doubtful.extxyz"


def check(
    model: Name, out: Name | None = None, seed: int = 0, force: bool = False, whole: bool = False
) -> Check:
    """Check a model for dynamics: its holes, asymptotes, stationary points and trajectories.

    Args:
        model: The model file.
        out: A folder for `check.json`, and for the geometries to compute next, `doubtful.extxyz`.
            Without one, nothing is written.
        seed: Of the searches.
        force: Replace those files, although they were changed since pesweep wrote them.
        whole: Give a slow model all the walkers and trajectories, however long that takes.

    Returns:
        What was found. Its `passed` says whether the model is fit for dynamics.
    """
    potential = FittedPotential.load(Path(model))
    effort = 1.0 if whole else usual_effort(potential)
    if out is None:
        return Check.of(potential, seed, effort)
    with claim([Path(out, name) for name in FILES], force, [Path(model)]) as claimed:
        result = Check.of(potential, seed, effort)
        with claimed.writing():
            result.write(Path(out))
    return result
