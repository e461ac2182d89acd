"""Search for geometries at which a fit falls below anything credible."""

from dataclasses import dataclass

import numpy as np

from pesweep.checks.descent import descend
from pesweep.checks.floors import SQUEEZED
from pesweep.checks.monitor import KEPT_SUSPECTS, MAX_VALUE, Checkable, Monitor
from pesweep.checks.selection import most_varied
from pesweep.checks.starts import KINDS, MIN_CLOSENESS
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.data.symmetry import ranked_distances

CANDIDATES, WALKERS = 6000, 450  # of each kind of start
SQUEEZED_WALKERS = 200
STEPS = 45
BOTTOMING_STEPS = 200
MIN_SUSPECTS = 10  # to follow to their bottoms
MAX_HOLES = 50
DISTINCT = 0.15  # two holes are one if no distance differs by more than this share


@dataclass(frozen=True)
class Holes:
    """The holes that were met, each at its lowest point.

    Attributes:
        positions: In bohr, the deepest first, (holes, atoms, 3).
        energies: In eV, (holes,).
        deepest_ev: How far the deepest lies below the lowest training energy, or else zero.
        lowest_ev: The lowest energy that was met anywhere.
        lowest_squeezed_ev: The lowest that was met with a squeezed pair.
        floor_ev: Any energy under this is a hole.
        squeezed_floor_ev: So is any under this, with a squeezed pair.
        undefined: How many frames had an energy or a force that was not a number.
    """

    positions: Floats
    energies: Floats
    deepest_ev: float
    lowest_ev: float
    lowest_squeezed_ev: float
    floor_ev: float
    squeezed_floor_ev: float
    undefined: int


def find_holes(potential: Checkable, rng: np.random.Generator) -> Holes:
    """The holes that the search alone finds in `potential`."""
    monitor = Monitor(potential)
    search(monitor, rng)
    return holes_met(monitor)


def search(monitor: Monitor, rng: np.random.Generator) -> None:
    """Walk downhill from every kind of start. What the walkers meet is left in `monitor`."""
    count = monitor.share_of(CANDIDATES)
    walkers = [_promising(monitor, kind(monitor.domain, count, rng)) for kind in KINDS]
    starts = np.concatenate(walkers)
    descend(monitor, starts, STEPS)
    # Free walkers slide out of the squeezed region, where the floor is higher, before they relax.
    closeness = monitor.floors.closeness(Pairs(starts).distances)
    squeezed = rng.permutation(starts[closeness < SQUEEZED])[: monitor.share_of(SQUEEZED_WALKERS)]
    descend(monitor, squeezed, STEPS, keep_squeezed=True)


def holes_met(monitor: Monitor) -> Holes:
    """Follow the holes that `monitor` has met to their bottoms, and merge those that are one."""
    suspects = monitor.suspects()[: max(MIN_SUSPECTS, monitor.share_of(KEPT_SUSPECTS))]
    positions, energies = descend(monitor, suspects, BOTTOMING_STEPS)
    order = np.argsort(energies)
    kept = order[most_varied(monitor.numbers, positions[order], MAX_HOLES, DISTINCT)]
    depths = monitor.domain.energies_ev[0] - energies
    return Holes(
        positions=positions[kept],
        energies=energies[kept],
        deepest_ev=float(depths.max(initial=0.0)),
        lowest_ev=monitor.lowest_ev,
        lowest_squeezed_ev=monitor.lowest_squeezed_ev,
        floor_ev=monitor.floors.anywhere_ev,
        squeezed_floor_ev=monitor.floors.squeezed_ev,
        undefined=monitor.undefined,
    )


def _promising(monitor: Monitor, candidates: Floats) -> Floats:
    """The candidate nearest to its floor, in each of many shells around the lowest training frame.

    The lowest of all would only lead to the true minimum. A hole shows as a frame that is low for
    one so far from it.
    """
    energies = monitor.evaluate(candidates, forces=False, min_closeness=MIN_CLOSENESS).energies
    evaluated = energies < MAX_VALUE
    walkers = monitor.share_of(WALKERS)
    if evaluated.sum() <= walkers:
        return candidates[evaluated]
    candidates, energies = candidates[evaluated], energies[evaluated]
    distances = Pairs(candidates).distances
    heights = energies - monitor.floors.at(monitor.floors.closeness(distances))

    ranked = ranked_distances(monitor.numbers, distances)
    centre = ranked_distances(monitor.numbers, Pairs(monitor.domain.examples_bohr[:1]).distances)
    remoteness = np.linalg.norm(np.log(ranked / centre), axis=1)
    shells = np.array_split(np.argsort(remoteness), walkers)
    return candidates[[shell[heights[shell].argmin()] for shell in shells]]
