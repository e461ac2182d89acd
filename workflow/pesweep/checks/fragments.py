"""How a geometry falls into two parts."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage, to_tree

from pesweep.data.dataset import Floats
from pesweep.data.elements import bond_lengths
from pesweep.data.pairs import Pairs

APART = 2.5  # usual bond lengths


def splits(numbers: tuple[int, ...], positions: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Each frame's widest gap, in usual bond lengths, and the atoms on one side of it."""
    gaps, sides = np.empty(len(positions)), np.zeros(positions.shape[:2], bool)
    for frame, lengths in enumerate(Pairs(positions).distances / bond_lengths(numbers)):
        tree = to_tree(linkage(lengths, "single"))
        gaps[frame], sides[frame, tree.left.pre_order()] = tree.dist, True
    return gaps, sides
