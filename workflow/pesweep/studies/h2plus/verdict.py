"""Run every gate, and say what became of the hypothesis."""

import subprocess
import sys
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from pesweep.campaign.attempts import Attempts
from pesweep.files import atomic, json_text
from pesweep.studies.h2plus import gates
from pesweep.studies.h2plus.cells import read_cells
from pesweep.studies.h2plus.config import Hypothesis
from pesweep.studies.h2plus.plan import H2PlusPlan
from pesweep.studies.h2plus.scores import Crossover, Scores


def conditions(claim: Hypothesis, found: Mapping[float, Crossover]) -> dict[str, bool] | None:
    """Whether each of the hypothesis's three parts holds, given the crossover at each λ.

    It is None if the grid lacks a weight that the hypothesis names.
    """
    if not {claim.reference_lambda, *claim.heavy_lambdas} <= set(found):
        return None
    first = {weight: found[weight].first_parity for weight in sorted(found)}
    return {
        "never_increases": all(a >= b for a, b in pairwise(first.values())),
        "heavy_weight_moves_it_inwards": any(
            first[weight] < first[claim.reference_lambda] for weight in claim.heavy_lambdas
        ),
        "never_crosses_back": not any(found[w].crosses_back for w in found if w > 0),
    }


def decide(parts: dict[str, bool] | None, checks: Mapping[str, gates.Gate]) -> dict[str, Any]:
    """The record of `verdict.json`, from the result of `conditions` and each gate by name."""
    failed = [name for name, check in checks.items() if check["passed"] is False]
    if parts is None:
        pattern = None
    elif all(parts.values()):
        pattern = "supported"
    else:
        pattern = "falsified"
    return {
        "verdict": "inconclusive" if pattern and failed else pattern,
        "pattern_alone": pattern,
        "conditions": parts,
        "failed_gates": failed,
        "unchecked_gates": [name for name, check in checks.items() if check["passed"] is None],
        "gates": checks,
    }


def check_rederived(folder: Path, verdict: Path) -> gates.Gate:
    """Whether `verify.py` rebuilds the study's tables in `folder`, and the file `verdict`.

    It runs where it can import nothing but the standard library.
    """
    verifier = Path(__file__).with_name("verify.py")
    command: list[str | Path] = [sys.executable, "-I", "-S", verifier, folder, verdict]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    report = (finished.stdout + finished.stderr).splitlines()[-20:]
    return gates.gate(finished.returncode == 0, verifier=report)


def write_verdict(plan: H2PlusPlan, attempts: Attempts, torch: bool, path: Path) -> None:
    """Run every gate on a study whose cells and tables are made, and write the verdict.

    Args:
        plan: The study.
        attempts: Where the cells' times are recorded.
        torch: Whether PyTorch has repeated the continuity cells.
        path: The JSON file to write.
    """
    expected = plan.all_cells()
    plan = plan.without_diverged(expected)
    config = plan.config
    records = read_cells(plan, plan.all_cells())
    scores = Scores(config, records)
    checks = {
        "isolation": gates.check_isolation(plan),  # first, so that its lone cell really is alone
        "curve": gates.check_curve(config),
        "gradient": gates.check_gradient(config),
        "continuity": gates.check_continuity(plan, scores, records, torch),
        "complete": gates.check_complete(expected, records),
        "fingerprints": gates.check_fingerprints(plan, records),
        "runtime": gates.check_runtime(plan, attempts),
        "audit": gates.check_audit(scores),
    }
    parts = conditions(config.hypothesis, {w: scores.crossover(w) for w in config.lambdas})
    # The verifier checks a draft of the verdict, and its own outcome is then the last gate.
    with atomic(path) as draft:
        draft.write_text(json_text(decide(parts, checks)), encoding="utf-8")
        checks["re-derived"] = check_rederived(plan.folder, draft)
        draft.write_text(json_text(decide(parts, checks)), encoding="utf-8")
