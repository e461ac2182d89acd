"""The two tables that set a grid's results beside the paper's."""

import pandas as pd

from pesweep.campaign.surfaces.choice import picked
from pesweep.campaign.surfaces.display import UNITS
from pesweep.campaign.surfaces.tables import read_scores, spread, with_budget
from pesweep.campaign.table import Table, read_csv
from pesweep.files import RESOURCES
from pesweep.studies.schnet.findings import findings
from pesweep.studies.schnet.plan import PaperPlan
from pesweep.studies.schnet.summary import FULL_RESULT


def paper_tables(plan: PaperPlan) -> dict[str, Table]:
    """The tables "findings" and "published"."""
    fits = read_scores(plan, "fits")
    caption = (
        "Published values are from K. R. Brorsen, J. Chem. Phys. 150, 204104 (2019); methods "
        "other than SchNet used other partitions. Ours are for the setting that validation "
        "picks, or for the worst table entry, the worst setting. Forces are per bohr."
    )
    published = Table("Beside the published values", caption, with_budget(plan, _published(fits)))
    return {"findings": _findings(plan, fits), "published": published}


def _findings(plan: PaperPlan, fits: pd.DataFrame) -> Table:
    rows = findings(fits, plan.config.alike_factor, UNITS[plan.config.display_unit])
    if not plan.tests_findings():
        rows = rows[:0]
    if plan.has_papers_budget():
        caption = (
            "A finding holds where every comparison that it names is resolved its way, and is "
            "contradicted where one is resolved against it."
        )
    else:
        rows.loc[rows["outcome"] != "not tested", "outcome"] = "not judged"
        caption = (
            "This run is below the paper's budget, and longer training changes the order of the "
            f"settings. So these are its comparisons, without a verdict. {FULL_RESULT}"
        )
    return Table("The paper's findings", caption, with_budget(plan, rows))


def _published(fits: pd.DataFrame) -> pd.DataFrame:
    published = read_csv(RESOURCES / "published/schnet.csv")
    rows = []
    for (system, method), ours in fits.groupby(["system", "method"], sort=False):
        for entry in published[published["system"] == system].to_dict("records"):
            quantity = entry["quantity"]
            setting = picked(ours)["setting"]
            if quantity == "worst_table_entry":
                column = "test_rmse_mev"
                setting = ours.groupby("setting")[column].min().idxmax()
            elif "force" in quantity:
                column = f"{quantity}_mev_bohr"
            else:
                column = f"{quantity}_mev"
            values = spread(ours[ours["setting"] == setting], column, "our_{}_mev")
            rows.append(entry | {"our_method": method} | values | {"steps": ours["steps"].max()})
    return pd.DataFrame(rows, columns=None if rows else published.columns)
