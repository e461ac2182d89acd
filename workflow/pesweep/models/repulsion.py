"""Exact nuclear repulsions, which can be taken out before a fit and put back after it."""

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.units import EV_PER_HARTREE

# Each kind screens Z Z' / r by Σ share · exp(-rate · r / length). ZBL's terms are those of
# Ziegler, Biersack and Littmark's universal potential.
SCREENING = {
    "none": [],
    "coulomb": [(1.0, 0.0)],
    "zbl": [(0.18175, 3.19980), (0.50986, 0.94229), (0.28022, 0.40290), (0.02817, 0.20162)],
}


def repulsion(kind: str, numbers: tuple[int, ...], positions: Floats) -> tuple[Floats, Floats]:
    """Energies in eV and forces in eV/bohr."""
    if not SCREENING[kind]:
        return np.zeros(len(positions)), np.zeros_like(positions)
    pairs = Pairs(positions)
    first, second = (np.array(numbers)[atoms] for atoms in np.triu_indices(len(numbers), 1))
    r, length = pairs.distances, 0.8854 / (first**0.23 + second**0.23)
    energies, slopes = np.zeros_like(r), np.zeros_like(r)
    for share, rate in SCREENING[kind]:
        term = EV_PER_HARTREE * first * second / r * share * np.exp(-rate * r / length)
        energies += term
        slopes -= term * (1 / r + rate / length)
    return energies.sum(1), pairs.forces(slopes)
