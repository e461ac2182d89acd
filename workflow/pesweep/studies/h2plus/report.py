"""The H2+ study's sections of a campaign's report."""

import json
from typing import Any

import pandas as pd

from pesweep.campaign.report import Section, read_figures, read_tables
from pesweep.campaign.table import ShownTable, Table
from pesweep.files import read_json
from pesweep.studies.h2plus.plan import DEPTH_FIGURES, DEPTH_TABLES, FIGURES, TABLES, H2PlusPlan
from pesweep.studies.h2plus.summary import convergence_sentences, verdict_sentence


def _gates(verdict: dict[str, Any]) -> ShownTable:
    words = {True: "passed", False: "FAILED", None: "not checked"}
    rows = [
        (name, words[gate["passed"]], json.dumps(gate["evidence"], ensure_ascii=False))
        for name, gate in verdict["gates"].items()
    ]
    table = pd.DataFrame(rows, columns=["gate", "result", "evidence"])
    return Table("Gates", "A failed gate makes the verdict inconclusive.", table).shown()


def sections(plan: H2PlusPlan) -> list[Section]:
    """The main study's section, and that on training depth if the config has it."""
    crossover, *others = read_tables(plan.folder, TABLES)
    main = Section(
        "h2plus",
        "H₂⁺ force weights",
        "Does a heavier force weight keep moving the 1/R crossover inwards?",
        [verdict_sentence(plan)],
        plan.note(),
        [crossover, _gates(read_json(plan.folder / "verdict.json")), *others],
        read_figures(plan.folder, FIGURES),
    )
    if not plan.config.convergence:
        return [main]
    depth = Section(
        "depth",
        "Training depth",
        "Does the crossover stop moving as training goes on?",
        convergence_sentences(plan),
        plan.sample_note(),
        read_tables(plan.folder, DEPTH_TABLES),
        read_figures(plan.folder, DEPTH_FIGURES),
    )
    return [main, depth]
