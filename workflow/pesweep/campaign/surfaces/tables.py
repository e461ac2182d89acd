"""A grid's tables, from each system's scores."""

import numpy as np
import pandas as pd

from pesweep.campaign.surfaces.axes import AXES, MODEL_AXES
from pesweep.campaign.surfaces.checks import check_tables
from pesweep.campaign.surfaces.choice import axes_of, picked
from pesweep.campaign.surfaces.comparisons import comparisons
from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.campaign.table import Table, read_csv
from pesweep.data.dataset import Dataset
from pesweep.errors import PesweepError
from pesweep.files import read_record
from pesweep.fitting.split import split
from pesweep.fitting.start import Start

WINDOWS = 6
OVER_PARTITIONS = (
    "The best of the partitions, which papers often print, flatters. Beside it are their median, "
    "the worst, and the fit that validation picks. A failed fit diverged, hardly beats a "
    "constant, or has hardly begun its training."
)


# Without these, an axis that some fits lack would be read as floats, and layers "20" as a number.
WHOLE_AXES = [name for name, field in MODEL_AXES.items() if field.annotation is int]
TEXT_AXES = [name for name, field in MODEL_AXES.items() if field.annotation is str]
AXIS_TYPES = dict.fromkeys([*WHOLE_AXES, "train_size", "members"], "Int64")
AXIS_TYPES |= dict.fromkeys(TEXT_AXES, "str")


def read_scores(plan: SurfacesPlan, table: str) -> pd.DataFrame:
    """One of `plan.SCORES`, for all systems together."""
    paths = {name: plan.scores_path(name, table) for name in plan.systems}
    parts = [read_csv(path, AXIS_TYPES).assign(system=name) for name, path in paths.items()]
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


def with_budget(plan: SurfacesPlan, rows: pd.DataFrame) -> pd.DataFrame:
    """In the display unit. A CSV has no caption, so its last columns say what budget it is from."""
    budget = {} if "steps" in rows else plan.budgets()
    converted = UNITS[plan.config.display_unit].convert(rows)
    return converted.assign(**budget, partitions=plan.partitions)


def build_tables(plan: SurfacesPlan) -> dict[str, Table]:
    """Each of `plan.TABLES`, by its name."""

    def table(title: str, caption: str, rows: pd.DataFrame) -> Table:
        return Table(title, caption, with_budget(plan, rows))

    trained = read_scores(plan, "fits")
    if trained.empty:
        raise PesweepError("Every fit diverged, so there are no tables; see `pesweep status`.")
    fits = _with_diverged(plan, trained)
    checks = check_tables(plan, trained)
    forces = {
        "mae_{}_mev_bohr": "test_force_mae_mev_bohr",
        "rmse_{}_mev_bohr": "test_force_rmse_mev_bohr",
    }
    with_forces = [name for name, system in plan.systems.items() if system.has_forces]
    return {
        "energy": table(
            "Test energy RMSE", OVER_PARTITIONS, _by_setting(fits, {"rmse_{}_mev": "test_rmse_mev"})
        ),
        "forces": table(
            "Test force MAE and RMSE",
            f"Over all Cartesian components. {OVER_PARTITIONS}",
            _by_setting(fits[fits["system"].isin(with_forces)], forces),
        ),
        "comparisons": table(
            "Paired comparisons",
            "The first value's test error (energy RMSE, or force MAE) over the second's, on each "
            "shared partition: the median, the range, and how many partitions agree. It is "
            "resolved only if all of at least three agree, and the order was the same at half the "
            "budget.",
            comparisons(trained),
        ),
        "dynamics": table(
            "The chosen fits: errors, holes and trajectories",
            "For the fit that validation picks for each method: its test error, whether it or "
            "its check failed, the holes found, the lowest energy met, also with a pair squeezed, "
            "and how constant-energy trajectories fared. "
            "The file under `doubtful` has the geometries to compute next. "
            "Here and in the tables of asymptotes and stationary points, energies are above the "
            "lowest training point.",
            checks["dynamics"],
        ),
        "asymptotes": table(
            "Asymptotes",
            "How each chosen fit's energy varies as two rigid fragments are turned and drawn "
            "apart, from the widest gap in its data.",
            checks["asymptotes"],
        ),
        "stationary_points": table(
            "Minima and saddle points",
            "Those of each chosen fit that were reached from training frames, with harmonic "
            "frequencies.",
            checks["stationary_points"],
        ),
        "windows": table(
            "Errors by energy window",
            "Test errors of the chosen fits, by energy above the dataset's lowest.",
            windows(read_scores(plan, "energy_errors")),
        ),
        "datasets": table(
            "Datasets",
            "Points kept, their first partition, and those each filter dropped.",
            _datasets(plan),
        ),
        "audit": Table(
            "Notes on the data",
            "What the audit found, and how the frames are split. Frames count from 0, and each "
            "system's `audit.json` lists them all.",
            _audit(plan),
        ),
        "fits": Table(
            "Every fit",
            "Errors are fit minus reference, in meV. `half` is the fit as it stood at half its "
            "steps, and `large_bias` the mean error along the largest 5% of force components.",
            fits,
        ),
    }


def _with_diverged(plan: SurfacesPlan, trained: pd.DataFrame) -> pd.DataFrame:
    """A row for every fit, in the grid's order. One that diverged has no errors."""
    diverged = read_scores(plan, "diverged")
    if diverged.empty:
        return trained
    order = {str(plan.model_path(fit)): index for index, fit in enumerate(plan.all_fits())}
    fits = pd.concat([trained.astype(dict.fromkeys(trained.select_dtypes(int), "Int64")), diverged])
    return fits.sort_values("path", key=lambda paths: paths.map(order), ignore_index=True)


def spread(fits: pd.DataFrame, column: str, name: str) -> dict[str, float]:
    """The best, median, worst and picked value of a column. Each word fills the {} of `name`."""
    values = {
        "best": fits[column].min(),
        "median": fits[column].median(),
        "worst": fits[column].max(),
        "picked": picked(fits)[column],
    }
    return {name.format(kind): value for kind, value in values.items()}


def _by_setting(fits: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    shown = {axis for setting in fits["setting"] for axis in axes_of(setting)}
    axes = ["system", *(axis for axis in AXES if axis in shown)]
    rows = []
    for _, group in fits.groupby(["system", "setting"], sort=False):
        rows.append(group.iloc[0][[*axes, "steps"]].to_dict())
        rows[-1]["failed_fits"] = int(group["failed"].sum())
        trained = group.dropna(subset="validation_rmse_mev")
        if len(trained):
            for name, column in columns.items():
                rows[-1] |= spread(trained, column, name)
    return pd.DataFrame(rows, columns=None if rows else axes)


def windows(errors: pd.DataFrame) -> pd.DataFrame:
    """The chosen fits' test errors, in equal windows of the energy above the lowest."""
    rows = []
    for (system, fit), group in errors.groupby(["system", "fit"], sort=False):
        highest = errors.loc[errors["system"] == system, "above_lowest_ev"].max()
        width = 1000 * highest / WINDOWS
        places = np.minimum(1000 * group["above_lowest_ev"] // width, WINDOWS - 1)
        for place, error in group["error_mev"].groupby(places):
            rows.append(
                {
                    "system": system,
                    "fit": fit,
                    "from_mev": place * width,
                    "to_mev": (place + 1) * width,
                    "points": len(error),
                    "rmse_mev": np.sqrt(np.square(error).mean()),
                    "max_error_mev": error.abs().max(),
                    "mean_error_mev": error.mean(),
                }
            )
    return pd.DataFrame(rows)


def _datasets(plan: SurfacesPlan) -> pd.DataFrame:
    rows = []
    for name in plan.systems:
        path = plan.dataset(name).require()
        data, dropped = Dataset.load(path), read_record(path)["dropped"]
        first = next(iter(plan.fits[name].values())).spec.model_copy(update={"train_size": None})
        start_path = plan.systems[name].start_path
        frames = split(data, first, Start.load(start_path) if start_path else None).frames
        sizes = {part: len(indices) for part, indices in frames._asdict().items()}
        causes = {f"dropped_{cause}": count for cause, count in dropped.items()}
        rows.append({"system": name, "points": len(data)} | sizes | causes)
    return pd.DataFrame(rows).convert_dtypes()


def _audit(plan: SurfacesPlan) -> pd.DataFrame:
    found = {name: read_record(plan.dataset_path(name))["findings"] for name in plan.systems}
    rows = [(name, text) for name, texts in found.items() for text in texts]
    return pd.DataFrame(rows, columns=["system", "finding"])
