"""100 ps at 500 K through ASE, on each model given: python dynamics.py OUT.csv MODEL ...

Each run conserves its energy, which is the median training energy plus the mean kinetic energy at
that temperature.
"""

import sys
import warnings

import numpy as np
from ase import Atoms, units
from ase.md.velocitydistribution import Stationary, ZeroRotation, thermalize_momenta
from ase.md.verlet import VelocityVerlet

import pesweep
from pesweep.data.elements import bond_lengths
from pesweep.data.pairs import Pairs
from pesweep.units import ANGSTROM_PER_BOHR
from timing import report

KELVIN, STEP_FS, SAMPLES, STEPS_PER_SAMPLE = 500, 1.0, 10_000, 10


def start(surface):
    domain = surface.potential.domain
    median = np.argsort(domain.example_energies_ev)[len(domain.examples_bohr) // 2]
    atoms = Atoms(surface.numbers, ANGSTROM_PER_BOHR * domain.examples_bohr[median])
    atoms.calc = surface.calculator()
    thermalize_momenta(atoms, KELVIN, rng=np.random.default_rng(0))
    Stationary(atoms)
    ZeroRotation(atoms)
    wanted = domain.vibrations * units.kB * KELVIN / 2
    atoms.set_momenta(atoms.get_momenta() * np.sqrt(wanted / atoms.get_kinetic_energy()))
    return atoms


def run(model):
    surface = pesweep.load(model)
    atoms = start(surface)
    dynamics, frames, kinetic, totals = VelocityVerlet(atoms, STEP_FS * units.fs), [], [], []
    for _ in range(SAMPLES):
        dynamics.run(STEPS_PER_SAMPLE)
        frames.append(atoms.positions / ANGSTROM_PER_BOHR)
        kinetic.append(atoms.get_kinetic_energy())
        totals.append(atoms.get_total_energy())
    distances = Pairs(np.array(frames)).distances
    bonds = distances[:, distances[0] < 1.25 * bond_lengths(surface.numbers)]
    tenths = np.array_split(totals, 10)
    return {
        "formula": atoms.get_chemical_formula(),
        "kelvin": 2 * np.mean(kinetic) / surface.potential.domain.vibrations / units.kB,
        "bonds": bonds.shape[1],
        "longest_over_mean_bond": (bonds / bonds.mean(0)).max(),
        "drift_mev": 1000 * (tenths[-1].mean() - tenths[0].mean()),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", pesweep.OutsideRangeWarning)
    report(map(run, sys.argv[2:]))
