"""The study's tables, from each system's scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pesweep.campaign.surfaces.axes import AXES
from pesweep.campaign.surfaces.checks import check_tables
from pesweep.campaign.surfaces.choice import axes_of, picked
from pesweep.campaign.surfaces.comparisons import comparisons
from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.campaign.table import Table, read_csv
from pesweep.data.dataset import Dataset
from pesweep.files import RESOURCES, read_record
from pesweep.fitting.fit import split
from pesweep.studies.schnet.findings import findings

WINDOWS = 6
OVER_PARTITIONS = (
    "The paper prints the best of the partitions, which flatters. Beside it are their median, "
    "the worst, and the fit that validation picks."
)


# Without these, an axis that some fits lack would be read as floats.
WHOLE_AXES = ("blocks", "width", "basis_size", "degree", "train_size", "members")
AXIS_TYPES = {"layers": "str"} | dict.fromkeys(WHOLE_AXES, "Int64")


def read_scores(plan: SurfacesPlan, table: str) -> pd.DataFrame:
    paths = {name: plan.scores_path(name, table) for name in plan.systems}
    parts = [read_csv(path, AXIS_TYPES).assign(system=name) for name, path in paths.items()]
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


def build_tables(plan: SurfacesPlan) -> dict[str, Table]:
    config, fits = plan.config, read_scores(plan, "fits")
    unit, papers = UNITS[config.display_unit], plan.published and plan.has_schnet()

    def table(title: str, caption: str, rows: pd.DataFrame) -> Table:
        # A CSV has no caption, so its last columns say what budget it comes from.
        budget = {} if "steps" in rows else plan.budgets()
        return Table(
            title, caption, unit.convert(rows).assign(**budget, partitions=config.partitions)
        )

    dynamics, asymptotes, stationary = check_tables(plan, fits)
    forces = {
        "mae_{}_mev_bohr": "test_force_mae_mev_bohr",
        "rmse_{}_mev_bohr": "test_force_rmse_mev_bohr",
    }
    return {
        "findings": table(
            "The paper's findings",
            "A finding holds where every comparison that it names is resolved its way, and is "
            "contradicted where one is resolved against it.",
            findings(fits, config.alike_factor, unit)[: None if papers else 0],
        ),
        "published": table(
            "Beside the published values",
            "Published values are from K. R. Brorsen, J. Chem. Phys. 150, 204104 (2019); methods "
            "other than SchNet used other partitions. Ours are for the setting that validation "
            "picks, or for the worst table entry, the worst setting. Forces are per bohr.",
            _published(fits),
        ),
        "energy": table(
            "Test energy RMSE", OVER_PARTITIONS, _by_setting(fits, {"rmse_{}_mev": "test_rmse_mev"})
        ),
        "forces": table(
            "Test force MAE and RMSE",
            f"Over all Cartesian components. {OVER_PARTITIONS}",
            _by_setting(fits.dropna(subset=list(forces.values())), forces),
        ),
        "comparisons": table(
            "Paired comparisons",
            "The first value's test error (energy RMSE, or force MAE) over the second's, on each "
            "shared partition: the median, the range, and how many partitions agree. It is "
            "resolved only if all of at least three agree, and the order was the same at half the "
            "budget.",
            comparisons(fits),
        ),
        "dynamics": table(
            "Holes and trajectories",
            "For the fit that validation picks: the holes found, the lowest energy met, also "
            "with a pair squeezed, and how constant-energy trajectories fared. Each system's "
            "`check/doubtful.extxyz` has the geometries to compute next. Here and in the next two "
            "tables, energies are above the lowest training point.",
            dynamics,
        ),
        "asymptotes": table(
            "Asymptotes",
            "How that fit's energy varies as two rigid fragments are turned and drawn apart, from "
            "the widest gap in its data.",
            asymptotes,
        ),
        "stationary_points": table(
            "Minima and saddle points",
            "Those of that fit that were reached from training frames, with harmonic frequencies.",
            stationary,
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
            "Doubtful frames",
            "What the audit found in the data. Frames count from 0, and each system's `audit.json` "
            "lists them all. They stay in the fits.",
            _audit(plan),
        ),
        "fits": Table(
            "Every fit",
            "Errors are fit minus reference, in meV. `half` is the fit as it stood at half its "
            "steps, and `large_bias` the mean error along the largest 5% of force components.",
            fits,
        ),
    }


def _spread(fits: pd.DataFrame, column: str, name: str) -> dict[str, float]:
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
        for name, column in columns.items():
            rows[-1] |= _spread(group, column, name)
    return pd.DataFrame(rows, columns=None if rows else axes)


def _published(fits: pd.DataFrame) -> pd.DataFrame:
    rows, published = [], read_csv(RESOURCES / "published/schnet.csv")
    for (system, method), ours in fits.groupby(["system", "method"], sort=False):
        for entry in published[published["system"] == system].to_dict("records"):
            quantity, setting = entry["quantity"], picked(ours)["setting"]
            column = f"{quantity}_mev" + "_bohr" * ("force" in quantity)
            if quantity == "worst_table_entry":
                column = "test_rmse_mev"
                setting = ours.groupby("setting")[column].min().idxmax()
            spread = _spread(ours[ours["setting"] == setting], column, "our_{}_mev")
            rows.append(entry | {"our_method": method} | spread | {"steps": ours["steps"].max()})
    return pd.DataFrame(rows, columns=None if rows else published.columns)


def windows(errors: pd.DataFrame) -> pd.DataFrame:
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
    for name, task in plan.datasets.items():
        data, dropped = Dataset.load(task.require()), read_record(task.path)["dropped"]
        first = replace(next(iter(plan.fits[name].values())), train_size=None)
        sizes = {part: len(x) for part, x in split(plan.config, first, data)._asdict().items()}
        causes = {f"dropped_{cause}": count for cause, count in dropped.items()}
        rows.append({"system": name, "points": len(data)} | sizes | causes)
    return pd.DataFrame(rows).convert_dtypes()


def _audit(plan: SurfacesPlan) -> pd.DataFrame:
    found = {name: read_record(task.path)["findings"] for name, task in plan.datasets.items()}
    rows = [(name, text) for name, texts in found.items() for text in texts]
    return pd.DataFrame(rows, columns=["system", "finding"])
