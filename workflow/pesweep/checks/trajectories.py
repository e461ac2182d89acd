"""A batch of constant-energy trajectories: do they keep their energy, and stay in range?"""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from pesweep.checks.dynamics import kinetic_energies, masses_of, propagate
from pesweep.checks.fragments import APART, splits
from pesweep.checks.monitor import Checkable
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs

COUNT = 100
STEP_FS, STEPS = 0.1, 2000
STEPS_PER_SAMPLE = 5
QUANTILE = 0.75  # their total energy is above this share of the training frames


@dataclass(frozen=True)
class Trajectories:
    """How the trajectories fared.

    Attributes:
        total_ev: The total energy that each started with.
        drifts_mev: How far each one's total energy moved, (trajectories,).
        dissociated: How many left the training range only because their fragments had parted.
        exits: Where each of the others that left did so, (exits, atoms, 3) in bohr.
    """

    total_ev: float
    drifts_mev: Floats
    dissociated: int
    exits: Floats


def run_trajectories(
    potential: Checkable, rng: np.random.Generator, count: int = COUNT
) -> Trajectories:
    """Run `count` on `potential` from its training frames, with random velocities."""
    domain = potential.domain
    masses = masses_of(potential.numbers)
    total, positions, velocities = _initial_conditions(potential, masses, count, rng)

    totals = []
    exits = positions.copy()
    left = np.zeros(count, bool)
    surface = partial(potential.predict, forces=True)
    steps = propagate(surface, masses, positions, velocities, STEP_FS)
    for energies in islice(steps, 0, STEPS + 1, STEPS_PER_SAMPLE):
        leaving = ~left & ~domain.holds(Pairs(positions).distances, energies)
        exits[leaving] = positions[leaving]
        left |= leaving
        totals.append(energies + kinetic_energies(masses, velocities))

    # Means over the first and last tenths, since the integrator's own error swings with each bond.
    tenths = np.array_split(totals, 10)
    drifts_mev = 1000 * abs(tenths[-1].mean(0) - tenths[0].mean(0))
    widths, _ = splits(potential.numbers, exits)
    parted = domain.too_long(Pairs(exits).distances) & (widths > APART)
    return Trajectories(total, drifts_mev, int((left & parted).sum()), exits[left & ~parted])


def _initial_conditions(
    potential: Checkable, masses: Floats, count: int, rng: np.random.Generator
) -> tuple[float, Floats, Floats]:
    """The total energy, and positions and velocities that have it, with no net momentum."""
    examples = potential.domain.examples_bohr
    fitted, _ = potential.predict(examples, False)
    total = float(np.quantile(fitted, QUANTILE))
    widths, _ = splits(potential.numbers, examples)
    eligible = fitted <= total
    # Fragments that start apart would mostly drift further, and test nothing.
    if (eligible & (widths <= APART)).any():
        eligible &= widths <= APART
    starts = rng.choice(np.flatnonzero(eligible), count)

    positions = examples[starts]
    velocities = rng.normal(size=positions.shape) / np.sqrt(masses)
    velocities -= (masses * velocities).sum(1, keepdims=True) / masses.sum()
    ratios = (total - fitted[starts]) / kinetic_energies(masses, velocities)
    return total, positions, velocities * np.sqrt(ratios)[:, None, None]
