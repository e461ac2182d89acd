"""Whether the energy of two separated fragments ignores their distance and orientation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from pesweep.checks.fragments import APART, splits
from pesweep.data.dataset import Floats
from pesweep.data.elements import formula
from pesweep.potentials.fitted import FittedPotential

FLAT_MEV = 5.0
ORIENTATIONS, GAPS, MIN_FRAMES = 30, 20, 3


@dataclass(frozen=True)
class Asymptote:
    fragments: str
    from_bohr: float  # the gap between the fragments' nearest atoms
    to_bohr: float
    energy_ev: float  # at the far end, with the fragments as in their lowest training frame
    distance_spread_mev: float
    orientation_spread_mev: float
    worst: Floats  # the frame that is furthest from that energy

    @property
    def flat(self) -> bool:
        return max(self.distance_spread_mev, self.orientation_spread_mev) <= FLAT_MEV


def _gap(first: Floats, second: Floats) -> Floats:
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
    for _ in range(10):
        missing = gaps[:, None] - _gap(frames[:, :, side], frames[:, :, ~side])
        frames[:, :, side, 2] += missing[..., None]
    return frames


def find_asymptotes(potential: FittedPotential, rng: np.random.Generator) -> Iterator[Asymptote]:
    """For each way of coming apart that the training frames show.

    Each is followed from the widest gap among those frames, out to twice the longest distance.
    """
    domain, numbers = potential.domain, np.array(potential.numbers)
    examples, channels = domain.examples_bohr, defaultdict(list)
    widths, sides = splits(potential.numbers, examples)
    for frame in sorted(
        np.flatnonzero(widths > APART), key=lambda i: domain.example_energies_ev[i]
    ):
        names = sorted(formula(numbers[atoms]) for atoms in (sides[frame], ~sides[frame]))
        channels[" + ".join(names)].append(frame)
    for name, frames in channels.items():
        if len(frames) < MIN_FRAMES:
            continue
        widest = max(_gap(examples[i, sides[i]], examples[i, ~sides[i]]) for i in frames)
        gaps = np.geomspace(widest, 2 * domain.distances_bohr.max(), GAPS)
        pulled = _pulled_apart(examples[frames[0]], sides[frames[0]], gaps, rng)
        pulled = pulled.reshape(-1, len(numbers), 3)
        energies = potential.predict(pulled, False)[0].reshape(GAPS, ORIENTATIONS)
        level = float(energies[-1].mean())
        along, around = (1000 * float(np.ptp(energies, axis).max()) for axis in (0, 1))
        worst = pulled[abs(energies - level).argmax()]
        yield Asymptote(name, float(gaps[0]), float(gaps[-1]), level, along, around, worst)
