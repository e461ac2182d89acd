"""The equivariant network from 6 to 30 atoms: a training step beside JAX's, and one call."""

import ctypes
import subprocess
import tempfile
import warnings
from itertools import count
from pathlib import Path

import numpy as np
from ase.build import molecule
from ase.collections import s22

import pesweep
from equivariant_peers import jax_steps
from pesweep.data.dataset import Dataset, named_targets
from pesweep.fitting.fit import untrained
from pesweep.fitting.spec import FitSpec
from pesweep.potentials.domain import Domain
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential
from pesweep.training.engine import Problem
from pesweep.training.kernel_soap_engine import KernelSoapEngine
from pesweep.units import ANGSTROM_PER_BOHR
from timing import race, report, use_one_core

MOLECULES = {
    "water dimer": s22["Water_dimer"],
    "ethanol": molecule("CH3CH2OH"),
    "benzene": molecule("C6H6"),
    "benzene and methane": s22["Benzene-methane_complex"],
    "adenine and thymine": s22["Adenine-thymine_complex_stack"],
}
LATE_STEP = 10_240  # by then SOAP finds new bases as seldom as it ever will


def shaken(atoms):
    """The labels are noise, since they have no bearing on the time."""
    rng = np.random.default_rng(0)
    positions = atoms.positions / ANGSTROM_PER_BOHR + rng.normal(0, 0.1, (64, len(atoms), 3))
    targets = named_targets(rng.normal(0, 0.1, 64), rng.normal(0, 0.5, positions.shape))
    return Dataset(tuple(atoms.numbers.tolist()), positions, targets)


def steps(spec, model, data):
    engine = KernelSoapEngine(Problem(model, data, spec.rho, spec.protocol))
    engine.cooling = lambda _: 1e-3
    batch, numbers = data[: engine.batch], count(LATE_STEP)

    def whole(repeats):
        for _ in range(repeats):
            step = next(numbers)
            engine.advance(step, step + 1)

    def gradient(repeats):
        for _ in range(repeats):
            engine.learner.forward(batch.positions)
            engine.learner.backward(batch.energies, batch.forces)
        engine.learner.gradient[:] = 0

    times = race({"step": whole, "gradient": gradient, "jax": jax_steps(model, batch, spec.rho)})
    return {
        "step_ms": times["step"] / 1e3,
        "gradient_ms": times["gradient"] / 1e3,
        "jax_over_step": times["jax"] / times["step"],
        "jax_over_gradient": times["jax"] / times["gradient"],
    }


def calls(atoms, model, data, folder):
    """Of an ensemble of two, as `pesweep fit` makes."""
    path = folder / "model.npz"
    FittedPotential((Ensemble([model, model]),), Domain.of(data)).save(path)
    surface, frames = pesweep.load(path), data.positions * ANGSTROM_PER_BOHR
    atoms = atoms.copy()
    atoms.pbc = False
    atoms.calc = surface.calculator()
    pesweep.export(path, "c", folder)
    build = ["gcc", "-O3", "-march=native", "-shared", "-fPIC", "pes.c", "-o", "pes.so", "-lm"]
    subprocess.run(build, cwd=folder, check=True)
    in_c, gradient = ctypes.CDLL(str(folder / "pes.so")).pes_energy, np.empty_like(frames[0])

    def through_ase(repeats):
        for repeat in range(repeats):
            atoms.positions[:] = frames[repeat % len(frames)]
            atoms.get_forces()

    def through_predict(repeats):
        surface.predict(atoms.numbers, frames[np.arange(repeats) % len(frames)])

    def through_c(repeats):
        for repeat in range(repeats):
            in_c(frames[repeat % len(frames)].ctypes, gradient.ctypes)

    return race({"ase_us": through_ase, "predict_us": through_predict, "c_us": through_c})


def rows():
    spec = FitSpec.of({"model": "equivariant", "rho": 0.1})
    for name, atoms in MOLECULES.items():
        data = shaken(atoms)
        model = untrained(spec, data)
        with tempfile.TemporaryDirectory() as folder:
            timed_calls = calls(atoms, model, data, Path(folder))
        yield {"molecule": name, "atoms": len(atoms)} | steps(spec, model, data) | timed_calls


if __name__ == "__main__":
    use_one_core()
    warnings.simplefilter("ignore", pesweep.OutsideRangeWarning)
    report(rows())
