"""How a geometry falls into two parts."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage, to_tree

from pesweep.data.dataset import Floats
from pesweep.data.elements import bond_lengths
from pesweep.data.pairs import Pairs

APART = 2.5  # fragments have parted at a gap of so many usual bond lengths


def splits(numbers: tuple[int, ...], positions: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Cut each frame in two where its atoms are furthest apart.

    Args:
        numbers: The atomic numbers.
        positions: In bohr, (frames, atoms, 3).

    Returns:
        The gaps in usual bond lengths, (frames,), and which atoms lie on one side, (frames, atoms).
    """
    gaps = np.empty(len(positions))
    sides = np.zeros(positions.shape[:2], bool)
    for frame, lengths in enumerate(Pairs(positions).distances / bond_lengths(numbers)):
        tree = to_tree(linkage(lengths, "single"))
        gaps[frame] = tree.dist
        sides[frame, tree.left.pre_order()] = True
    return gaps, sides
