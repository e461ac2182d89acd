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
from pesweep.files import prefixed, read_arrays, write_arrays
from pesweep.fitting.fit import split
from pesweep.potentials.fitted import FittedPotential
from pesweep.studies.schnet.systems import Triatomic

CURVE_POINTS = 100
LARGE_FORCES = 0.95  # the quantile of |component| above which a force counts as large


def errors_mev(potential: FittedPotential, data: Dataset) -> tuple[Floats, Floats | None]:
    """Fit minus reference, for energies and for forces where the data has them."""
    energies, forces = potential.predict(data.positions, data.forces is not None)
    force_errors = None if forces is None or data.forces is None else 1000 * (forces - data.forces)
    return 1000 * (energies - data.energies), force_errors


def _summary(prefix: str, potential: FittedPotential, data: Dataset) -> dict[str, float]:
    energy, force = errors_mev(potential, data)
    summary = {
        "rmse_mev": np.sqrt(np.square(energy).mean()),
        "max_error_mev": abs(energy).max(),
        "mean_error_mev": energy.mean(),
    }
    names = [f"force_{kind}_mev_bohr" for kind in ("mae", "rmse", "max_error", "large_bias")]
    values = [np.nan] * len(names)
    if force is not None and data.forces is not None:
        large = abs(data.forces) >= np.quantile(abs(data.forces), LARGE_FORCES)
        bias = (force * np.sign(data.forces))[large].mean()  # below 0: large forces come out weak
        values = [abs(force).mean(), np.sqrt(np.square(force).mean()), abs(force).max(), bias]
    summary |= dict(zip(names, values, strict=True))
    return {f"{prefix}_{name}": float(value) for name, value in summary.items()}


def _score(plan: SurfacesPlan, fit: Fit, data: Dataset) -> tuple[dict[str, Any], pd.DataFrame]:
    path, frames = plan.task(fit).require(), split(plan.config, fit, data)
    record, arrays = read_arrays(path)
    potential, test = FittedPotential.load(path), data[frames.test]
    row = plan.columns(fit) | {
        "members_kept": len(potential.members),
        "best_step": max(member["best_step"] for member in record["histories"]),
    }
    for name, members in frames._asdict().items():
        row |= _summary(name, potential, data[members])
    half = _summary("half_test", FittedPotential.load(path, "half"), test)
    row |= {name: half[name] for name in ("half_test_rmse_mev", "half_test_force_mae_mev_bohr")}
    row["test_uncertainty_mev"] = 1000 * potential.uncertainty(test.positions).mean()
    return row | {"path": str(path)}, _learning_curve(arrays["curve/0"]).assign(path=str(path))


def _learning_curve(curve: Floats) -> pd.DataFrame:
    """The validation RMSE of the weights that a fit stopped at each step would have kept."""
    steps, loss, rmse, _ = curve.T
    improved = loss <= np.minimum.accumulate(loss)
    kept = np.maximum.accumulate(np.arange(len(loss)) * improved)
    shown = np.unique(np.geomspace(1, len(loss), CURVE_POINTS).round().astype(int)) - 1
    columns = {"step": steps.astype(int), "validation_rmse_mev": 1000 * rmse[kept]}
    return pd.DataFrame(columns).iloc[shown]


def score_system(plan: SurfacesPlan, name: str) -> None:
    system, data = plan.systems[name], Dataset.load(plan.datasets[name].require())
    by_path = {str(plan.model_path(fit)): fit for fit in plan.fits[name].values()}
    rows, curves = zip(*(_score(plan, fit, data) for fit in by_path.values()), strict=True)
    fits = pd.DataFrame(rows)
    parts: dict[str, list[pd.DataFrame]] = {table: [] for table in SCORES}
    parts |= {"fits": [fits], "curves": list(curves)}
    to_rescore: dict[str, Floats] = {}
    for role, row in chosen_fits(fits).items():
        path, fit = Path(row["path"]), by_path[row["path"]]
        test = data[split(plan.config, fit, data).test]
        potential = FittedPotential.load(path)
        energy, force = errors_mev(potential, test)
        columns = {"above_lowest_ev": test.energies - data.energies.min(), "error_mev": energy}
        parts["energy_errors"].append(pd.DataFrame(columns).assign(fit=role))
        if role.endswith(ENERGY_ONLY):
            continue
        if force is not None and test.forces is not None:
            columns = {"reference_ev_bohr": test.forces.ravel(), "error_mev_bohr": force.ravel()}
            parts["force_errors"].append(pd.DataFrame(columns).assign(fit=role))
        if isinstance(system, Triatomic) and (reference := plan.relaxed_angle_path(name)):
            contour = contours.beside_reference(potential, data, system, reference)
            parts["contour"].append(contour.assign(fit=role))
        elif len(data.numbers) == 3:
            parts["contour"].append(contours.alone(potential, data).assign(fit=role))
        if fit.model == "schnet":
            to_rescore[str(path)] = test.positions
    for table, frames in parts.items():
        write_csv(
            plan.scores_path(name, table), pd.concat(frames or [pd.DataFrame(columns=["fit"])])
        )
    _write_predictions(plan.chosen_path(name), to_rescore)


def _write_predictions(target: Path, positions: dict[str, Floats]) -> None:
    arrays: dict[str, Any] = {}
    for index, (path, frames) in enumerate(positions.items()):
        energies, forces = FittedPotential.load(Path(path)).predict(frames, forces=True)
        predicted = {"positions_bohr": frames, "energies_ev": energies, "forces_ev_bohr": forces}
        arrays |= prefixed(str(index), predicted)
    write_arrays(target, {"paths": list(positions)}, arrays)
