"""Each system's dynamics check, and its tables."""

from pathlib import Path

import pandas as pd

from pesweep.campaign.surfaces.choice import picked
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.campaign.table import read_csv
from pesweep.checks.report import Check, point_in_words
from pesweep.files import read_json
from pesweep.potentials.fitted import FittedPotential


def check_tables(plan: SurfacesPlan, fits: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
    """Rows for the systems, for their asymptotes, and for their stationary points."""
    systems, asymptotes, points = [], [], []
    for name in plan.systems if plan.config.check else ():
        found, system = read_json(plan.check_folder(name) / "check.json"), {"system": name}
        holes, runs, zero = found["holes"], found["trajectories"], found["lowest_training_ev"]
        for part, key in [(runs, "total_ev"), *((one, "energy_ev") for one in found["asymptotes"])]:
            part[key] -= zero
        systems.append(
            system
            | {"holes": holes["count"]}
            | {key: holes[key] - zero for key in ("lowest_ev", "lowest_squeezed_ev")}
            | {key: x for key, x in runs.items() if key.endswith(("ev", "share"))}
            | {"path": picked(fits[fits["system"] == name])["path"]}
        )
        asymptotes += [system | one for one in found["asymptotes"]]
        for point in found["stationary_points"]:
            words = dict(
                zip(["distances_bohr", "frequencies_cm"], point_in_words(point), strict=True)
            )
            energies = {"energy_mev": 1000 * (point["energy_ev"] - zero)}
            points.append(system | {"kind": point["kind"]} | energies | words)
    return tuple(
        pd.DataFrame(x, columns=None if x else ["system"]) for x in (systems, asymptotes, points)
    )


def check_system(plan: SurfacesPlan, name: str) -> None:
    """Check the fit that validation picks among all of a system's."""
    path = picked(read_csv(plan.scores_path(name, "fits")))["path"]
    Check.of(FittedPotential.load(Path(path))).write(plan.check_folder(name))
