"""Pick the frames that differ from one another, whatever the order of their like atoms."""

import numpy as np
from scipy.spatial.distance import cdist

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.data.repeats import shapes
from pesweep.data.symmetry import shape_descriptors


def distinct(numbers: tuple[int, ...], positions: Floats, apart_bohr: float) -> list[int]:
    """The indices of the frames that differ in some distance from each one kept before them.

    Args:
        numbers: The atomic numbers.
        positions: In bohr, (frames, atoms, 3).
        apart_bohr: The least difference that counts.
    """
    if not len(positions):
        return []
    kept: list[int] = []
    described = shapes(numbers, positions)
    for frame, shape in enumerate(described):
        if (abs(described[kept] - shape).max(1) > apart_bohr).all():
            kept.append(frame)
    return kept


def most_varied(numbers: tuple[int, ...], positions: Floats, count: int, apart: float) -> list[int]:
    """The indices, in order, of the first frame and of those furthest from it and from each other.

    This is farthest-point sampling. It compares distances by their ratio, or else fragments that
    have drifted far apart would take every place.

    Args:
        numbers: The atomic numbers.
        positions: In bohr, (frames, atoms, 3).
        count: The most frames to pick.
        apart: The least relative difference in some distance that counts.
    """
    if not len(positions):
        return []
    described = shape_descriptors(numbers, np.log(Pairs(positions).distances))
    kept = [0]
    gaps = np.full(len(positions), np.inf)
    while len(kept) < count:
        gaps = np.minimum(gaps, cdist(described[kept[-1:]], described, "chebyshev")[0])
        if gaps.max() <= apart:
            break
        kept.append(int(gaps.argmax()))
    return sorted(kept)
