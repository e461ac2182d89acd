"""Whether the energy of two separated fragments ignores their distance and orientation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from pesweep.checks.fragments import APART, splits
from pesweep.checks.monitor import Checkable
from pesweep.data.dataset import Floats
from pesweep.data.elements import formula

FLAT_MEV = 5.0
ORIENTATIONS, GAPS = 30, 20
MIN_FRAMES = 3  # a channel with fewer in the data is not followed
PLACING_STEPS = 10


@dataclass(frozen=True)
class Asymptote:
    """How the energy varies along one dissociation channel.

    Attributes:
        fragments: Their formulas, as in "H + H2".
        from_bohr: The first gap between the fragments' nearest atoms.
        to_bohr: The last gap.
        energy_ev: At the last gap, with the fragments as in their lowest training frame.
        distance_spread_mev: The largest change with the gap, at any one orientation.
        orientation_spread_mev: The largest change with the orientation, at any one gap.
        worst: The frame whose energy is furthest from `energy_ev`, (atoms, 3) in bohr.
    """

    fragments: str
    from_bohr: float
    to_bohr: float
    energy_ev: float
    distance_spread_mev: float
    orientation_spread_mev: float
    worst: Floats

    @property
    def flat(self) -> bool:
        """Whether both spreads are within `FLAT_MEV`."""
        return max(self.distance_spread_mev, self.orientation_spread_mev) <= FLAT_MEV


def find_asymptotes(potential: Checkable, rng: np.random.Generator) -> Iterator[Asymptote]:
    """An asymptote for each way of coming apart that the training frames of `potential` show.

    Each is followed from the widest gap among those frames, out to twice the longest distance.
    """
    domain, numbers = potential.domain, np.array(potential.numbers)
    examples = domain.examples_bohr[np.argsort(domain.example_energies_ev, kind="stable")]
    widths, sides = splits(potential.numbers, examples)
    channels = defaultdict(list)
    for frame in np.flatnonzero(widths > APART):
        names = [formula(numbers[sides[frame]]), formula(numbers[~sides[frame]])]
        channels[" + ".join(sorted(names))].append(frame)

    for name, frames in channels.items():
        if len(frames) < MIN_FRAMES:
            continue
        widest = max(_gap(examples[i, sides[i]], examples[i, ~sides[i]]) for i in frames)
        gaps = np.geomspace(widest, 2 * domain.distances_bohr.max(), GAPS)
        lowest = frames[0]
        pulled = _pulled_apart(examples[lowest], sides[lowest], gaps, rng)
        pulled = pulled.reshape(-1, len(numbers), 3)
        energies = potential.predict(pulled, False)[0].reshape(GAPS, ORIENTATIONS)
        level = float(energies[-1].mean())
        yield Asymptote(
            fragments=name,
            from_bohr=float(gaps[0]),
            to_bohr=float(gaps[-1]),
            energy_ev=level,
            distance_spread_mev=1000 * float(np.ptp(energies, axis=0).max()),
            orientation_spread_mev=1000 * float(np.ptp(energies, axis=1).max()),
            worst=pulled[abs(energies - level).argmax()],
        )


def _gap(first: Floats, second: Floats) -> Floats:
    """The distance between the nearest atoms of two fragments, each (..., atoms, 3)."""
    return np.linalg.norm(first[..., None, :] - second[..., None, :, :], axis=-1).min((-2, -1))


def _pulled_apart(
    frame: Floats, side: NDArray[np.bool_], gaps: Floats, rng: np.random.Generator
) -> Floats:
    """The two fragments, rigid and turned at random: (gaps, orientations, atoms, 3)."""
    frames = np.empty((len(gaps), ORIENTATIONS, *frame.shape))
    for atoms in (side, ~side):
        turns = Rotation.from_quat(rng.normal(size=(ORIENTATIONS, 4))).as_matrix()
        frames[:, :, atoms] = (frame[atoms] - frame[atoms].mean(0)) @ turns
    frames[:, :, side, 2] += gaps[:, None, None]
    # That set the gap between the centres. It is wanted between the nearest atoms.
    for _ in range(PLACING_STEPS):
        missing = gaps[:, None] - _gap(frames[:, :, side], frames[:, :, ~side])
        frames[:, :, side, 2] += missing[..., None]
    return frames
