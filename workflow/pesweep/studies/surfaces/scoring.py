"""Score one system's fits in float64, and keep what the figures need of its chosen ones."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pesweep.analysis.tables import read_csv, write_csv
from pesweep.config.systems import Triatomic
from pesweep.data.dataset import Dataset, Floats
from pesweep.data.geometry import relax_angle
from pesweep.files import read_arrays, write_arrays
from pesweep.models.schnet.model import SchNet
from pesweep.models.schnet.predictor import Predictor
from pesweep.studies.surfaces.choice import chosen_fits
from pesweep.studies.surfaces.fitting import split
from pesweep.studies.surfaces.plan import Fit, SurfacesPlan

CONTOUR_COLUMNS = ["first_bohr", "second_bohr", "reference_ev", "fit_ev"]
CURVE_POINTS = 100
LARGE_FORCES = 0.95  # the quantile of |component| above which a force counts as large


def errors_mev(path: Path, data: Dataset, weights: str = "weights") -> tuple[Floats, Floats | None]:
    """Fit minus reference, for energies and for forces where the data has them."""
    predictor = Predictor(SchNet.load(path, weights), data.forces is not None)
    energies, forces = predictor(data.positions)
    force_errors = None if forces is None or data.forces is None else 1000 * (forces - data.forces)
    return 1000 * (energies - data.energies), force_errors


def _summary(prefix: str, path: Path, data: Dataset, weights: str = "weights") -> dict[str, float]:
    energy, force = errors_mev(path, data, weights)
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
    path, frames = plan.task(fit).require(), split(plan.config, fit, len(data))
    record, arrays = read_arrays(path)
    row = plan.columns(fit) | {"best_step": record["best_step"]}
    for name, members in frames._asdict().items():
        row |= _summary(name, path, data[members])
    half = _summary("half_test", path, data[frames.test], "half")
    row |= {name: half[name] for name in ("half_test_rmse_mev", "half_test_force_mae_mev_bohr")}
    return row | {"path": str(path)}, _learning_curve(arrays["curve"]).assign(path=str(path))


def _learning_curve(curve: Floats) -> pd.DataFrame:
    """The validation RMSE of the weights that a fit stopped at each step would have kept."""
    steps, loss, rmse = curve.T
    improved = loss <= np.minimum.accumulate(loss)
    kept = np.maximum.accumulate(np.arange(len(loss)) * improved)
    shown = np.unique(np.geomspace(1, len(loss), CURVE_POINTS).round().astype(int)) - 1
    columns = {"step": steps.astype(int), "validation_rmse_mev": 1000 * rmse[kept]}
    return pd.DataFrame(columns).iloc[shown]


def _contour(path: Path, system: Triatomic, table: Path, data: Dataset) -> pd.DataFrame:
    """Reference and fit over the two bonds, each with the angle relaxed on its own surface."""
    reference = read_csv(table).to_numpy()
    thirds = np.linalg.norm(data.positions[:, 1] - data.positions[:, 2], axis=-1)
    predict = Predictor(SchNet.load(path), forces=False)
    allowed = system.shortest_third_bohr, thirds.max()
    _, fitted = relax_angle(lambda x: predict(x)[0], reference[:, :2], allowed)
    return pd.DataFrame(np.column_stack([reference[:, [0, 1, 3]], fitted]), columns=CONTOUR_COLUMNS)


def score_system(plan: SurfacesPlan, name: str) -> None:
    system, data = plan.systems[name], Dataset.load(plan.datasets[name].require())
    by_path = {str(plan.model_path(fit)): fit for fit in plan.fits[name].values()}
    rows, curves = zip(*(_score(plan, fit, data) for fit in by_path.values()), strict=True)
    fits = pd.DataFrame(rows)
    tables = {
        "fits": fits,
        "curves": pd.concat(curves),
        "force_errors": pd.DataFrame(columns=["reference_ev_bohr", "error_mev_bohr"]),
        "contour": pd.DataFrame(columns=CONTOUR_COLUMNS),
    }
    energy_errors = []
    for role, row in chosen_fits(fits).items():
        path = Path(row["path"])
        test = data[split(plan.config, by_path[row["path"]], len(data)).test]
        energy, force = errors_mev(path, test)
        columns = {"fit": role, "above_lowest_ev": test.energies - data.energies.min()}
        energy_errors.append(pd.DataFrame(columns | {"error_mev": energy}))
        if role != "best":
            continue
        if force is not None and test.forces is not None:
            tables["force_errors"] = pd.DataFrame(
                {"reference_ev_bohr": test.forces.ravel(), "error_mev_bohr": force.ravel()}
            )
        if isinstance(system, Triatomic) and (reference := plan.relaxed_angle_path(name)):
            tables["contour"] = _contour(path, system, reference, data)
        energies, forces = Predictor(SchNet.load(path), True)(test.positions)
        predicted = {
            "positions_bohr": test.positions,
            "energies_ev": energies,
            "forces_ev_bohr": forces,
        }
        write_arrays(plan.chosen_path(name), {"path": str(path)}, predicted)
    for table, frame in (tables | {"energy_errors": pd.concat(energy_errors)}).items():
        write_csv(plan.scores_path(name, table), frame)
