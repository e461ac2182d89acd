"""Calculations that failed, and yet left a number: a zero, a huge value, or nonsense.

A frame is held against the others, and never against a fixed range alone, so that the top of a
repulsive wall, a dissociated molecule and the minimum of a relative scale all stay in.
"""

from dataclasses import replace

import numpy as np

from pesweep.data.dataset import FAR_EV, Bools, Dataset, Floats
from pesweep.data.neighbours import (
    MIN_DISTANCE_BOHR,
    energy_slopes,
    inverse_distances,
    nearest,
    pair_distances,
    sample,
)
from pesweep.data.repeats import with_repeats_grouped
from pesweep.data.symmetry import pair_kinds, ranked_distances

MIN_FRAMES = 8  # fewer have no bulk to stand out from
NEIGHBOURS = 5
MAX_COMPARISONS = 5 * 10**7  # of a suspect with another frame. Past that, the others are sampled
FAR_BELOW_EV = 3.0  # a real well has frames on its sides, so less is needed below than above
NOISE_EV = 2e-3
WALL_POWER = 12  # no wall is steeper than Lennard-Jones's
MAX_BINDING_EV_PER_ATOM = 6.0
MAX_SLOPE_EV_BOHR = 250.0


def failed_calculations(data: Dataset) -> Bools:
    """Which frames' labels are those of a failed calculation, or are not finite: (frames,)."""
    failed = ~np.isfinite(data.energies)
    if data.forces is not None:
        failed |= ~np.isfinite(data.forces).all((1, 2))
    # Each test sees only what the ones before have left, so gross failures cannot hide others.
    for test in _far_from_the_bulk, _placeholders, _huge_forces:
        left = np.flatnonzero(~failed)
        if len(left) >= MIN_FRAMES:
            failed[left] = test(data[left] if failed.any() else data)
    return failed


def highest_plausible(bulk: Dataset, positions: Floats) -> Floats:
    """The most in eV that each geometry's energy could be, given the sound frames `bulk`.

    It is far above those only where atoms are closer than they are there, or further apart.
    """
    lowest = bulk.energies.min()
    height = bulk.energies.max() - lowest + FAR_EV
    known = _ranked(bulk.numbers, bulk.positions)
    distances = _ranked(bulk.numbers, positions)
    kinds = np.array(pair_kinds(bulk.numbers))
    shortest = known.min(0)
    shortest_of_kind = np.array([shortest[kinds == kind].min() for kind in kinds])
    compression = (shortest_of_kind / distances).max(1)
    broken = (distances > 1.2 * known.max(0)).any(1)
    binding = np.where(broken, MAX_BINDING_EV_PER_ATOM * len(bulk.numbers), 0)
    return lowest + height * np.maximum(1, 3 * compression**WALL_POWER) + binding


def _ranked(numbers: tuple[int, ...], positions: Floats) -> Floats:
    return ranked_distances(numbers, pair_distances(positions).clip(MIN_DISTANCE_BOHR))


def _far_from_the_bulk(data: Dataset) -> Bools:
    energies = data.energies
    # A value counts once, so that many failures which share one cannot become the bulk.
    values, counts = np.unique(energies, return_counts=True)
    if len(values) < MIN_FRAMES / 2:
        return np.zeros(len(data), bool)
    centre = np.median(values)
    spread = 10 * np.median(abs(values - centre))
    above = energies > centre + spread + FAR_EV
    below = energies < centre - spread - FAR_BELOW_EV
    failed = above | below
    if not failed.any():
        return failed

    bulk = data[sample(np.flatnonzero(~failed))]
    if above.any():
        failed[above] = energies[above] > highest_plausible(bulk, data.positions[above])
    # A little below the bulk, a shape that is not among its shapes may be a deeper isomer.
    slightly_below = below & (energies > centre - spread - FAR_EV)
    if slightly_below.any():
        known = _ranked(data.numbers, bulk.positions)
        distances = _ranked(data.numbers, data.positions[slightly_below])
        familiar = (0.9 * known.min(0) < distances) & (distances < 1.1 * known.max(0))
        failed[slightly_below] = familiar.all(1)
    failed &= ~_on_a_smooth_slope(data, failed, centre, spread)

    # No wall or well gives exactly zero, or exactly one energy for different shapes.
    far = (values > centre + spread + FAR_EV) | np.isin(values, energies[failed])
    for value in values[far & ((counts > 1) | (values == 0))]:
        alike = energies == value
        if not failed[alike].all():
            failed[alike] |= value == 0 or _count_shapes(data[alike]) > 1
    return failed


def _on_a_smooth_slope(data: Dataset, suspects: Bools, centre: float, spread: float) -> Bools:
    """The suspects that other energies lead up to, and that have a neighbour about as far out."""
    offsets = data.energies - centre
    connected = np.zeros(len(data), bool)
    for side in offsets, -offsets:
        heights = np.unique(np.append(side[side > 0], spread))
        breaks = np.diff(heights) > heights[:-1] + FAR_BELOW_EV
        connected |= (side > 0) & (side <= heights[:-1][breaks].min(initial=np.inf))
    rows = np.flatnonzero(suspects & connected)
    smooth = np.zeros(len(data), bool)
    if len(rows):
        others = sample(np.arange(len(data)), MAX_COMPARISONS // len(rows))
        shapes = 1 / _ranked(data.numbers, data.positions)
        around = others[nearest(shapes[rows], shapes[others], 3)[0]]
        as_far_out = offsets[around] / offsets[rows, None] > 1 / 3
        smooth[rows] = (as_far_out & (around != rows[:, None])).any(1)
    return smooth


def _count_shapes(data: Dataset) -> int:
    groups = with_repeats_grouped(replace(data, groups=None)).groups
    assert groups is not None
    return int(groups.max()) + 1


def _placeholders(data: Dataset) -> Bools:
    """Frames with an energy of exactly 0, or no force at all, that their neighbours contradict."""
    zero_energy = data.energies == 0
    zero_forces = np.zeros(len(data), bool) if data.forces is None else ~data.forces.any((1, 2))
    sound = ~zero_energy & ~zero_forces
    failed = np.zeros(len(data), bool)
    if sound.all() or sound.sum() < NEIGHBOURS:
        return failed
    others = data[sample(np.flatnonzero(sound), MAX_COMPARISONS // (~sound).sum())]
    for suspects, stationary in (zero_forces, True), (zero_energy & ~zero_forces, False):
        if suspects.any():
            failed[suspects] = _judged_together(data[suspects], others, stationary)
    return failed


def _judged_together(suspects: Dataset, others: Dataset, stationary: bool) -> Bools:
    here, there = inverse_distances(suspects.positions), inverse_distances(others.positions)
    around = nearest(here, there, NEIGHBOURS)[0]
    rises = others.energies[around] - suspects.energies[:, None]
    if stationary:
        # From a true stationary point, the energy rises by half of the slope times the step.
        needed, places = np.unique(around, return_inverse=True)
        slopes = energy_slopes(others[needed])[places.reshape(around.shape)]
        expected = (slopes * (there[around] - here[:, None])).sum(2) / 2
        misfit = np.median(abs(rises - expected), axis=1)
        failed = misfit > NOISE_EV + 0.1 * abs(rises).mean(1)
    else:
        scatter = np.ptp(rises, axis=1)
        failed = abs(rises).min(1) > NOISE_EV + 2 * scatter
        # With many atoms, the neighbours of a true minimum are all high up, and say nothing.
        if _count_shapes(suspects) == 1:
            failed &= (scatter < others.energies.std()) | (np.median(rises, axis=1) < 0)
    on_plateau = np.median(abs(rises), axis=1) < NOISE_EV
    zeros = ~on_plateau & (suspects.energies == 0)
    if zeros.any() and _count_shapes(suspects[zeros]) > 2 + 10 * _zeros_by_chance(others.energies):
        failed |= zeros
    # Where some are plainly placeholders, so are the rest.
    if failed.sum() > (~on_plateau).sum() / 4:
        return failed | (~on_plateau & np.isin(suspects.energies, suspects.energies[failed]))
    return failed


def _zeros_by_chance(energies: Floats) -> float:
    """How many frames would be rounded to exactly 0, from how the other energies are spaced."""
    resolution = np.diff(np.unique(energies)).min(initial=np.inf)
    lowest = np.sort(abs(energies))[:20]
    return float(len(lowest) * resolution / lowest[-1])


def _huge_forces(data: Dataset) -> Bools:
    if data.forces is None:
        return np.zeros(len(data), bool)
    largest = abs(data.forces).max((1, 2))
    # Beside the others, so that a wrong unit of force is left for the audit to name.
    failed = largest > max(MAX_SLOPE_EV_BOHR, 100 * np.median(largest))
    if failed.any():
        height = data.energies[failed] - data.energies.min()
        steepest = 10 * WALL_POWER * height * inverse_distances(data.positions[failed]).max(1)
        failed[failed] = largest[failed] > MAX_SLOPE_EV_BOHR + steepest
    return failed
