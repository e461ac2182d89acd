"""Internal coordinates: a bond; a bond and an angle; then triples with a torsion."""

from collections.abc import Callable, Sequence

import numpy as np

from pesweep.data.dataset import Floats

X, _, Z = np.eye(3)
SCAN_POINTS = (46, 11, 11)


def cartesian(coordinates: Floats, bonded_to: Sequence[int] = ()) -> Floats:
    """Atom 0 at the origin, the first bond along z, and the first three atoms in the yz plane.

    Each atom after the first is bonded to an earlier one: atom 0, unless `bonded_to` says. Its
    angle is from that atom's own bond, and its torsion is about that bond.

    Args:
        coordinates: (..., coordinates), with angles in radians.
        bonded_to: An earlier atom for each atom after the first.

    Returns:
        Positions (..., atoms, 3), in the unit of the bonds.
    """
    columns = np.moveaxis(coordinates, -1, 0)[..., None]
    positions = [0 * columns[0] * Z, columns[0] * Z]
    # The third atom has no torsion, so it is given one of zero.
    rest = np.insert(columns[1:], 2, 0, axis=0) if len(columns) > 1 else columns[1:]
    partners = [1, *(bonded_to or [0] * (1 + len(rest) // 3))]
    for atom, (bond, angle, torsion) in enumerate(rest.reshape(-1, 3, *columns.shape[1:]), 2):
        start = positions[partners[atom]]
        axis = _unit(positions[partners[partners[atom]]] - start)
        across = _unit(np.cross(axis, X))
        around = np.cos(torsion) * across + np.sin(torsion) * np.cross(axis, across)
        positions.append(start + bond * (np.cos(angle) * axis + np.sin(angle) * around))
    return np.stack(positions, -2)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def relax_angle(
    energy: Callable[[Floats], Floats], bonds: Floats, third_range: tuple[float, float]
) -> tuple[Floats, Floats]:
    """For each pair of bonds, the angle of lowest energy that keeps the third distance in range.

    Args:
        energy: Gives energies (points,) for positions (points, 3, 3).
        bonds: (points, 2), the distances from the central atom.
        third_range: The least and the greatest distance between the outer atoms.

    Returns:
        The angles in radians and their energies, from a coarse scan and then finer ones around
        its best.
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
