"""Single frames that are doubtful. They are listed, and stay in unless the user drops them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pesweep.data.audit.finding import Finding
from pesweep.data.dataset import FAR_EV, Dataset, Floats, Ints
from pesweep.data.elements import bond_lengths
from pesweep.data.repeats import SAME_BOHR, close_pairs, clusters, shapes

OVERLAP = 0.4  # as a share of the usual bond length
NEAR_BOHR = 10 * SAME_BOHR
NOISE_EV, STEEPEST_EV_BOHR = 1e-3, 25.0


def _listed(kind: str, message: str, frames: Ints, which: NDArray[np.bool_]) -> Iterator[Finding]:
    if which.any():
        yield Finding(kind, message.format(f"{which.sum():,}"), frames=frames[which, None].tolist())


def check_frames(data: Dataset, distances: Floats, frames: Ints) -> Iterator[Finding]:
    """`frames` are the places in the file, by which findings name them."""
    yield from _check_repeats(data, distances, frames)
    overlapping = (distances < OVERLAP * bond_lengths(data.numbers)).any(1)
    message = f"{{}} frame(s) have two atoms closer than {OVERLAP} of their usual bond length."
    yield from _listed("overlaps", message, frames, overlapping)
    message = f"{{}} frame(s) lie over {FAR_EV:g} eV from the bulk, as failed calculations do."
    yield from _listed("outliers", message, frames, ~data.bulk() & ~overlapping)
    if data.forces is not None:
        net, largest = abs(data.forces.sum(1)).max(1), abs(data.forces).max((1, 2))
        message = "{} frame(s) have forces that do not sum to zero, as a fixed atom would cause."
        yield from _listed("net_force", message, frames, net > 0.02 + 0.05 * largest)


def _check_repeats(data: Dataset, distances: Floats, frames: Ints) -> Iterator[Finding]:
    pairs, gaps = close_pairs(shapes(data.numbers, data.positions), NEAR_BOHR)
    # High on a repulsive wall the slope is a few times the height over the distance.
    steepest = STEEPEST_EV_BOHR + 4 * (data.energies - data.energies.min()) / distances.min(1)
    changes = abs(np.subtract(*data.energies[pairs.T]))
    conflicts = np.flatnonzero(changes > NOISE_EV + gaps * steepest[pairs].min(1))
    if len(conflicts):
        message = (
            f"{len(conflicts):,} pair(s) of frames have nearly one geometry, but energies up to "
            f"{1000 * changes[conflicts].max():,.0f} meV apart. No fit can match both."
        )
        worst_first = pairs[conflicts[np.argsort(-changes[conflicts], kind="stable")]]
        yield Finding("conflicts", message, frames=frames[worst_first].tolist())
    # Distances hardly feel a slight bend from a line or a plane. The principal extents do.
    same = pairs[gaps <= SAME_BOHR]
    ends = data.positions[same]
    extents = np.linalg.svdvals(ends - ends.mean(2, keepdims=True))
    groups = clusters(len(data), same[(abs(extents[:, 0] - extents[:, 1]) <= SAME_BOHR).all(1)])
    if repeats := len(data) - len(sizes := np.bincount(groups)):
        shared = np.flatnonzero(sizes[groups] > 1)
        in_order = frames[shared[np.argsort(groups[shared], kind="stable")]]
        alike = [part.tolist() for part in np.split(in_order, np.cumsum(sizes[sizes > 1])[:-1])]
        message = f"{repeats:,} frame(s) repeat an earlier one, up to symmetry, within 0.0001 Å."
        yield Finding("repeats", message, frames=alike)
