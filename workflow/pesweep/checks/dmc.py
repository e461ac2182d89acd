"""Diffusion Monte Carlo without a guiding function.

The walkers sample the vibrational ground state. They tunnel to where no trajectory goes, and
multiply wherever the energy is low, so a hole near the well draws them in.
"""

from dataclasses import dataclass

import numpy as np
from ase import units
from numpy.typing import NDArray

from pesweep.checks.dynamics import masses_of
from pesweep.checks.monitor import Monitor
from pesweep.data.dataset import Floats

WALKERS, STEPS = 200, 600
HYDROGEN_STEP_FS = 0.24  # the usual 10 atomic units of imaginary time
HBAR_EV_FS = units._hbar / units._e * 1e15
BLOCKS = 5  # for the standard error


@dataclass(frozen=True)
class Diffusion:
    """The outcome of a run.

    Attributes:
        walkers: The last positions in bohr, (walkers, atoms, 3).
        fallen: Where walkers fell into holes, in bohr, (falls, atoms, 3).
        steps: How many steps were taken. The run ends early if every walker falls at once.
        step_fs: The step in imaginary time.
        ground_state_ev: The ground state's energy on the data's zero, or None after any fall.
        error_ev: Its standard error, or None. It leaves out the bias of a small population.
    """

    walkers: Floats
    fallen: Floats
    steps: int
    step_fs: float
    ground_state_ev: float | None
    error_ev: float | None


def run_dmc(
    monitor: Monitor,
    rng: np.random.Generator,
    walkers: int = WALKERS,
    steps: int = STEPS,
    mass_scale: float = 1.0,
) -> Diffusion:
    """Run from the lowest training frame. A walker that falls into a hole is noted and replaced.

    Args:
        monitor: The potential.
        rng: The source of random numbers.
        walkers: The size of the population, which stays constant.
        steps: How many steps to take, at least 10. The energy is the mean over the last two thirds.
        mass_scale: A factor on every mass. Lighter walkers spread further, and so explore more.
    """
    masses = mass_scale * masses_of(monitor.numbers)
    # Periods grow as the root of the mass.
    step_fs = float(HYDROGEN_STEP_FS * np.sqrt(masses.min() / masses_of((1,)).item()))
    spreads = np.sqrt(HBAR_EV_FS * step_fs / masses)

    positions = np.repeat(monitor.domain.examples_bohr[:1], walkers, axis=0)
    energies = monitor.evaluate(positions, forces=False).energies
    fallen, estimates = [], []
    for _ in range(steps):
        positions = positions + spreads * rng.normal(size=positions.shape)
        found = monitor.evaluate(positions, forces=False)
        fallen.append(positions[found.in_hole])
        if found.in_hole.all():
            break
        # The mean of both ends makes the error of second order in the step.
        path_energies = np.where(found.in_hole, np.inf, (energies + found.energies) / 2)
        weights = np.exp(-(path_energies - path_energies.min()) * step_fs / HBAR_EV_FS)
        estimates.append(np.average(found.energies, weights=weights))
        parents = _branch(weights, rng)
        positions, energies = positions[parents], found.energies[parents]

    falls = np.concatenate(fallen)
    if len(falls):
        return Diffusion(positions, falls, len(fallen), step_fs, None, None)
    means = [block.mean() for block in np.array_split(np.array(estimates[steps // 3 :]), BLOCKS)]
    error = float(np.std(means, ddof=1) / np.sqrt(BLOCKS))
    return Diffusion(positions, falls, steps, step_fs, float(np.mean(means)), error)


def _branch(weights: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """Each new walker's parent, by systematic resampling, which adds the least noise."""
    totals = np.cumsum(weights)
    marks = (np.arange(len(weights)) + rng.random()) / len(weights)
    return np.searchsorted(totals / totals[-1], marks)
