"""A triatomic's coordinates: two bonds from atom 0 and the angle between them, on the last axis."""

import numpy as np

from pesweep.data.dataset import Floats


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


def angle_scan(bonds: Floats, third_range: tuple[float, float], angles: int = 91) -> Floats:
    """For each pair of bonds, evenly spaced angles that keep the third distance in its range."""
    first, second = bonds.T
    low, high = (
        np.arccos(np.clip((first**2 + second**2 - third**2) / (2 * first * second), -1, 1))
        for third in third_range
    )
    scan = np.linspace(low, high, angles, axis=-1)
    return np.stack(np.broadcast_arrays(first[:, None], second[:, None], scan), axis=-1)
