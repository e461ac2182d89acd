"""Time one energy and gradient of a triatomic, from C and through ASE.

The models are single networks with random weights, which take as long as trained ones.
"""

import ctypes
import subprocess
import warnings
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import schnetpack as spk
from ase import Atoms

import pesweep
from pesweep.data.dataset import Dataset, named_targets
from pesweep.fitting.fit import untrained
from pesweep.fitting.spec import FitSpec
from pesweep.potentials.domain import Domain
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsions import Wall
from recipes import recipe_spec
from timing import race, report, use_one_core

NUMBERS = (1, 17, 1)
FRAMES = np.random.default_rng(0).normal(0, 1.2, (20_000, 3, 3))
DATA = Dataset(NUMBERS, 2 * FRAMES, named_targets(FRAMES[:, 0, 0]))
SCHNET = {"model": "schnet", "blocks": 3}
SPECS = {
    "pipnn": recipe_spec(DATA),
    "schnet_swish": FitSpec.of(SCHNET | {"activation": "swish"}),
    "schnet_shifted_softplus": FitSpec.of(SCHNET | {"activation": "shifted_softplus"}),
}


def save(spec, path):
    model, domain = untrained(spec, DATA), Domain.of(DATA)
    noise = np.random.default_rng(1).normal(0, 0.1, len(model.parameters()))
    ensemble = Ensemble([model.with_parameters(model.parameters() + noise)])
    potential = FittedPotential((ensemble,), domain)
    if spec.wall is not None:
        potential += Wall.around(domain, spec.wall)
    potential.save(path)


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


def compare(name, spec, folder):
    save(spec, model := Path(folder, f"{name}.npz"))
    surface = pesweep.load(model)
    ways = {"c": from_c(model), "ase": through_ase(surface.calculator())}
    ways["python"] = lambda count: [
        surface.predict(NUMBERS, x) for x in islice(cycle(FRAMES), count)
    ]
    if spec.model.kind == "schnet":
        ways["schnetpack"] = through_ase(schnetpacks_calculator(model))
    times = race(ways)
    ratio = {"ase_ratio": times["schnetpack"] / times["ase"]} if "schnetpack" in times else {}
    return {"model": name} | {f"{way}_us": x for way, x in times.items()} | ratio


if __name__ == "__main__":
    use_one_core()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        report(compare(name, spec, folder) for name, spec in SPECS.items())
