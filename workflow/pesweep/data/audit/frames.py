"""Single frames that are doubtful. They are listed, and stay in unless the user drops them."""

from collections.abc import Iterator

import numpy as np

from pesweep.data.audit.finding import Finding
from pesweep.data.dataset import Dataset, Floats, Ints
from pesweep.data.elements import bond_lengths
from pesweep.data.repeats import SAME_BOHR, close_pairs, clusters, shapes, without_chains

MIN_BOND = 0.4  # as a share of the usual bond length
NEAR_BOHR = 10 * SAME_BOHR
NOISE_EV = 1e-3
MAX_SLOPE_EV_BOHR = 25.0


def listed(kind: str, what: str, frames: Ints) -> Iterator[Finding]:
    """A finding that these frames `what` ("have ..."), if there are any."""
    if len(frames):
        yield Finding(kind, f"{len(frames):,} frame(s) {what}", frames=frames[:, None].tolist())


def check_frames(data: Dataset, distances: Floats, frames: Ints) -> Iterator[Finding]:
    """Findings on single frames.

    Args:
        data: The frames.
        distances: Their pair distances (frames, pairs), in bohr.
        frames: Their numbers in the files, by which the findings name them.
    """
    points = shapes(data.numbers, data.positions)
    pairs, gaps = close_pairs(points, NEAR_BOHR)
    yield from _conflicts(data, distances, frames, pairs, gaps)
    yield from _repeats(data, frames, without_chains(points, pairs[gaps <= SAME_BOHR]))
    overlapping = (distances < MIN_BOND * bond_lengths(data.numbers)).any(1)
    what = f"have two atoms closer than {MIN_BOND} of their usual bond length."
    yield from listed("overlaps", what, frames[overlapping])
    if data.forces is not None:
        net = abs(data.forces.sum(1)).max(1)
        largest = abs(data.forces).max((1, 2))
        what = "have forces that do not sum to zero, as a fixed atom would cause."
        yield from listed("net_force", what, frames[net > 0.02 + 0.05 * largest])


def _conflicts(
    data: Dataset, distances: Floats, frames: Ints, pairs: Ints, gaps: Floats
) -> Iterator[Finding]:
    # High on a repulsive wall the slope is a few times the height over the distance.
    steepest = MAX_SLOPE_EV_BOHR + 4 * (data.energies - data.energies.min()) / distances.min(1)
    changes = abs(data.energies[pairs[:, 0]] - data.energies[pairs[:, 1]])
    conflicts = np.flatnonzero(changes > NOISE_EV + gaps * steepest[pairs].min(1))
    if len(conflicts):
        message = (
            f"{len(conflicts):,} pair(s) of frames have nearly one geometry, but energies up to "
            f"{1000 * changes[conflicts].max():,.0f} meV apart. No fit can match both."
        )
        worst_first = pairs[conflicts[np.argsort(-changes[conflicts], kind="stable")]]
        yield Finding("conflicts", message, frames=frames[worst_first].tolist())


def _repeats(data: Dataset, frames: Ints, pairs: Ints) -> Iterator[Finding]:
    # Distances hardly feel a slight bend from a line or a plane. The principal extents do.
    ends = data.positions[pairs]
    extents = np.linalg.svdvals(ends - ends.mean(2, keepdims=True))
    same = (abs(extents[:, 0] - extents[:, 1]) <= SAME_BOHR).all(1)
    groups = clusters(len(data), pairs[same])
    sizes = np.bincount(groups)
    if repeats := len(data) - len(sizes):
        shared = np.flatnonzero(sizes[groups] > 1)
        in_order = frames[shared[np.argsort(groups[shared], kind="stable")]]
        alike = [part.tolist() for part in np.split(in_order, np.cumsum(sizes[sizes > 1])[:-1])]
        message = f"{repeats:,} frame(s) repeat an earlier one, up to symmetry, within 0.0001 Å."
        yield Finding("repeats", message, frames=alike)
