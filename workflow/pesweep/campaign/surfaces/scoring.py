"""Score one system's fits in float64, and keep what the figures need of its chosen ones."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pesweep.campaign.surfaces import contours
from pesweep.campaign.surfaces.choice import ENERGY_ONLY, chosen_fits
from pesweep.campaign.surfaces.grid import Fit
from pesweep.campaign.surfaces.plan import SCORES, SurfacesPlan
from pesweep.campaign.table import write_csv
from pesweep.data.dataset import Dataset, Floats
from pesweep.files import prefixed, write_arrays
from pesweep.fitting.result import FitResult
from pesweep.fitting.scores import FORCE_SCORES, assess, errors_mev, summarise
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.potential import uncertainty_in

CURVE_POINTS = 100


def score_system(plan: SurfacesPlan, name: str) -> None:
    """Write each of the `SCORES` of the system `name`."""
    data = Dataset.load(plan.dataset(name).require())
    rows, diverged = [], []
    parts: dict[str, list[pd.DataFrame]] = {table: [] for table in SCORES}
    for fit in plan.fits[name].values():
        if cause := plan.task(fit).divergence():
            failure = {"failed": True, "why_failed": cause, "path": str(plan.model_path(fit))}
            diverged.append(plan.columns(fit) | failure)
            continue
        path = plan.task(fit).require()
        result = FitResult.load(path, data, fit.spec)
        rows.append(_row(plan, fit, result) | {"path": str(path)})
        parts["curves"].append(_learning_curve(result).assign(path=str(path)))
    fits = pd.DataFrame(rows, columns=None if rows else ["method"])
    parts["fits"].append(fits)
    parts["diverged"].append(pd.DataFrame(diverged, columns=None if diverged else ["method"]))

    specs = {str(plan.model_path(fit)): fit.spec for fit in plan.fits[name].values()}
    to_rescore = {}
    for role, row in chosen_fits(fits).items():
        result = FitResult.load(Path(row["path"]), data, specs[row["path"]])
        for table, frame in _details(plan, name, result, role).items():
            parts[table].append(frame.assign(fit=role))
        if row["model"] == "schnet" and not role.endswith(ENERGY_ONLY):
            to_rescore[row["path"]] = data.positions[result.frames.test]
    for table, frames in parts.items():
        joined = pd.concat(frames) if frames else pd.DataFrame(columns=["fit"])
        write_csv(plan.scores_path(name, table), joined)
    _write_predictions(plan.chosen_path(name), to_rescore)


def _row(plan: SurfacesPlan, fit: Fit, result: FitResult) -> dict[str, Any]:
    assessment = assess(result)
    row = plan.columns(fit) | {
        "members_kept": len(result.histories),
        "best_step": max(history.best_step for history in result.histories),
        "failed": bool(assessment.problems),
    }
    for part, errors in assessment.errors.items():
        blanks = {name: np.nan for name in FORCE_SCORES if name not in errors}
        row |= {f"{part}_{name}": value for name, value in (errors | blanks).items()}
    test = result.data[result.frames.test]
    half = summarise(result.at_half_budget(), test)
    uncertainties = uncertainty_in(result.scored.outputs(test.positions, ["variance"]))
    return row | {
        "half_test_rmse_mev": half["rmse_mev"],
        "half_test_force_mae_mev_bohr": half.get("force_mae_mev_bohr", np.nan),
        "test_uncertainty_mev": 1000 * uncertainties.mean(),
        "why_failed": " ".join(assessment.problems),
    }


def _learning_curve(result: FitResult) -> pd.DataFrame:
    """The validation RMSE of the weights that a fit stopped at each step would have kept."""
    steps, loss, rmse, _ = np.transpose(result.histories[0].curve)
    improved = loss <= np.minimum.accumulate(loss)
    kept = np.maximum.accumulate(np.where(improved, np.arange(len(loss)), 0))
    shown = np.unique(np.geomspace(1, len(loss), CURVE_POINTS).round().astype(int)) - 1
    columns = {"step": steps.astype(int), "validation_rmse_mev": 1000 * rmse[kept]}
    return pd.DataFrame(columns).iloc[shown]


def _details(
    plan: SurfacesPlan, name: str, result: FitResult, role: str
) -> dict[str, pd.DataFrame]:
    """The error at each test point of a chosen fit, and its contours, by their tables' names."""
    data = result.data
    test = data[result.frames.test]
    energy, force = errors_mev(result.scored, test)
    heights = test.energies - data.energies.min()
    tables = {"energy_errors": pd.DataFrame({"above_lowest_ev": heights, "error_mev": energy})}
    if role.endswith(ENERGY_ONLY):
        return tables
    if force is not None and test.forces is not None:
        columns = {"reference_ev_bohr": test.forces.ravel(), "error_mev_bohr": force.ravel()}
        tables["force_errors"] = pd.DataFrame(columns)
    if reference := plan.reference_contour(name):
        shortest = plan.systems[name].shortest_third_bohr
        tables["contour"] = contours.beside_reference(result.potential, data, shortest, reference)
    elif len(data.numbers) == 3:
        tables["contour"] = contours.alone(result.potential, data)
    return tables


def _write_predictions(target: Path, positions: dict[str, Floats]) -> None:
    arrays: dict[str, Any] = {}
    for index, (path, frames) in enumerate(positions.items()):
        energies, forces = FittedPotential.load(Path(path)).predict(frames, forces=True)
        predicted = {"positions_bohr": frames, "energies_ev": energies, "forces_ev_bohr": forces}
        arrays |= prefixed(str(index), predicted)
    write_arrays(target, {"paths": list(positions)}, arrays)
