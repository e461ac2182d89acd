"""A triatomic's coordinates: two bonds from atom 0 and the angle between them, on the last axis."""

from collections.abc import Callable

import numpy as np

from pesweep.data.dataset import Floats

SCAN_POINTS = (46, 11, 11)


def cartesian(coordinates: Floats) -> Floats:
    """Atom 0 at the origin, the first bond along z, and all atoms in the yz plane."""
    first, second, angle = np.moveaxis(coordinates, -1, 0)
    positions = np.zeros((*first.shape, 3, 3))
    positions[..., 1, 2] = first
    positions[..., 2, 1], positions[..., 2, 2] = second * np.sin(angle), second * np.cos(angle)
    return positions


def third_distance(coordinates: Floats) -> Floats:
    positions = cartesian(coordinates)
    return np.asarray(np.linalg.norm(positions[..., 1, :] - positions[..., 2, :], axis=-1))


def relax_angle(
    energy: Callable[[Floats], Floats], bonds: Floats, third_range: tuple[float, float]
) -> tuple[Floats, Floats]:
    """For each pair of bonds, the angle of lowest energy that keeps the third distance in range.

    Returns the angles and their energies, from a coarse scan and then finer ones around its best.
    """
    first, second = bonds.T
    low, high = (
        np.arccos(np.clip((first**2 + second**2 - third**2) / (2 * first * second), -1, 1))
        for third in third_range
    )
    rows = np.arange(len(bonds))
    for count in SCAN_POINTS:
        angles = np.linspace(low, high, count)
        energies = np.array([energy(cartesian(np.column_stack([bonds, at]))) for at in angles])
        best = energies.argmin(0)
        low, high = (angles[np.clip(best + step, 0, count - 1), rows] for step in (-1, 1))
    return angles[best, rows], energies[best, rows]
