"""Whether the forces are the slopes of the energies.

Between neighbouring frames, the mean of the two slopes times the step is the change in energy, up
to the cube of the step. Steps are taken in the inverse distances, so frames need no aligning, and
a torsion moves them little.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from pesweep.data.audit.finding import Finding
from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs
from pesweep.data.reading.frames import option
from pesweep.data.reading.options import Reading
from pesweep.data.repeats import SAME_BOHR
from pesweep.units import ENERGY_UNITS, LENGTH_UNITS, ev_per_bohr

PROBES, CANDIDATES = 600, 20_000  # frames that are tested, and frames that may be their neighbours
FEWEST = 10
TOLERANCE = 1.2  # the factor by which the scale may seem to be off. No two units are this close


def check_forces(data: Dataset, used: Reading) -> Iterator[Finding]:
    assert data.forces is not None and used.force_unit
    if not data.forces.any():
        yield Finding("forces", "Every force is zero. Give --no-forces, or others.", stops=True)
        return
    change, here, there = _steps(data[np.random.default_rng(0).permutation(len(data))[:CANDIDATES]])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = (here + there) / 2 / change
    telling = np.isfinite(ratios) & (abs(change) > np.quantile(abs(change), 0.25))
    if telling.sum() < FEWEST:
        yield Finding("unchecked", "There are too few frames to check the forces by.")
        return
    low, ratio, high = np.quantile(ratios[telling], [0.25, 0.5, 0.75])
    # Where the surface is nearly straight, each slope alone has the size of the change.
    straight = telling & (abs(abs(here) - abs(there)) < 0.2 * abs(here))
    size = np.median(abs(here / change)[straight]) if straight.sum() >= FEWEST else 0.0
    straight &= abs(abs(here) - size * abs(change)) < 0.2 * abs(here)
    turned = np.mean((here * change < 0)[straight]) if straight.sum() >= telling.sum() / 4 else 0
    if 0.1 < turned < 0.9:
        message = (
            f"About {turned:.0%} of the frames have forces of the opposite sign to the slope of "
            "the energy, and the rest have not. Were forces and gradients joined in one file?"
        )
        yield Finding("forces", message, stops=True)
    elif high - low > abs(ratio):
        message = (
            "The forces could not be matched to the energies: neighbouring frames are too far "
            "apart to tell, or the forces belong to other frames or atoms."
        )
        yield Finding("unchecked", message)
    else:
        # Far neighbours blur the ratio, so the quartiles must exclude 1 as well.
        wrong = max(abs(ratio), 1 / abs(ratio)) > TOLERANCE and not low < np.sign(ratio) < high
        advice = [_sign_advice(used)] * bool(ratio < 0) + [_unit_advice(used, ratio)] * bool(wrong)
        if advice:
            message = f"The forces are {ratio:.3g} times what the energies imply."
            yield Finding("forces", " ".join([message, *advice]), stops=True)


def _steps(data: Dataset) -> Floats:
    """For each probe and its neighbour: the change in energy, and each slope times the step."""
    assert data.forces is not None
    inverse = 1 / Pairs(data.positions).distances
    gaps = cdist(inverse[:PROBES], inverse, "sqeuclidean")
    gaps[gaps < (10 * SAME_BOHR) ** 2 / 4] = np.inf  # itself, or so near that noise would decide
    ends = np.arange(len(gaps)), gaps.argmin(1)
    along = []
    for frames in ends:
        wilson = -(inverse[frames, :, None] ** 2) * Pairs(data.positions[frames]).wilson()
        forces = data.forces[frames].reshape(len(frames), 1, -1)
        slopes = -(forces @ np.linalg.pinv(wilson, rtol=1e-6))[:, 0]
        along.append((slopes * (inverse[ends[1]] - inverse[ends[0]])).sum(1))
    return np.array([data.energies[ends[1]] - data.energies[ends[0]], *along])


def _sign_advice(used: Reading) -> str:
    if used.gradients:
        return "They are forces, not gradients: give --forces without --gradients."
    return "They are gradients: give --gradients (gradients: true)."


def _unit_advice(used: Reading, ratio: float) -> str:
    assert used.force_unit and used.energy_unit
    wanted = ev_per_bohr(used.force_unit) / abs(ratio)
    fixes = {
        f"{option('force_unit')} {energy}/{length}": ev_per_bohr(f"{energy}/{length}") / wanted
        for energy, length in product(ENERGY_UNITS, LENGTH_UNITS)
    }
    for name, size in ENERGY_UNITS.items():
        fix = f"{option('energy_unit')} {name} with --force-unit {used.force_unit}"
        fixes[fix] = size / ENERGY_UNITS[used.energy_unit] / abs(ratio)
    near = [fix for fix, misfit in fixes.items() if abs(np.log(misfit)) < 0.06]
    if not near:
        return f"No usual unit in place of {used.force_unit} explains that."
    return f"They were read in {used.force_unit}. This would fit: {', or '.join(near)}."
