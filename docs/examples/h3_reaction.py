"""The same H + H2 trajectories on a fit and on BKMP2: python h3_reaction.py MODEL [COUNT]

They are head-on, with H2 not rotating and vibrating with its zero-point energy. It needs gfortran.
"""

import sys
from functools import partial
from itertools import islice

import numpy as np

import pesweep
from pesweep.checks.dynamics import masses_of, propagate
from pesweep.data.pairs import Pairs
from pesweep.studies.schnet.bkmp2 import Bkmp2

COLLISIONS_EV = 0.3, 0.4, 0.6, 1.0, 1.5
BOND_BOHR, ZERO_POINT_EV, PERIOD_FS = 1.4015, 0.27, 8.0
START_BOHR, STEP_FS = 8.0, 0.1
MASSES = masses_of((1, 1, 1))


def collisions(energy, count, rng):
    """Positions, velocities and the steps to take. Atom 0 comes in along z."""
    mass = MASSES[0, 0]
    speed, vibration = np.sqrt(3 * energy / mass), np.sqrt(ZERO_POINT_EV / mass)
    axes = rng.normal(size=(count, 1, 3))
    ends = np.array([[0], [1], [-1]]) * axes / np.linalg.norm(axes, axis=-1, keepdims=True)
    positions, velocities = ends * BOND_BOHR / 2, ends * vibration
    # A random head start gives each a random phase of the vibration when the atoms meet.
    positions[:, 0, 2] = START_BOHR + speed * rng.uniform(0, PERIOD_FS, count)
    velocities[:, :, 2] += speed * np.array([-2, 1, 1]) / 3
    return positions, velocities, int((2 * START_BOHR / speed + 3 * PERIOD_FS) / STEP_FS)


def reacted(surface, positions, velocities, steps):
    positions, velocities = positions.copy(), velocities.copy()
    next(islice(propagate(surface, MASSES, positions, velocities, STEP_FS), steps, None))
    return Pairs(positions).distances.argmin(1) != 2  # pair 2 is the first molecule


def main(model, count=400):
    surfaces = partial(pesweep.load(model).potential.predict, forces=True), Bkmp2()
    print("collision, eV    fit  BKMP2  same outcome")
    for energy in COLLISIONS_EV:
        start = collisions(energy, int(count), np.random.default_rng(0))
        ours, theirs = (reacted(surface, *start) for surface in surfaces)
        print(
            f"{energy:13} {ours.mean():6.3f} {theirs.mean():6.3f} {(ours == theirs).mean():13.3f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
