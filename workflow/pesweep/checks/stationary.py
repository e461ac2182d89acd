"""Minima and saddle points, with their harmonic frequencies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from ase import units
from ase.data import atomic_masses_common
from scipy.linalg import null_space
from scipy.optimize import least_squares, minimize

from pesweep.checks.fragments import APART, splits
from pesweep.checks.monitor import Checkable, Monitor
from pesweep.checks.selection import distinct
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.units import ANGSTROM_PER_BOHR

MAX_STARTS = 15  # of each kind
MAX_EVALUATIONS = 100
MIN_START_GAP_BOHR = 0.15
STRETCHED = 1.1, 1.6  # the usual bond lengths between which a bond is breaking
MAX_SHIFT_BOHR = 3.0
FINITE_STEP_BOHR = 1e-4
SAME_BOHR = 0.02
MAX_GRADIENT_EV_BOHR = 1e-7
MIN_FREQUENCY_CM = 10.0  # anything softer is a ripple on an asymptote
# From the root of an eigenvalue in eV / (bohr² amu), to a wavenumber.
CM = units._hbar * units.m / np.sqrt(units._e * units._amu) / ANGSTROM_PER_BOHR / units.invcm


@dataclass(frozen=True)
class Stationary:
    """A minimum or a first-order saddle point.

    Attributes:
        positions: In bohr, (atoms, 3).
        energy_ev: On the data's zero.
        frequencies_cm: From the lowest up. An imaginary one is negative.
    """

    positions: Floats
    energy_ev: float
    frequencies_cm: list[float]

    @property
    def kind(self) -> str:
        """Either "minimum" or "saddle"."""
        return "saddle" if self.frequencies_cm[0] < 0 else "minimum"


def find_stationary_points(monitor: Monitor, rng: np.random.Generator) -> list[Stationary]:
    """Those that are reached from training frames, from the lowest up.

    A point that lies in a hole or outside the training range is left out.
    """
    points = []
    for start, downhill in _starts(monitor, rng):
        # Shaken, since a frame in a plane or on a line would never leave it.
        end = _converge(monitor, start + rng.normal(0, 0.01, start.shape), downhill)
        if end is None:
            continue
        found = monitor.evaluate(end[None], forces=False)
        in_range = monitor.domain.holds(Pairs(end[None]).distances, found.energies)
        if found.in_hole[0] or not in_range[0]:
            continue
        modes = frequencies(monitor, end)
        if abs(modes).min() > MIN_FREQUENCY_CM and (modes < 0).sum() <= 1:
            points.append(Stationary(end, float(found.energies[0]), modes.tolist()))
    points.sort(key=lambda point: point.energy_ev)
    positions = np.array([point.positions for point in points])
    return [points[i] for i in distinct(monitor.numbers, positions, SAME_BOHR)]


def frequencies(potential: Checkable, positions: Floats) -> Floats:
    """The harmonic frequencies in cm⁻¹ at `positions`, (atoms, 3) in bohr.

    They are for the commonest isotopes, without translations and rotations, and from the lowest
    up. An imaginary one is negative.
    """
    root_masses = np.sqrt(atomic_masses_common[list(potential.numbers)]).repeat(3)
    centred = positions - positions.mean(0)
    translations = [np.tile(axis, len(positions)) for axis in np.eye(3)]
    rotations = [np.cross(axis, centred).ravel() for axis in np.eye(3)]
    rigid = np.array(translations + rotations) * root_masses
    internal = null_space(rigid, rcond=1e-3) / root_masses[:, None]
    squares = np.linalg.eigvalsh(internal.T @ hessian(potential, positions.ravel()) @ internal)
    return CM * np.sign(squares) * np.sqrt(abs(squares))


def _starts(potential: Monitor, rng: np.random.Generator) -> Iterator[tuple[Floats, bool]]:
    """Training frames to start from, and whether to go downhill from each."""
    numbers, domain = potential.numbers, potential.domain
    examples = domain.examples_bohr[np.argsort(domain.example_energies_ev)]
    widths, _ = splits(numbers, examples)
    _, gradients = _energy_and_gradient(potential, examples.reshape(len(examples), -1))
    flattest = np.argsort(np.linalg.norm(gradients, axis=1))
    whole = widths < APART
    # Barriers lie where a bond is stretched but not broken. Other frames would outnumber them.
    stretched = (widths > STRETCHED[0]) & (widths < STRETCHED[1])
    searches = [
        (np.arange(len(examples)), True),
        (rng.permutation(len(examples)), True),
        (flattest[whole[flattest]], False),
        (flattest[stretched[flattest]], False),
        (np.flatnonzero(stretched), False),
    ]
    for order, downhill in searches:
        frames = examples[order[: 10 * MAX_STARTS]]
        for index in distinct(numbers, frames, MIN_START_GAP_BOHR)[
            : potential.share_of(MAX_STARTS)
        ]:
            yield frames[index], downhill


def _converge(potential: Checkable, start: Floats, downhill: bool) -> Floats | None:
    """Saddles are zeros of the gradient as minima are, so one solver finishes both."""
    flat = start.ravel()
    if downhill:
        # Within a box, since a hole would carry it off.
        box = np.column_stack([flat - MAX_SHIFT_BOHR, flat + MAX_SHIFT_BOHR])
        flat = minimize(
            lambda x: _energy_and_gradient(potential, x), flat, jac=True, bounds=box, tol=1e-12
        ).x
    found = least_squares(
        lambda x: _energy_and_gradient(potential, x)[1],
        flat,
        lambda x: hessian(potential, x),
        method="lm",  # the others divide by the zero curvature of a translation
        x_scale=1.0,
        xtol=1e-12,
        max_nfev=MAX_EVALUATIONS,
    )
    if abs(found.fun).max() < MAX_GRADIENT_EV_BOHR:
        return found.x.reshape(-1, 3)
    return None


def _energy_and_gradient(potential: Checkable, flat: Floats) -> tuple[Floats, Floats]:
    """For coordinates in one row, (..., atoms × 3), as SciPy has them."""
    energies, forces = potential.predict(flat.reshape(-1, len(potential.numbers), 3), True)
    assert forces is not None
    return energies.reshape(flat.shape[:-1]), -forces.reshape(flat.shape)


def hessian(potential: Checkable, flat: Floats) -> Floats:
    """In eV/bohr², at coordinates in one row, by central differences of the gradient."""
    steps = FINITE_STEP_BOHR * np.eye(len(flat))
    _, gradients = _energy_and_gradient(potential, flat + np.array([steps, -steps]))
    differences = (gradients[0] - gradients[1]) / (2 * FINITE_STEP_BOHR)
    return (differences + differences.T) / 2
