"""The surfaces' section of a campaign's report."""

from typing import Any

from pesweep.campaign.report import Section, read_figures, read_tables
from pesweep.studies.schnet.plan import PaperPlan
from pesweep.studies.schnet.summary import answer_sentences


def section(plan: PaperPlan, rescore: dict[str, Any]) -> Section:
    """`rescore` is the record of SchNetPack's check, or empty if there was none."""
    note = plan.note()
    if rescore.get("largest_differences"):
        tolerance = rescore["tolerance_mev"]
        note += f" SchNetPack repeats the chosen SchNet fits within {tolerance:g} meV."
    elif plan.has_schnet():
        note += " No fit was checked against SchNetPack."
    return Section(
        "surfaces",
        "Surfaces",
        "How accurate is the fit that validation picks for each method, and has it holes?",
        answer_sentences(plan),
        note,
        read_tables(plan.folder, plan.tables),
        read_figures(plan.folder, plan.figures()),
    )
