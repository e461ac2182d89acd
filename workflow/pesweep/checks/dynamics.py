"""Velocity Verlet on many frames at once. ASE's integrators take one, and so cost far more."""

from collections.abc import Callable, Iterator

import numpy as np
from ase import units
from ase.data import atomic_masses_common

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.units import ANGSTROM_PER_BOHR


def masses_of(numbers: tuple[int, ...]) -> Floats:
    """The masses of these elements' commonest isotopes, (atoms, 1) in eV fs² / bohr²."""
    return atomic_masses_common[list(numbers), None] * (ANGSTROM_PER_BOHR / units.fs) ** 2


def kinetic_energies(masses: Floats, velocities: Floats) -> Floats:
    """Each frame's, in eV, from `masses_of` and velocities, (frames, atoms, 3) in bohr/fs."""
    return (masses * velocities**2).sum((1, 2)) / 2


def propagate(
    surface: Callable[[Floats], Prediction],
    masses: Floats,
    positions: Floats,
    velocities: Floats,
    step_fs: float,
) -> Iterator[Floats]:
    """Move the positions and velocities in place, for as long as the caller iterates.

    Args:
        surface: Gives energies in eV and forces in eV/bohr, from positions.
        masses: As `masses_of` gives them.
        positions: In bohr, (frames, atoms, 3).
        velocities: In bohr/fs, (frames, atoms, 3).
        step_fs: The time step.

    Yields:
        The potential energies in eV before each step, (frames,).
    """
    energies, forces = surface(positions)
    while True:
        yield energies
        velocities += step_fs / 2 * np.asarray(forces) / masses
        positions += step_fs * velocities
        energies, forces = surface(positions)
        velocities += step_fs / 2 * np.asarray(forces) / masses
