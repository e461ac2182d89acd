"""Search for geometries at which a fit falls far below anything physical."""

from dataclasses import dataclass

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs, pair_atoms
from pesweep.data.repeats import shapes
from pesweep.potentials.fitted import FittedPotential

SHORTEST, LONGEST = 0.5, 2.0  # the search covers these multiples of each pair's training range
SQUEEZED = 0.75
CANDIDATES, WALKERS, MOVES, MAX_KEPT = 40_000, 400, 150, 50
DISTINCT_BOHR = 0.2


@dataclass(frozen=True)
class Holes:
    positions: Floats  # the deepest first
    energies: Floats
    lowest_ev: float  # of all that the search met
    lowest_squeezed_ev: float


def _heights(potential: FittedPotential, positions: Floats) -> tuple[Floats, Floats, Floats]:
    """Energies; how far each is above what is credible there; and the shortest distance's share.

    No energy is credible far below the lowest in the data. With two atoms pressed well closer than
    in any training frame, none is below the data's median. Beyond the search, all are infinite.
    """
    domain, distances = potential.domain, Pairs(positions).distances
    shortest, longest = domain.pair_range()
    share = (distances / shortest).min(1)
    allowed = (share >= SHORTEST) & (distances <= LONGEST * longest).all(1)
    energies = np.full(len(positions), np.inf)
    energies[allowed] = potential.predict(positions[allowed], False)[0]
    floors = np.median(domain.example_energies_ev), domain.energies_ev[0] - domain.well_margin()
    return energies, energies - np.where(share < SQUEEZED, *floors), share


def _candidates(potential: FittedPotential, rng: np.random.Generator) -> Floats:
    """Training frames, shaken, and then scaled whole, or with one pair pressed together."""
    examples, shortest = potential.domain.examples_bohr, potential.domain.pair_range()[0]
    frames = examples[rng.integers(len(examples), size=CANDIDATES)]
    frames += rng.normal(size=frames.shape) * rng.choice([0.02, 0.2, 1.0], (CANDIDATES, 1, 1))
    whole, pressed = np.split(frames, 2)
    whole *= np.exp(rng.uniform(-1.5, 0.7, (len(whole), 1, 1)))
    rows, pair = np.arange(len(pressed)), rng.integers(len(shortest), size=len(pressed))
    first, second = pair_atoms(frames.shape[1])[:, pair]
    bond = pressed[rows, second] - pressed[rows, first]
    lengths = shortest[pair] * rng.uniform(SHORTEST, 1, len(pair))
    bond *= (lengths / np.linalg.norm(bond, axis=1))[:, None]
    pressed[rows, second] = pressed[rows, first] + bond
    return frames


def find_holes(potential: FittedPotential, rng: np.random.Generator) -> Holes:
    """The lowest candidates of each kind walk downhill at random, so no kink stops them."""
    frames = _candidates(potential, rng)
    _, heights, share = _heights(potential, frames)
    outside = ~potential.domain.holds(Pairs(frames).distances, potential.domain.energies_ev[0])
    kinds = share < SQUEEZED, outside & (share >= SQUEEZED), share < 1, ~outside, share > 3
    lowest = [np.argsort(np.where(kind, heights, np.inf))[: WALKERS // 5] for kind in kinds]
    walkers = frames[np.concatenate(lowest)]
    energies, heights, share = _heights(potential, walkers)
    strides = np.full(len(walkers), 0.1)
    for _ in range(MOVES):
        moved = walkers + strides[:, None, None] * rng.normal(size=walkers.shape)
        found = _heights(potential, moved)
        # Those that are squeezed stay so, or all would slide into the true well.
        better = (found[1] < heights) & ((found[2] < SQUEEZED) | (share >= SQUEEZED))
        for kept, new in zip((walkers, energies, heights, share), (moved, *found), strict=True):
            kept[better] = new[better]
        strides = np.minimum(strides * np.where(better, 1.5, 0.92), 1.0)
    deep = np.argsort(heights)[: (heights < 0).sum()]
    deep = deep[distinct(potential.numbers, walkers[deep], DISTINCT_BOHR)[:MAX_KEPT]]
    squeezed = energies[share < SQUEEZED].min(initial=np.inf)
    return Holes(walkers[deep], energies[deep], float(energies.min()), float(squeezed))


def distinct(numbers: tuple[int, ...], positions: Floats, apart: float) -> list[int]:
    """The frames that differ from each one kept before them, by `apart` in some distance."""
    kept: list[int] = []
    described = shapes(numbers, positions) if len(positions) else np.empty((0, 0))
    for frame, shape in enumerate(described):
        if (abs(described[kept] - shape).max(1) > apart).all():
            kept.append(frame)
    return kept
