"""The share of planted holes that the check's search finds, at 3, 6 and 12 atoms.

The sound surfaces are Morse clusters of three elements, with thermal training frames. Each trial
plants one Gaussian well at a random place. A well that would lower any training frame noticeably
is drawn again, because a fit has no hole where it has data.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import minimize

from pesweep.checks.floors import Floors
from pesweep.checks.holes import find_holes
from pesweep.data.dataset import Dataset, named_targets
from pesweep.data.elements import bond_lengths
from pesweep.data.pairs import Pairs, from_distances
from pesweep.data.symmetry import pair_kinds
from pesweep.potentials.domain import Domain
from timing import report

SEED = 2027
MOLECULES = (8, 1, 1), (6, 8, 1, 1, 1, 1), (6, 6, 6, 8, 8, 1, 1, 1, 1, 1, 1, 1)
BOND_EV, STIFFNESS_PER_BOHR = 2.0, 1.2
FRAMES, THERMAL_EV, SAMPLING_STEPS = 1000, 0.08, 400
WIDTHS = 0.05, 0.1, 0.2  # as the root-mean-square relative change of the distances
DEPTHS_EV = 1.0, 5.0  # of the well's centre, under the check's floor
PLACES = "distorted", "squeezed", "dissociated", "rearranged"
REPEATS = 4
MAX_TRAINING_CHANGE_EV, MAX_DRAWS = 0.1, 2000


class MorseCluster:
    """A Morse bond between every two atoms."""

    def __init__(self, numbers, rng):
        self.numbers = numbers
        self.lengths = bond_lengths(numbers) + 0.6
        positions = self._thermal_frames(rng)
        self.domain = Domain.of(
            Dataset(numbers, positions, named_targets(*self.predict(positions)))
        )

    def at_distances(self, distances):
        """Energies in eV, and their slopes along the distances in bohr."""
        decay = np.exp(-STIFFNESS_PER_BOHR * (distances - self.lengths))
        slopes = 2 * BOND_EV * STIFFNESS_PER_BOHR * decay * (1 - decay)
        return BOND_EV * (decay * (decay - 2)).sum(1), slopes

    def predict(self, positions, forces=True):
        """Energies, and perhaps forces."""
        return from_distances(self.at_distances, len(self.numbers), positions, forces)

    def _thermal_frames(self, rng):
        """By Metropolis sampling, from the lowest of many local minima."""

        def energy_and_gradient(flat):
            energies, forces = self.predict(flat.reshape(1, -1, 3))
            return energies[0], -forces.ravel()

        starts = rng.normal(0, 1.5, (200, 3 * len(self.numbers)))
        minima = [minimize(energy_and_gradient, x, jac=True, method="L-BFGS-B") for x in starts]
        lowest = min(minima, key=lambda minimum: minimum.fun)
        frames = np.repeat(lowest.x.reshape(1, -1, 3), FRAMES, axis=0)
        energies = np.full(FRAMES, lowest.fun)
        for _ in range(SAMPLING_STEPS):
            trials = frames + rng.normal(0, 0.2 / len(self.numbers), frames.shape)
            trial_energies, _ = self.predict(trials, False)
            accepted = trial_energies - energies < rng.exponential(THERMAL_EV, FRAMES)
            frames[accepted] = trials[accepted]
            energies[accepted] = trial_energies[accepted]
        return frames


@dataclass
class Planted:
    """A cluster with a well, which is Gaussian in the logarithms of the ranked distances."""

    sound: MorseCluster
    centre: np.ndarray  # its distances
    width: float
    amplitude_ev: float

    def __post_init__(self):
        self.numbers, self.domain = self.sound.numbers, self.sound.domain
        kinds = np.array(pair_kinds(self.numbers))
        self.columns = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]

    def well(self, distances):
        """The well's energies, and their slopes along the distances."""
        targets = np.empty_like(distances)
        rows = np.arange(len(distances))[:, None]
        for alike in self.columns:
            targets[rows, alike[distances[:, alike].argsort(1)]] = np.sort(self.centre[alike])
        offsets = np.log(distances / targets)
        variance = distances.shape[1] * self.width**2
        energies = -self.amplitude_ev * np.exp(-(offsets**2).sum(1) / variance)
        return energies, -2 * energies[:, None] * offsets / (variance * distances)

    def predict(self, positions, forces):
        """Energies, and perhaps forces."""

        def at_distances(distances):
            energies, slopes = self.sound.at_distances(distances)
            well_energies, well_slopes = self.well(distances)
            return energies + well_energies, slopes + well_slopes

        return from_distances(at_distances, len(self.numbers), positions, forces)


def draw_place(place, domain, rng):
    """A frame of the kind `place`, made from a training frame."""
    frame = rng.choice(domain.examples_bohr)
    first, second = rng.permutation(len(frame))[:2]
    if place == "distorted":
        return frame + rng.normal(0, rng.uniform(0.3, 1.2), frame.shape)
    if place == "squeezed":
        frame[first] += rng.uniform(0.4, 0.8) * (frame[second] - frame[first])
        return frame + rng.normal(0, rng.uniform(0, 0.6), frame.shape)
    if place == "dissociated":
        nearest = np.argsort(np.linalg.norm(frame - frame[first], axis=1))
        leaving = nearest[: rng.integers(1, len(frame) // 2 + 1)]
        outward = frame[first] - frame.mean(0)
        frame[leaving] += rng.uniform(2, 12) * outward / np.linalg.norm(outward)
        return frame
    return rng.uniform(-1, 1, frame.shape) * 1.5 * len(frame) ** (1 / 3)


def plant(sound, place, width, depth_ev, rng):
    """The cluster with a hole, or None if there is no room for one so wide beside the data."""
    floors = Floors.of(sound.domain)
    training = Pairs(sound.domain.examples_bohr).distances
    for _ in range(MAX_DRAWS):
        centre = Pairs(draw_place(place, sound.domain, rng)[None]).distances
        closeness = (centre / sound.domain.pair_range()[0]).min()
        wanted = 0.5 < closeness < 0.8 if place == "squeezed" else closeness > 0.8
        if not wanted:
            continue
        amplitude = sound.at_distances(centre)[0][0] - floors.anywhere_ev + depth_ev
        planted = Planted(sound, centre[0], width, amplitude)
        if planted.well(training)[0].min() > -MAX_TRAINING_CHANGE_EV:
            return planted
    return None


def trials(numbers, seed, search=find_holes):
    """A record of each planted hole, and whether `search` found it."""
    rng = np.random.default_rng([seed, len(numbers)])
    sound = MorseCluster(numbers, rng)
    if len(search(sound, np.random.default_rng(seed)).positions):
        raise SystemExit(f"false alarm on the sound cluster of {len(numbers)} atoms")
    cases = product(PLACES, WIDTHS, DEPTHS_EV, range(REPEATS))
    for index, (place, width, depth_ev, _) in enumerate(cases):
        planted = plant(sound, place, width, depth_ev, rng)
        if planted is not None:
            found = len(search(planted, np.random.default_rng([seed, index])).positions) > 0
            yield {"place": place, "width": width, "depth_ev": depth_ev, "found": found}


def rows(seed=SEED, search=find_holes):
    """The counts for each molecule: in all, and by each property of the holes."""
    for numbers in MOLECULES:
        results = list(trials(numbers, seed, search))
        groups = {"all": results}
        for key, values in {"width": WIDTHS, "depth_ev": DEPTHS_EV, "place": PLACES}.items():
            for value in values:
                groups[f"{key} {value}"] = [trial for trial in results if trial[key] == value]
        for name, group in groups.items():
            found = sum(trial["found"] for trial in group)
            yield {"atoms": len(numbers), "holes": name, "planted": len(group), "found": found}


if __name__ == "__main__":
    report(rows())
