"""Sobol points in bonds and angles, and the filters that thin them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.stats import qmc

from pesweep.data.dataset import Dataset, Floats, Ints
from pesweep.data.pairs import Pairs, pair_atoms
from pesweep.learning.settings import Region


def _spans(region: Region) -> Floats:
    """The range of each coordinate that `cartesian` takes."""
    first, *later = region.bonds()
    angle = np.radians(region.angle_degrees)
    torsion = 0, 2 * np.pi
    spans = [first, *(span for bond in later for span in (bond, angle, torsion))]
    return np.array(spans[:3] + spans[4:]).T  # the third atom only fixes a plane


def draw(regions: Sequence[Region]) -> tuple[Ints, Floats]:
    """Each point's region and coordinates, all from one Sobol sequence."""
    size = _spans(regions[0]).shape[1]
    sequence = qmc.Sobol(size, scramble=False).fast_forward(1)  # the first point is a corner
    points = [qmc.scale(sequence.random(region.points), *_spans(region)) for region in regions]
    return np.repeat(np.arange(len(points)), [len(x) for x in points]), np.concatenate(points)


def too_close(positions: Floats, bonded_to: Sequence[int], shortest: float) -> NDArray[np.bool_]:
    """Which frames have a short distance that is not one of the sampled bonds."""
    atoms = positions.shape[1]
    first, second = pair_atoms(atoms)
    partners = np.array([-1, *(bonded_to or [0] * (atoms - 1))])
    free = first != partners[second]
    return (Pairs(positions).distances[:, free] < shortest).any(1)


def thinned(
    drawn: Dataset, regions: Sequence[Region], places: Ints, filters: dict[str, NDArray[np.bool_]]
) -> tuple[Dataset, dict[str, int]]:
    """The points that pass the filters and their region's spacing, and how many each dropped."""
    kept = np.ones(len(drawn), bool)
    dropped = {}
    for name, failing in filters.items():
        dropped[name] = int((kept & failing).sum())
        kept &= ~failing
    crowded = np.zeros_like(kept)
    flattened = drawn.positions.reshape(len(drawn), -1)
    for index, region in enumerate(regions):
        if region.spacing_bohr:
            inside = places == index
            nearest, _ = KDTree(flattened[kept & ~inside]).query(flattened[kept & inside])
            crowded[kept & inside] = nearest < region.spacing_bohr
    return drawn[kept & ~crowded], dropped | {"near_duplicate": int(crowded.sum())}
