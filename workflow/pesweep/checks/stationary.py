"""Minima and saddle points, with their harmonic frequencies."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from ase import units
from ase.data import atomic_masses_common
from scipy.linalg import null_space
from scipy.optimize import least_squares, minimize

from pesweep.checks.fragments import APART, splits
from pesweep.checks.holes import distinct
from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs
from pesweep.errors import PesweepError
from pesweep.potentials.fitted import FittedPotential
from pesweep.units import ANGSTROM_PER_BOHR

STARTS, MAX_EVALUATIONS = 15, 100
NUDGE_BOHR, SAME_BOHR, SPREAD_BOHR = 1e-4, 0.02, 0.15
STILL_EV_BOHR = 1e-7
SOFTEST_CM = 10.0  # anything softer is a ripple on an asymptote
# From the root of an eigenvalue in eV / (bohr² amu), to a wavenumber.
CM = units._hbar * units.m / np.sqrt(units._e * units._amu) / ANGSTROM_PER_BOHR / units.invcm


@dataclass(frozen=True)
class Stationary:
    positions: Floats
    energy_ev: float
    frequencies_cm: list[float]  # an imaginary one is negative

    @property
    def kind(self) -> str:
        return "saddle" if self.frequencies_cm[0] < 0 else "minimum"


def _slopes(potential: FittedPotential, flat: Floats) -> tuple[Floats, Floats]:
    energies, forces = potential.predict(flat.reshape(-1, len(potential.numbers), 3), True)
    assert forces is not None
    return energies.reshape(flat.shape[:-1]), -forces.reshape(flat.shape)


def _hessian(potential: FittedPotential, flat: Floats) -> Floats:
    nudges = NUDGE_BOHR * np.eye(len(flat))
    ahead, behind = _slopes(potential, flat + np.array([nudges, -nudges]))[1]
    return (ahead - behind + ahead.T - behind.T) / (4 * NUDGE_BOHR)


def frequencies(potential: FittedPotential, positions: Floats) -> Floats:
    """In cm⁻¹ for the commonest isotopes, without translations and rotations."""
    roots = np.sqrt(atomic_masses_common[list(potential.numbers)]).repeat(3)
    centred = positions - positions.mean(0)
    rigid = [
        np.ravel(x) for axis in np.eye(3) for x in (0 * centred + axis, np.cross(axis, centred))
    ]
    internal = null_space(np.array(rigid) * roots, rcond=1e-3) / roots[:, None]
    squares = np.linalg.eigvalsh(internal.T @ _hessian(potential, positions.ravel()) @ internal)
    return CM * np.sign(squares) * np.sqrt(abs(squares))


def _settle(potential: FittedPotential, start: Floats, downhill: bool) -> Floats | None:
    """Saddles are zeros of the gradient as minima are, so one solver finishes both."""
    flat = start.ravel()
    if downhill:  # within a box, since a hole would carry it off
        box = np.column_stack([flat - 3, flat + 3])
        flat = minimize(lambda x: _slopes(potential, x), flat, jac=True, bounds=box, tol=1e-12).x
    found = least_squares(
        lambda x: _slopes(potential, x)[1],
        flat,
        lambda x: _hessian(potential, x),
        method="lm",  # the others divide by the zero curvature of a translation
        x_scale=1.0,
        xtol=1e-12,
        max_nfev=MAX_EVALUATIONS,
    )
    return found.x.reshape(-1, 3) if abs(found.fun).max() < STILL_EV_BOHR else None


def find_stationary_points(
    potential: FittedPotential, rng: np.random.Generator
) -> list[Stationary]:
    """Those within the training range that are reached from training frames, from the lowest up."""
    numbers, domain = potential.numbers, potential.domain
    examples = domain.examples_bohr[np.argsort(domain.example_energies_ev)]
    widths = splits(numbers, examples)[0]
    slopes = np.linalg.norm(_slopes(potential, examples.reshape(len(examples), -1))[1], axis=1)
    flattest = np.argsort(slopes)
    # Barriers lie where a bond is stretched but not broken. Other frames would outnumber them.
    searches = [
        (np.arange(len(examples)), True),
        (rng.permutation(len(examples)), True),
        (flattest[widths[flattest] < APART], False),
        (flattest[(widths[flattest] > 1.1) & (widths[flattest] < 1.6)], False),
        (np.flatnonzero((widths > 1.1) & (widths < 1.6)), False),
    ]
    points = []
    for order, downhill in searches:
        starts = examples[order[: 10 * STARTS]]
        for start in starts[distinct(numbers, starts, SPREAD_BOHR)[:STARTS]]:
            # Shaken, since a frame in a plane or on a line would never leave it.
            end = None
            with suppress(PesweepError), np.errstate(all="ignore"):  # a search may run off to NaN
                end = _settle(potential, start + rng.normal(0, 0.01, start.shape), downhill)
            if end is None:
                continue
            distances, modes = Pairs(end[None]).distances, frequencies(potential, end)
            energies = potential.at_distances(distances, False)[0]
            genuine = abs(modes).min() > SOFTEST_CM and (modes < 0).sum() <= 1
            if genuine and domain.holds(distances, energies)[0]:
                points.append(Stationary(end, float(energies[0]), modes.tolist()))
    points.sort(key=lambda point: point.energy_ev)
    return [
        points[i] for i in distinct(numbers, np.array([p.positions for p in points]), SAME_BOHR)
    ]
