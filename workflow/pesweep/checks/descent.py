"""Walk many frames downhill at once. SciPy's and ASE's minimisers take one, and cost far more."""

import numpy as np

from pesweep.checks.floors import SQUEEZED, Floors
from pesweep.checks.monitor import Monitor
from pesweep.checks.starts import MIN_CLOSENESS, untangled
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs, pair_atoms

FIRST_STRIDE_BOHR, MIN_STRIDE_BOHR, MAX_STRIDE_BOHR = 0.1, 1e-3, 1.0
GROWTH, SHRINKAGE = 1.3, 0.5  # of the stride, after a step down and after one up
MOMENTUM = 0.8  # it carries a walker along a valley, where the forces alone would zigzag


def descend(
    monitor: Monitor, starts: Floats, steps: int, keep_squeezed: bool = False
) -> tuple[Floats, Floats]:
    """Follow the forces downhill, each walker with its own stride.

    The size of the forces plays no part, so walkers cross a plateau as readily as a wall. One that
    has entered a hole stays in it.

    Args:
        monitor: The potential.
        starts: In bohr, (walkers, atoms, 3).
        steps: The most steps to try. A walker stops sooner if its stride has become tiny.
        keep_squeezed: Whether to hold each walker's closest pair squeezed while the rest relaxes.

    Returns:
        The last positions, and their energies in eV.
    """
    positions = starts.copy()
    first = monitor.evaluate(positions, forces=True)
    energies, in_hole = first.energies, first.in_hole
    downhill = _normalised(first.forces)
    headings = downhill.copy()
    strides = np.full(len(positions), FIRST_STRIDE_BOHR)
    limits_bohr = 1.002 * MIN_CLOSENESS * monitor.floors.contacts_bohr
    for _ in range(steps):
        moving = np.flatnonzero(strides > MIN_STRIDE_BOHR)
        if not len(moving):
            break
        trials = positions[moving] + strides[moving, None, None] * _normalised(headings[moving])
        if keep_squeezed:
            _squeeze(monitor.floors, trials)
        # A hole often deepens right to the search's limit. Its walkers slide along that.
        falling = in_hole[moving]
        trials[falling] = untangled(trials[falling], limits_bohr)
        found = monitor.evaluate(trials, forces=True, min_closeness=MIN_CLOSENESS)
        better = (found.energies < energies[moving]) & (found.in_hole | ~falling)

        fell, rose = moving[better], moving[~better]
        positions[fell] = trials[better]
        energies[fell] = found.energies[better]
        in_hole[fell] = found.in_hole[better]
        downhill[fell] = _normalised(found.forces[better])
        headings[fell] = MOMENTUM * headings[fell] + downhill[fell]
        headings[rose] = downhill[rose]
        strides[fell] = np.minimum(GROWTH * strides[fell], MAX_STRIDE_BOHR)
        strides[rose] *= SHRINKAGE
    return positions, energies


def _squeeze(floors: Floors, positions: Floats) -> None:
    """Where no pair is squeezed, draw the closest one together until it just is, in place."""
    ratios = Pairs(positions).distances / floors.contacts_bohr
    first, second = pair_atoms(positions.shape[1])[:, ratios.argmin(1)]
    excess = np.maximum(1 - 0.999 * SQUEEZED / ratios.min(1), 0)
    rows = np.arange(len(positions))
    shifts = excess[:, None] / 2 * (positions[rows, second] - positions[rows, first])
    positions[rows, first] += shifts
    positions[rows, second] -= shifts


def _normalised(vectors: Floats) -> Floats:
    """Each frame's (atoms, 3) vector at unit length. A zero one stays zero."""
    lengths = np.sqrt(np.einsum("fax,fax->f", vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None, None]
