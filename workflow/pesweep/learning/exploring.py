"""Move over a fitted ensemble, and gather the frames that it might be worth labelling.

Every explorer takes a `Region` and a generator, and gives frames, (frames, atoms, 3) in bohr.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pesweep.checks.dmc import run_dmc
from pesweep.checks.dynamics import kinetic_energies, masses_of, propagate
from pesweep.checks.fragments import splits
from pesweep.checks.monitor import Monitor
from pesweep.checks.stationary import Stationary, hessian
from pesweep.data.dataset import Bools, Dataset, Floats
from pesweep.data.elements import bond_lengths
from pesweep.data.pairs import Pairs, Prediction, pair_atoms
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.potential import uncertainty_in

WALKERS = 280  # of each kind of trajectory, at full effort
MIN_WALKERS = 24
STEPS, STEPS_PER_SAMPLE = 160, 8
HYDROGEN_STEP_FS = 0.4
OVERSHOOT = 1.1  # frames a little over the ceiling pin the surface down at it
MAX_DOUBT = 0.15  # of the ceiling: a trajectory is not followed once the members differ by more
MAX_GAP_BOHR = 14.0  # between the centres of two fragments as they are placed
SEPARATE = 1.35  # atoms further apart than so many usual bond lengths are not bonded
PULL_EV_BOHR = 0.3, 3.0  # the range of the force on a pair, for each eV of the ceiling up to 1
MODE_FRAMES = 100  # around each stationary point
MAX_MODE_BOHR = 0.5
STIFFNESS_EV_BOHR2 = 8.0  # about the mean over a molecule's Cartesian coordinates


@dataclass(frozen=True)
class Region:
    """The part of a `potential` up to `ceiling_ev` above the lowest of its `data`.

    `monitor` evaluates that potential, and its effort sets the number of walkers.
    """

    potential: FittedPotential
    monitor: Monitor
    data: Dataset
    ceiling_ev: float

    @property
    def top_ev(self) -> float:
        """The highest energy that is worth a label, on the data's zero."""
        return float(self.data.energies.min()) + OVERSHOOT * self.ceiling_ev

    @cached_property
    def inside(self) -> Dataset:
        """The labelled frames under that."""
        return self.data[self.data.energies < self.top_ev]

    @property
    def walkers(self) -> int:
        """How many trajectories of one kind to run."""
        return max(MIN_WALKERS, self.monitor.share_of(WALKERS))


def shaken(starts: Floats, count: int, ceiling_ev: float, rng: Generator) -> Floats:
    """Frames around `starts`, mostly under the ceiling, for when there is no model yet."""
    frames = starts[np.arange(count) % len(starts)]
    energies = rng.uniform(0.02, 0.7, (count, 1, 1)) * ceiling_ev
    spreads = np.sqrt(2 * energies / (STIFFNESS_EV_BOHR2 * starts[0].size))
    return frames + spreads * rng.normal(size=frames.shape)


def normal_modes(region: Region, points: list[Stationary], rng: Generator) -> Floats:
    """Frames a little way along the modes of each minimum and saddle point."""
    frames = [np.empty((0, *region.data.positions.shape[1:]))]
    for point in points:
        curvatures, modes = np.linalg.eigh(hessian(region.monitor, point.positions.ravel()))
        energies = region.ceiling_ev * np.geomspace(0.002, 0.2, MODE_FRAMES)[:, None] / len(modes)
        spreads = np.minimum(np.sqrt(2 * energies / (abs(curvatures) + 1e-9)), MAX_MODE_BOHR)
        spreads[:, np.argsort(abs(curvatures))[:5]] = 0  # rigid motions, of which a line has five
        shifts = (spreads * rng.normal(size=spreads.shape)) @ modes.T
        frames.append(point.positions + shifts.reshape(MODE_FRAMES, -1, 3))
    return np.concatenate(frames)


def dynamics(region: Region, rng: Generator) -> Floats:
    """Trajectories from labelled frames. The hottest of them dissociate."""
    starts = region.inside[rng.integers(len(region.inside), size=region.walkers)]
    # A molecule keeps about half of its energy as motion, so some get more than the ceiling.
    kinetic_ev = rng.uniform(0, 1.5, len(starts)) * (region.top_ev - starts.energies)
    velocities = _random_velocities(starts.numbers, kinetic_ev, rng)
    return _followed(region, starts.positions, velocities)


def collisions(region: Region, rng: Generator) -> Floats:
    """The fragments of labelled frames, turned at random, drawn apart and sent at each other."""
    numbers = region.data.numbers
    gaps, sides = splits(numbers, region.inside.positions)
    loose = np.flatnonzero(gaps > SEPARATE)
    if not len(loose):
        return region.data.positions[:0]
    chosen = rng.choice(loose, region.walkers)
    side = sides[chosen, :, None]
    positions, direction = _turned_and_parted(region.inside.positions[chosen], side, rng)

    masses = masses_of(numbers)
    share = (masses * side).sum(1, keepdims=True) / masses.sum()
    velocities = np.where(side, share - 1, share) * direction  # with no net momentum
    spare_ev = np.maximum(region.top_ev - region.monitor.predict(positions, False)[0], 0)
    ratios = rng.random(len(chosen)) * spare_ev / kinetic_energies(masses, velocities)
    return _followed(region, positions, velocities * np.sqrt(ratios)[:, None, None])


def reactions(region: Region, rng: Generator) -> Floats:
    """Damped trajectories in which a steady force makes or breaks one bond.

    They cross barriers that free dynamics would take far too long to find.
    """
    numbers, count = region.data.numbers, region.walkers
    positions = region.inside.positions[rng.integers(len(region.inside), size=count)]
    lengths = Pairs(positions).distances / bond_lengths(numbers)
    pairs = rng.integers(pair_atoms(len(numbers)).shape[1], size=count)
    is_bonded = lengths[np.arange(count), pairs] < SEPARATE
    strengths = min(region.ceiling_ev, 1) * rng.uniform(*PULL_EV_BOHR, count)
    slopes = np.zeros_like(lengths)
    slopes[np.arange(count), pairs] = np.where(is_bonded, -strengths, strengths)
    return _followed(region, positions, np.zeros_like(positions), slopes)


def diffusion(region: Region, rng: Generator) -> Floats:
    """Diffusion Monte Carlo's walkers, which lie where the vibrational ground state does."""
    return run_dmc(region.monitor, rng, region.walkers, STEPS).walkers


def _random_velocities(numbers: tuple[int, ...], kinetic_ev: Floats, rng: Generator) -> Floats:
    masses = masses_of(numbers)
    velocities = rng.normal(size=(len(kinetic_ev), len(numbers), 3)) / np.sqrt(masses)
    velocities -= (masses * velocities).sum(1, keepdims=True) / masses.sum()
    return velocities * np.sqrt(kinetic_ev / kinetic_energies(masses, velocities))[:, None, None]


def _turned_and_parted(frames: Floats, side: Bools, rng: Generator) -> tuple[Floats, Floats]:
    """Each frame with one `side` turned and placed anew, and the direction in which that lies."""
    own = frames.mean(1, where=side, keepdims=True)
    other = frames.mean(1, where=~side, keepdims=True)
    direction = rng.normal(size=own.shape)
    direction /= np.linalg.norm(direction, axis=2, keepdims=True)
    nearest = np.minimum(np.linalg.norm(own - other, axis=2, keepdims=True), MAX_GAP_BOHR / 2)
    gaps = nearest * (MAX_GAP_BOHR / nearest) ** rng.random(nearest.shape) ** 2
    turns = Rotation.from_quat(rng.normal(size=(len(frames), 4))).as_matrix()
    return np.where(side, (frames - own) @ turns + other + gaps * direction, frames), direction


def _followed(
    region: Region, positions: Floats, velocities: Floats, pulls: Floats | None = None
) -> Floats:
    """Samples of trajectories, each up to the first frame at which the ensemble is lost.

    `pulls` are steady slopes along each pair, (frames, pairs) in eV/bohr. They bring damping.
    """
    masses = masses_of(region.data.numbers)
    step_fs = float(HYDROGEN_STEP_FS * np.sqrt(masses.min() / masses_of((1,)).item()))
    positions = positions.copy()
    surface = partial(_pulled, region.monitor, pulls)
    is_trusted = np.ones(len(positions), bool)
    samples = []
    steps = propagate(surface, masses, positions, velocities, step_fs)
    for energies in islice(steps, 0, STEPS + 1, STEPS_PER_SAMPLE):
        is_trusted &= abs(energies - region.top_ev) < 10 * region.ceiling_ev
        if not is_trusted.any():
            break
        samples.append(positions[is_trusted & (energies < region.top_ev)])
        doubt = uncertainty_in(region.potential.outputs(positions[is_trusted], ["variance"]))
        is_trusted[is_trusted] = doubt < MAX_DOUBT * region.ceiling_ev
        if pulls is not None:
            velocities *= 0.85
    return np.concatenate([positions[:0], *samples])


def _pulled(monitor: Monitor, pulls: Floats | None, positions: Floats) -> Prediction:
    found = monitor.evaluate(positions, forces=True)
    if pulls is None:
        return found.energies, found.forces
    return found.energies, found.forces + Pairs(positions).forces(pulls)
