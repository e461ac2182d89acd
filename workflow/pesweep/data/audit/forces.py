"""Whether the forces are the slopes of the energies.

Between neighbouring frames, the mean of the two slopes times the step is the change in energy, up
to the cube of the step.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from pesweep.data.audit.finding import Finding
from pesweep.data.dataset import Bools, Dataset, Floats
from pesweep.data.neighbours import energy_slopes, inverse_distances, sample
from pesweep.data.reading.options import Reading, option
from pesweep.data.repeats import SAME_BOHR
from pesweep.units import ENERGY_UNITS, ev_per_bohr

MAX_PROBES = 600  # frames that are tested
MIN_PROBES = 10
MAX_SCALE = 1.2  # the factor by which the scale may seem to be off. No usual units are this close
MIN_STEP = 5 * SAME_BOHR  # in 1/bohr. Over a shorter one, noise would decide


def check_forces(data: Dataset, used: Reading) -> Iterator[Finding]:
    """Findings on the sign and the scale of the forces, which were read as `used` says."""
    assert data.forces is not None and used.force_unit
    if not data.forces.any():
        yield Finding("forces", "Every force is zero. Give --no-forces, or others.", stops=True)
        return
    change, here, there = _steps(data[sample(np.arange(len(data)))])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = (here + there) / 2 / change
    telling = np.isfinite(ratios) & (abs(change) > np.quantile(abs(change), 0.25))
    if telling.sum() < MIN_PROBES:
        yield Finding("unchecked", "There are too few frames to check the forces by.")
        return
    low, ratio, high = np.quantile(ratios[telling], [0.25, 0.5, 0.75])
    turned = _share_of_wrong_sign(change, here, there, telling)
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
        advice = []
        if ratio < 0:
            advice.append(_sign_advice(used))
        # Far neighbours blur the ratio, so the quartiles must exclude 1 as well.
        if max(abs(ratio), 1 / abs(ratio)) > MAX_SCALE and not low < np.sign(ratio) < high:
            advice.append(_unit_advice(used, ratio))
        if advice:
            message = f"The forces are {ratio:.3g} times what the energies imply."
            yield Finding("forces", " ".join([message, *advice]), stops=True)


def _steps(data: Dataset) -> tuple[Floats, Floats, Floats]:
    """For each probe and its neighbour: the change in energy, and each slope times the step."""
    inverse = inverse_distances(data.positions)
    gaps = cdist(inverse[:MAX_PROBES], inverse, "sqeuclidean")
    gaps[gaps < MIN_STEP**2] = np.inf
    probes = np.arange(len(gaps))
    neighbours = gaps.argmin(1)
    steps = inverse[neighbours] - inverse[probes]
    here = (energy_slopes(data[probes]) * steps).sum(1)
    there = (energy_slopes(data[neighbours]) * steps).sum(1)
    return data.energies[neighbours] - data.energies[probes], here, there


def _share_of_wrong_sign(change: Floats, here: Floats, there: Floats, telling: Bools) -> float:
    # Where the surface is nearly straight, each slope alone has the size of the change.
    straight = telling & (abs(abs(here) - abs(there)) < 0.2 * abs(here))
    if straight.sum() < MIN_PROBES:
        return 0.0
    scale = np.median(abs(here[straight] / change[straight]))
    straight &= abs(abs(here) - scale * abs(change)) < 0.2 * abs(here)
    if straight.sum() < telling.sum() / 4:
        return 0.0
    return float(np.mean(here[straight] * change[straight] < 0))


def _sign_advice(used: Reading) -> str:
    if used.gradients:
        return "They are forces, not gradients: give --forces without --gradients."
    return "They are gradients: give --gradients (gradients: true)."


def _unit_advice(used: Reading, ratio: float) -> str:
    assert used.force_unit and used.energy_unit
    wanted = ev_per_bohr(used.force_unit) / abs(ratio)
    misfits = {}
    for energy, length in product(ENERGY_UNITS, ["angstrom", "bohr"]):
        unit = f"{energy}/{length}"
        misfits[f"{option('force_unit')} {unit}"] = ev_per_bohr(unit) / wanted
    for name, size in ENERGY_UNITS.items():
        fix = f"{option('energy_unit')} {name} with --force-unit {used.force_unit}"
        misfits[fix] = size / ENERGY_UNITS[used.energy_unit] / abs(ratio)
    near = [fix for fix, misfit in misfits.items() if abs(np.log(misfit)) < 0.06]
    if not near:
        return f"No usual unit in place of {used.force_unit} explains that."
    return f"They were read in {used.force_unit}. This would fit: {', or '.join(near)}."
