"""A batch of constant-energy trajectories: do they keep their energy, and stay in range?"""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from pesweep.checks.dynamics import kinetic_energies, masses_of, propagate
from pesweep.checks.fragments import APART, splits
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.potentials.fitted import FittedPotential

COUNT, STEP_FS, STEPS, LOOK_EVERY = 100, 0.05, 4000, 10
QUANTILE = 0.75  # their total energy is above this share of the training frames


@dataclass(frozen=True)
class Trajectories:
    total_ev: float
    drifts_mev: Floats
    dissociated: int  # these left the range only because their fragments had parted
    exits: Floats  # where each of the others that left did so


def run_trajectories(potential: FittedPotential, rng: np.random.Generator) -> Trajectories:
    domain, masses = potential.domain, masses_of(potential.numbers)
    fitted = potential.predict(domain.examples_bohr, False)[0]
    total = float(np.quantile(fitted, QUANTILE))
    # Fragments that start apart would mostly drift further, and test nothing.
    whole = splits(potential.numbers, domain.examples_bohr)[0] <= APART
    chances = (fitted <= total) * (whole + 1e-6)
    starts = rng.choice(len(fitted), COUNT, p=chances / chances.sum())
    positions = domain.examples_bohr[starts]
    velocities = rng.normal(size=positions.shape) / np.sqrt(masses)
    velocities -= (masses * velocities).sum(1, keepdims=True) / masses.sum()
    wanted = (total - fitted[starts]) / kinetic_energies(masses, velocities)
    velocities *= np.sqrt(wanted)[:, None, None]

    surface, totals = partial(potential.predict, forces=True), []
    exits, gone = positions.copy(), np.zeros(COUNT, bool)
    steps = propagate(surface, masses, positions, velocities, STEP_FS)
    for energies in islice(steps, 0, STEPS + 1, LOOK_EVERY):
        leaving = ~gone & ~domain.holds(Pairs(positions).distances, energies)
        exits[leaving], gone = positions[leaving], gone | leaving
        totals.append(energies + kinetic_energies(masses, velocities))
    # Means over the first and last tenths, since the integrator's own error swings with each bond.
    first, *_, last = (part.mean(0) for part in np.array_split(totals, 10))
    parted = domain.too_long(Pairs(exits).distances) & (splits(potential.numbers, exits)[0] > APART)
    drifts = 1000 * abs(last - first)
    return Trajectories(total, drifts, int((gone & parted).sum()), exits[gone & ~parted])
