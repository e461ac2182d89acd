"""Active learning against plain sampling, on frames of the reference that neither saw.

    python benchmarks/learning.py h3|water_dimer FOLDER

It prints rows for docs/results/learning.csv, and goes on from whatever is in FOLDER. The first
system needs gfortran, and the second tblite and the reference data.
"""

import csv
import os
import sys
import tempfile
import time
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator
from ase.optimize import BFGS
from ase.vibrations import Vibrations

import pesweep
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.studies.schnet.bkmp2 import Bkmp2
from pesweep.studies.schnet.systems import H3
from pesweep.units import ANGSTROM_PER_BOHR

REFERENCE = Path(os.environ.get("PESWEEP_REFERENCE_DATA", "../shared/data"))
POINTS = 1000


class Bkmp2Calculator(Calculator):
    implemented_properties = ("energy", "forces")

    def __init__(self):
        super().__init__()
        self.surface = Bkmp2()

    def calculate(self, atoms, *rest):
        super().calculate(atoms, *rest)
        energies, forces = self.surface(atoms.positions[None] / ANGSTROM_PER_BOHR)
        self.results = {"energy": energies[0], "forces": forces[0] / ANGSTROM_PER_BOHR}


def h3(folder):
    """The SchNet paper's Sobol points, all under 6 eV."""
    Atoms("H3", [[0, 0, 0], [0.742, 0, 0], [0.4, 3, 0]]).write(folder / "start.xyz")
    options = {"calculator": "__main__:Bkmp2Calculator", "ceiling": 6, "error": 0.1}
    return folder / "start.xyz", options, H3().build(folder)[0], np.inf


def water_dimer(folder):
    """The reference's points, of which those under 2 eV are judged."""
    data = read_labelled(REFERENCE / "water_dimer/points.extxyz.gz", Reading()).data
    options = {"calculator": "tblite.ase:TBLite", "arguments": {"verbosity": 0}, "ceiling": 2.5}
    start = ase.io.read(REFERENCE / "water_dimer/minimum.xyz")
    return REFERENCE / "water_dimer/minimum.xyz", options, data, start.get_potential_energy() + 2


def well_of(calculator):
    """The dimer's binding energy De in meV, and its harmonic frequencies in cm⁻¹."""
    bound = ase.io.read(REFERENCE / "water_dimer/minimum.xyz")
    apart = bound.copy()
    apart.positions[3:, 0] += 25
    energies = []
    for atoms in (apart, bound):
        atoms.calc = calculator
        BFGS(atoms, logfile=None).run(fmax=1e-4, steps=500)
        energies.append(atoms.get_potential_energy())
    with tempfile.TemporaryDirectory() as folder:
        vibrations = Vibrations(bound, name=folder, delta=0.003)
        vibrations.run()
        return 1000 * (energies[0] - energies[1]), vibrations.get_frequencies().real[6:]


def well_errors(system, surface):
    if system != "water_dimer":
        return {"de_error_mev": "", "worst_frequency_error_cm": ""}
    from tblite.ase import TBLite

    ours, theirs = well_of(surface.calculator()), well_of(TBLite(verbosity=0, accuracy=0.001))
    return {
        "de_error_mev": f"{ours[0] - theirs[0]:.2g}",
        "worst_frequency_error_cm": f"{abs(ours[1] - theirs[1]).max():.2g}",
    }


def row(system, sampling, model, test, seconds):
    surface = pesweep.load(model)
    predicted = surface.predict(test.numbers, ANGSTROM_PER_BOHR * test.positions)
    errors = 1000 * (predicted.energies - test.energies)
    return {
        "system": system,
        "sampling": sampling,
        "labels": POINTS,
        "test_frames": len(test),
        "rmse_mev": f"{np.sqrt(np.mean(errors**2)):.3g}",
        "mae_mev": f"{abs(errors).mean():.3g}",
        "holes": len(pesweep.check(model, seed=1).holes.positions),
        **well_errors(system, surface),
        "minutes": f"{seconds / 60:.1f}",
    }


def main(system, folder):
    folder.mkdir(parents=True, exist_ok=True)
    start, options, reference, top_ev = {"h3": h3, "water_dimer": water_dimer}[system](folder)
    order = np.random.default_rng(0).permutation(len(reference))
    plain, test = reference[order[:POINTS]], reference[order[POINTS:]]
    test = test[test.energies < top_ev]
    table = None
    for sampling in ("learn", "plain"):
        began = time.monotonic()
        model = folder / f"{sampling}.npz"
        if sampling == "learn":
            pesweep.learn(start, model, points=POINTS, verbose=True, **options)
        else:
            plain.save(folder / "plain_points.npz")
            pesweep.fit(folder / "plain_points.npz", model, refit=True)
        found = row(system, sampling, model, test, time.monotonic() - began)
        table = table or csv.DictWriter(sys.stdout, found)
        table.writerow(found)
        sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
