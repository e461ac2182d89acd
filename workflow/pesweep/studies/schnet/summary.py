"""A grid's main results in sentences, beside the paper's where it has the paper's systems."""

from collections import Counter

from pesweep.campaign.surfaces.summary import chosen_sentences
from pesweep.files import RESOURCES, read_rows
from pesweep.studies.schnet.plan import PAPER_PARTITIONS, PAPER_STEPS, PaperPlan

FULL_RESULT = "docs/results.md has the result of the whole protocol, which config/paper.yaml runs."
OUTCOME_WORDS = {
    "holds": "upheld",
    "contradicted": "contradicted",
    "unresolved": "unresolved",
    "not tested": "not tested",
}


def answer_sentences(plan: PaperPlan) -> list[str]:
    """The chosen fits with their errors and holes, and what became of the paper's findings."""
    published_mev = {
        row["system"]: float(row["published_mev"])
        for row in read_rows(RESOURCES / "published/schnet.csv")
        if (row["quantity"], row["method"]) == ("test_rmse", "SchNet")
    }
    sentences = chosen_sentences(plan, published_mev)
    if plan.tests_findings():
        sentences.append(_findings_sentence(plan))
    return sentences


def _findings_sentence(plan: PaperPlan) -> str:
    if not plan.has_papers_budget():
        return (
            f"This run does not judge the paper's findings: it has {plan.config.steps:,} of the "
            f"paper's {PAPER_STEPS:,} steps, on {plan.partitions} of its {PAPER_PARTITIONS} "
            f"partitions. {FULL_RESULT}"
        )
    outcomes = Counter(row["outcome"] for row in read_rows(plan.folder / "tables/findings.csv"))
    counts = [f"{outcomes[key]} {word}" for key, word in OUTCOME_WORDS.items() if outcomes[key]]
    return f"The paper's findings: {', '.join(counts)}."


def summary_lines(plan: PaperPlan) -> list[str]:
    """What `pesweep summary` prints of the surfaces."""
    return [f"Surfaces: {plan.note()}", *(f"  {text}" for text in answer_sentences(plan))]
