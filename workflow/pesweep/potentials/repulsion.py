"""Repulsions beside the network: exact ones that a fit leaves out, and a wall where data end."""

from functools import cache

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.pairs import pair_atoms
from pesweep.units import EV_PER_HARTREE

# Each kind screens Z Z' / r by Σ share · exp(-rate · r / length). ZBL's terms are those of
# Ziegler, Biersack and Littmark's universal potential.
SCREENING: dict[str, list[tuple[float, float]]] = {
    "none": [],
    "coulomb": [(1.0, 0.0)],
    "zbl": [(0.18175, 3.19980), (0.50986, 0.94229), (0.28022, 0.40290), (0.02817, 0.20162)],
}
WALL_STIFFNESS = 200  # in spans of the training energies


@cache
def screened_terms(kind: str, numbers: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Each (term, pair) has the energy size / r · exp(-rate · r). These are its size and rate."""
    first, second = np.array(numbers)[pair_atoms(len(numbers))]
    shares, rates = np.reshape(SCREENING[kind], (-1, 2)).T
    lengths = 0.8854 / (first**0.23 + second**0.23)
    return EV_PER_HARTREE * np.outer(shares, first * second), np.outer(rates, 1 / lengths)


def repulsion(kind: str, numbers: tuple[int, ...], distances: Floats) -> tuple[Floats, Floats]:
    """Energies in eV, and their slopes along the distances."""
    (sizes, rates), r = screened_terms(kind, numbers), distances[:, None]
    terms = sizes / r * np.exp(-rates * r)
    return terms.sum((1, 2)), -(terms * (1 / r + rates)).sum(1)


def wall(starts: Floats, height: float, distances: Floats) -> tuple[Floats, Floats]:
    """height · (start / r - 1)³ for each pair that is closer than its start, and its slopes.

    A network levels off, or dives, where it has seen no data. This is zero wherever it has, joins
    on with two continuous derivatives, and outgrows any dive.
    """
    depth = np.maximum(starts / distances - 1, 0)
    steep = height * depth * depth
    return (steep * depth).sum(1), -3 * steep * starts / distances**2
