"""Make a global surface of five atoms with GFN2-xTB: python formic_acid.py OUT.extxyz

Half of the draws are formic acid, twisted and shaken. The rest are collisions of H2O with CO, and
of H2 with CO2. It needs `tblite`.
"""

import sys

import ase.io
import numpy as np
from ase.build import molecule
from ase.calculators.calculator import CalculationFailed
from ase.calculators.singlepoint import SinglePointCalculator
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from tblite.ase import TBLite

FRAMES, CEILING_EV = 4000, 5.0
SHORTEST, LONGEST = 0.5, 8.0  # Å


def label(atoms):
    atoms.calc = TBLite(method="GFN2-xTB", verbosity=0, electronic_temperature=1500)
    results = {"energy": atoms.get_potential_energy(), "forces": atoms.get_forces()}
    atoms.calc = SinglePointCalculator(atoms, **results)
    return results["energy"]


def draw(rng):
    kind = rng.random()
    if kind < 0.5:
        atoms = molecule("HCOOH")
        atoms.set_dihedral(2, 1, 0, 3, rng.uniform(0, 360), indices=[3])
        atoms.positions += rng.normal(0, rng.uniform(0.03, 0.25), (5, 3))
    else:
        first, second = map(molecule, ("H2", "CO2") if kind > 0.75 else ("H2O", "CO"))
        for part in (first, second):
            turned = Rotation.random(rng=rng).apply(part.positions - part.positions.mean(0))
            part.positions = turned + rng.normal(0, rng.uniform(0.02, 0.15), turned.shape)
        second.positions += [1.6 + rng.exponential(1.2), 0, 0]
        atoms = first + second
    return atoms[np.argsort(-atoms.numbers, kind="stable")]


def frames():
    rng, kept = np.random.default_rng(0), []
    highest = label(molecule("HCOOH")) + CEILING_EV
    while len(kept) < FRAMES:
        atoms = draw(rng)
        distances = pdist(atoms.positions)
        if distances.min() < SHORTEST or distances.max() > LONGEST:
            continue
        try:
            if label(atoms) < highest:
                kept.append(atoms)
        except CalculationFailed:
            continue
    return kept


if __name__ == "__main__":
    ase.io.write(sys.argv[1], frames())
