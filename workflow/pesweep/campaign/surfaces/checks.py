"""The dynamics check of each method's chosen fit, and its tables."""

import logging
import re
from pathlib import Path
from typing import Any

import pandas as pd

from pesweep.campaign.surfaces.choice import picked
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.campaign.table import read_csv
from pesweep.checks.effort import usual_effort
from pesweep.checks.report import Check
from pesweep.checks.text import faults_in_words, point_in_words
from pesweep.files import read_json, write_json
from pesweep.outputs import note_as_written, set_aside_if_edited
from pesweep.potentials.fitted import FittedPotential

log = logging.getLogger(__name__)


def check_system(plan: SurfacesPlan, name: str) -> None:
    """Check the fit that validation picks for each of a system's methods.

    The best of them writes into `check/`, and each of the others into a folder within it.
    """
    fits = read_csv(plan.scores_path(name, "fits"))
    checks = []
    for method, rows in fits.groupby("method", sort=False):
        path = picked(rows)["path"]
        folder = plan.checks_path(name).parent
        if path != picked(fits)["path"]:
            folder /= "_".join(re.findall(r"\w+", method.lower().replace("-", "")))
        potential = FittedPotential.load(Path(path))
        check = Check.of(potential, effort=usual_effort(potential))
        doubtful = folder / "doubtful.extxyz"
        if kept := set_aside_if_edited(doubtful):
            log.warning("%s was not as pesweep wrote it, and is kept as %s", doubtful, kept)
        check.write(folder)
        note_as_written(doubtful)
        about = {"method": method, "path": path, "doubtful": str(doubtful)}
        checks.append(about | check.as_dict())
    write_json(plan.checks_path(name), {"checks": checks})


def check_tables(plan: SurfacesPlan, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of the tables of dynamics, asymptotes and stationary points."""
    rows: dict[str, list[dict[str, Any]]] = {
        "dynamics": [],
        "asymptotes": [],
        "stationary_points": [],
    }
    if plan.config.check:
        by_path = fits.set_index("path")
        for name in plan.systems:
            for check in read_json(plan.checks_path(name))["checks"]:
                about = {"system": name, "method": check["method"]}
                rows["dynamics"].append(about | _dynamics(check, by_path.loc[check["path"]]))
                rows["asymptotes"] += [about | row for row in _asymptotes(check)]
                rows["stationary_points"] += [about | row for row in _stationary_points(check)]
    return {name: pd.DataFrame(x, columns=None if x else ["system"]) for name, x in rows.items()}


def _above_lowest(check: dict[str, Any], energy_ev: float | None) -> float | None:
    return None if energy_ev is None else energy_ev - check["lowest_training_ev"]


def _dynamics(check: dict[str, Any], fit: pd.Series) -> dict[str, Any]:
    holes, runs = check["holes"], check["trajectories"]
    return {
        "test_rmse_mev": fit["test_rmse_mev"],
        "fit_failed": fit["failed"],
        "check_failed": not check["passed"],
        "holes": holes["count"],
        "deepest_hole_ev": holes["deepest_ev"],
        "lowest_ev": _above_lowest(check, holes["lowest_ev"]),
        "lowest_squeezed_ev": _above_lowest(check, holes["lowest_squeezed_ev"]),
        **{key: value for key, value in runs.items() if key.endswith(("ev", "share"))},
        "total_ev": _above_lowest(check, runs["total_ev"]),
        "why_check_failed": faults_in_words(check),
        "path": check["path"],
        "doubtful": check["doubtful"],
    }


def _asymptotes(check: dict[str, Any]) -> list[dict[str, Any]]:
    return [x | {"energy_ev": _above_lowest(check, x["energy_ev"])} for x in check["asymptotes"]]


def _stationary_points(check: dict[str, Any]) -> list[dict[str, Any]]:
    rows = []
    for point in check["stationary_points"]:
        distances, frequencies = point_in_words(point)
        rows.append(
            {
                "kind": point["kind"],
                "energy_mev": 1000 * (point["energy_ev"] - check["lowest_training_ev"]),
                "distances_bohr": distances,
                "frequencies_cm": frequencies,
            }
        )
    return rows
