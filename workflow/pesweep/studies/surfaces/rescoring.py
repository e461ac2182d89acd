"""Hold each system's chosen fit, as the kernel scored it, to SchNetPack."""

from importlib.metadata import version
from pathlib import Path

from pesweep.errors import PesweepError
from pesweep.files import read_arrays, write_json
from pesweep.models.schnet.model import SchNet
from pesweep.models.schnet.reference import TorchSchNet
from pesweep.studies.surfaces.plan import SurfacesPlan


def rescore(plan: SurfacesPlan, target: Path) -> None:
    tolerance, systems = plan.config.rescore_tolerance_mev, {}
    for name in plan.systems:
        record, kernel = read_arrays(plan.chosen_path(name))
        model = TorchSchNet(SchNet.load(Path(record["path"])))
        energies, forces = model.predict(kernel["positions_bohr"], forces=True)
        differences = {
            "energy_mev": 1000 * float(abs(energies - kernel["energies_ev"]).max()),
            "force_mev_bohr": 1000 * float(abs(forces - kernel["forces_ev_bohr"]).max()),
        }
        if not all(difference <= tolerance for difference in differences.values()):
            raise PesweepError(
                f"SchNetPack and the kernel disagree on {record['path']} by up to {differences}; "
                f"surfaces.rescore_tolerance_mev is {tolerance}"
            )
        systems[name] = {"path": record["path"], "largest_difference": differences}
    versions = {package: version(package) for package in ("torch", "schnetpack")}
    write_json(target, {"tolerance_mev": tolerance, "systems": systems, "versions": versions})
