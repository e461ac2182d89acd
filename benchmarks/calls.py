"""Time one energy and gradient of a triatomic, from C and through ASE.

The models are single networks with random weights, which take as long as trained ones.
"""

import ctypes
import subprocess
import warnings
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import schnetpack as spk
from ase import Atoms

import pesweep
from pesweep.campaign.surfaces.grid import Fit
from pesweep.data.dataset import Dataset, named_targets
from pesweep.fitting.fit import untrained
from pesweep.fitting.recipe import recipe_fit
from pesweep.potentials.domain import Domain
from pesweep.potentials.fitted import FittedPotential
from timing import race, report, use_one_core

NUMBERS = (1, 17, 1)
FRAMES = np.random.default_rng(0).normal(0, 1.2, (20_000, 3, 3))
CONFIG, RECIPE = recipe_fit(NUMBERS, forces=False, seed=0)
SCHNET = Fit(system="", activation="swish", blocks=3, rho=1.0, partition=0)
FITS = {
    "pipnn": RECIPE,
    "schnet_swish": SCHNET,
    "schnet_shifted_softplus": replace(SCHNET, activation="shifted_softplus"),
}


def save(fit, path):
    data = Dataset(NUMBERS, 2 * FRAMES, named_targets(FRAMES[:, 0, 0]))
    model = untrained(CONFIG.protocol, fit, data)
    noise = np.random.default_rng(1).normal(0, 0.1, len(model.parameters()))
    members = (model.with_parameters(model.parameters() + noise),)
    FittedPotential(members, "none", Domain.of(data), fit.wall).save(path, {}, {})


def from_c(model):
    """The batch call is a plain loop over the single one."""
    source, *_ = pesweep.export(model, "c", model.parent)
    library = model.with_suffix(".so")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    batch = ctypes.CDLL(str(library)).pes_batch
    energies, gradients = np.empty(len(FRAMES)), np.empty_like(FRAMES)

    def run(count):
        for start in range(0, count, len(FRAMES)):
            batch(min(len(FRAMES), count - start), FRAMES.ctypes, energies.ctypes, gradients.ctypes)

    return run


def through_ase(calculator):
    atoms = Atoms(NUMBERS, calculator=calculator)

    def run(count):
        for positions in islice(cycle(FRAMES), count):
            atoms.positions = positions
            atoms.get_forces()
            atoms.get_potential_energy()

    return run


def schnetpacks_calculator(model):
    (path,) = pesweep.export(model, "schnetpack", model.parent)
    neighbours = spk.transform.MatScipyNeighborList(cutoff=50.0)
    return spk.interfaces.SpkCalculator(str(path), neighbours, energy_unit="eV")


def compare(name, fit, folder):
    save(fit, model := Path(folder, f"{name}.npz"))
    surface = pesweep.load(model)
    ways = {"c": from_c(model), "ase": through_ase(surface.calculator())}
    ways["python"] = lambda count: [
        surface.predict(NUMBERS, x) for x in islice(cycle(FRAMES), count)
    ]
    if fit.model == "schnet":
        ways["schnetpack"] = through_ase(schnetpacks_calculator(model))
    times = race(ways)
    ratio = {"ase_ratio": times["schnetpack"] / times["ase"]} if "schnetpack" in times else {}
    return {"model": name} | {f"{way}_us": x for way, x in times.items()} | ratio


if __name__ == "__main__":
    use_one_core()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        report(compare(name, fit, folder) for name, fit in FITS.items())
