"""Time one energy and gradient of a triatomic, from C and through ASE: python calls.py RESULT.csv

The models are single networks with random weights, which take as long as trained ones.
"""

import csv
import ctypes
import os
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import schnetpack as spk
import torch
from ase import Atoms

import pesweep
from pesweep.data.dataset import Dataset
from pesweep.models.domain import Domain
from pesweep.models.potential import Potential
from pesweep.studies.surfaces.fit import Fit
from pesweep.studies.surfaces.fitting import untrained
from pesweep.studies.surfaces.recipe import recipe_fit

NUMBERS, ROUNDS = (1, 17, 1), 5
FRAMES = np.random.default_rng(0).normal(0, 1.2, (20_000, 3, 3))
CONFIG, RECIPE = recipe_fit(NUMBERS, forces=False, seed=0)
SCHNET = Fit(system="", activation="swish", blocks=3, rho=1.0, partition=0)
FITS = {
    "pipnn": RECIPE,
    "schnet_swish": SCHNET,
    "schnet_shifted_softplus": replace(SCHNET, activation="shifted_softplus"),
}


def save(fit, path):
    data = Dataset(NUMBERS, 2 * FRAMES, FRAMES[:, 0, 0])
    model = untrained(CONFIG.protocol, fit, data)
    noise = np.random.default_rng(1).normal(0, 0.1, len(model.parameters()))
    members = (model.with_parameters(model.parameters() + noise),)
    Potential(members, "none", Domain.of(data), fit.wall).save(path, {}, {})


def from_c(model):
    """The batch call is a plain loop over the single one."""
    source, *_ = pesweep.export(model, "c", model.parent)
    library = model.with_suffix(".so")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    batch = ctypes.CDLL(str(library)).pes_batch
    energies, gradients = np.empty(len(FRAMES)), np.empty_like(FRAMES)
    return lambda count: batch(count, FRAMES.ctypes, energies.ctypes, gradients.ctypes), len(FRAMES)


def through_ase(calculator, calls):
    atoms = Atoms(NUMBERS, calculator=calculator)

    def run(count):
        for positions in FRAMES[:count]:
            atoms.positions = positions
            atoms.get_forces()
            atoms.get_potential_energy()

    return run, calls


def schnetpacks_calculator(model):
    (path,) = pesweep.export(model, "schnetpack", model.parent)
    neighbours = spk.transform.MatScipyNeighborList(cutoff=50.0)
    return spk.interfaces.SpkCalculator(str(path), neighbours, energy_unit="eV")


def microseconds(run, count):
    run(10)
    begin = time.perf_counter()
    run(count)
    return 1e6 * (time.perf_counter() - begin) / count


def compare(name, fit, folder):
    save(fit, model := Path(folder, f"{name}.npz"))
    ways = {"c": from_c(model), "ase": through_ase(pesweep.load(model).calculator(), 3000)}
    if fit.model == "schnet":
        ways["schnetpack"] = through_ase(schnetpacks_calculator(model), 300)
    rounds = [[microseconds(*way) for way in ways.values()] for _ in range(ROUNDS)]
    times = dict(zip(ways, map(median, zip(*rounds, strict=True)), strict=True))
    row = {"model": name} | {f"{way}_us": round(x, 2) for way, x in times.items()}
    if "schnetpack" in times:
        row["ratio"] = round(times["schnetpack"] / times["ase"], 1)
    print(row)
    return row


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        rows = [compare(name, fit, folder) for name, fit in FITS.items()]
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[-1]))
        writer.writeheader()
        writer.writerows(rows)
