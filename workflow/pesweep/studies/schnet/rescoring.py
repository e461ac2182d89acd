"""Hold each system's chosen SchNet fit, as the kernel scored it, to SchNetPack."""

from importlib.metadata import version
from pathlib import Path

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.errors import PesweepError
from pesweep.files import read_arrays, under, write_json
from pesweep.models.schnet.reference import TorchSchNet
from pesweep.potentials.fitted import FittedPotential
from pesweep.studies.schnet.plan import PaperPlan


def _by_schnetpack(potential: FittedPotential, positions: Floats) -> tuple[Floats, Floats]:
    """Energies and forces, with SchNetPack in the place of the kernel."""
    each = [TorchSchNet(member).predict(positions, True) for member in potential.ensemble.members]
    energies, forces = (np.mean(values, 0) for values in zip(*each, strict=True))
    for term in potential.added:
        outputs = term.outputs(positions, ["forces"])
        energies += outputs["energy"]
        forces += outputs["forces"]
    return energies, forces


def rescore(plan: PaperPlan, target: Path) -> None:
    """Write the largest differences to `target`, or raise if one is past the tolerance."""
    tolerance = plan.config.rescore_tolerance_mev
    found = {}
    for name in plan.systems:
        record, arrays = read_arrays(plan.chosen_path(name))
        for index, path in enumerate(record["paths"]):
            kernel = under(str(index), arrays)
            potential = FittedPotential.load(Path(path))
            energies, forces = _by_schnetpack(potential, kernel["positions_bohr"])
            found[path] = differences = {
                "energy_mev": 1000 * float(abs(energies - kernel["energies_ev"]).max()),
                "force_mev_bohr": 1000 * float(abs(forces - kernel["forces_ev_bohr"]).max()),
            }
            if not all(difference <= tolerance for difference in differences.values()):
                raise PesweepError(
                    f"SchNetPack and the kernel disagree on {path} by up to {differences}; "
                    f"surfaces.rescore_tolerance_mev is {tolerance}"
                )
    versions = {package: version(package) for package in ("torch", "schnetpack")}
    write_json(
        target, {"tolerance_mev": tolerance, "largest_differences": found, "versions": versions}
    )
