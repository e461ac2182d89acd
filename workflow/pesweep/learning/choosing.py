"""Choose a batch to label: frames that the ensemble is unsure of, and unlike any it has."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.spatial.distance import cdist

from pesweep.checks.effort import MIN_EFFORT, usual_effort
from pesweep.checks.holes import Holes, holes_met, search
from pesweep.checks.monitor import Monitor
from pesweep.checks.stationary import Stationary, find_stationary_points
from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Pairs, in_parts
from pesweep.data.symmetry import shape_descriptors
from pesweep.learning import exploring
from pesweep.learning.exploring import Region
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential

# The most of a batch that each source gets, in turn. Dynamics takes whatever the others leave.
SHARES = {
    "hole": 0.1,
    "stationary_point": 0.05,
    "normal_mode": 0.08,
    "diffusion": 0.04,
    "reaction": 0.15,
    "collision": 0.25,
    "dynamics": 1.0,
}
SEARCH_SHARE = 0.3  # of a check's walkers, and of its starts for stationary points
MAX_CANDIDATES = 1500  # of each source
DECAY_BOHR = 3.0  # shapes are compared in exp(-r / this), so that far fragments are all alike
MIN_GAP = 1e-4  # in those terms: anything nearer to a known frame would repeat it


@dataclass(frozen=True)
class Batch:
    """Frames to label, (frames, atoms, 3) in bohr, and the reason for each."""

    positions: Floats
    reasons: list[str]


def first_batch(starts: Floats, count: int, ceiling_ev: float, rng: np.random.Generator) -> Batch:
    """The `starts`, (frames, atoms, 3) in bohr, and enough frames around them to make `count`."""
    around = exploring.shaken(starts, max(0, count - len(starts)), ceiling_ev, rng)
    reasons = ["start"] * len(starts) + ["shaken"] * len(around)
    return Batch(np.concatenate([starts, around]), reasons)


def quick_holes(potential: FittedPotential, rng: np.random.Generator) -> Holes:
    """Those that a shorter search than the check's finds."""
    monitor = Monitor(potential, max(MIN_EFFORT, SEARCH_SHARE * usual_effort(potential)))
    search(monitor, rng)
    return holes_met(monitor)


def choose(
    potential: FittedPotential,
    data: Dataset,
    tried: Floats,
    holes: Floats,
    ceiling_ev: float,
    count: int,
    rng: np.random.Generator,
) -> Batch:
    """Explore a potential, and pick up to `count` frames.

    Args:
        potential: An ensemble of two or more members.
        data: The labelled frames.
        tried: Every frame that has had its turn, failed ones too, (frames, atoms, 3) in bohr.
        holes: The bottoms of the potential's holes, likewise.
        ceiling_ev: How far above the lowest energy the surface is wanted.
        count: The size of the batch.
        rng: The source of random numbers.
    """
    region = Region(potential, Monitor(potential, usual_effort(potential)), data, ceiling_ev)
    points = find_stationary_points(Monitor(potential, SEARCH_SHARE * region.monitor.effort), rng)
    points = [point for point in points if point.energy_ev < region.top_ev]
    known = _described(data.numbers, tried)
    positions: list[Floats] = []
    reasons: list[str] = []
    for reason, frames in _candidates(region, points, holes, rng).items():
        wanted = min(ceil(SHARES[reason] * count), count - len(reasons))
        frames = rng.permutation(frames)[:MAX_CANDIDATES]
        if reason != "hole" and len(frames):
            frames = frames[region.monitor.predict(frames, False)[0] < region.top_ev]
        if not wanted or not len(frames):
            continue
        shapes = _described(data.numbers, frames)
        picked = _doubtful_and_varied(
            shapes, _disagreement(potential.ensemble, frames), known, wanted
        )
        known = np.concatenate([known, shapes[picked]])
        positions.append(frames[picked])
        reasons += [reason] * len(picked)
    return Batch(np.concatenate([tried[:0], *positions]), reasons)


def _candidates(
    region: Region, points: list[Stationary], holes: Floats, rng: np.random.Generator
) -> dict[str, Floats]:
    """The frames of each source, in the order of `SHARES`."""
    return {
        "hole": holes,
        "stationary_point": np.reshape([x.positions for x in points], (-1, *holes.shape[1:])),
        "normal_mode": exploring.normal_modes(region, points, rng),
        "diffusion": exploring.diffusion(region, rng),
        "reaction": exploring.reactions(region, rng),
        "collision": exploring.collisions(region, rng),
        "dynamics": exploring.dynamics(region, rng),
    }


def _described(numbers: tuple[int, ...], positions: Floats) -> Floats:
    return shape_descriptors(numbers, np.exp(-Pairs(positions).distances / DECAY_BOHR))


def _disagreement(ensemble: Ensemble, positions: Floats) -> Floats:
    """The spread of the members' forces, (frames,). Two members' energies often agree by chance."""
    forces = [Ensemble([member]).predict(positions, True)[1] for member in ensemble.members]
    return np.sqrt(np.var(np.array(forces), axis=0).mean((1, 2)))


def _doubtful_and_varied(shapes: Floats, doubts: Floats, known: Floats, count: int) -> list[int]:
    """Each in turn has the largest product of its doubt and its distance from all known frames."""
    gaps = np.min([cdist(shapes, known[part]).min(1) for part in in_parts(len(known))], axis=0)
    picked: list[int] = []
    while len(picked) < count and gaps.max() > MIN_GAP:
        picked.append(int(np.argmax(np.where(gaps > MIN_GAP, doubts * gaps, -1))))
        gaps = np.minimum(gaps, cdist(shapes, shapes[picked[-1:]])[:, 0])
    return picked
