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
    """The three parts of the hypothesis, or None if the grid lacks a weight that it names."""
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
    failed = [name for name, check in checks.items() if check["passed"] is False]
    pattern = parts and ("supported" if all(parts.values()) else "falsified")
    return {
        "verdict": "inconclusive" if pattern and failed else pattern,
        "pattern_alone": pattern,
        "conditions": parts,
        "failed_gates": failed,
        "unchecked_gates": [name for name, check in checks.items() if check["passed"] is None],
        "gates": checks,
    }


def check_rederived(folder: Path, verdict: Path) -> gates.Gate:
    """Run the verifier where it can import nothing but the standard library."""
    verifier = Path(__file__).with_name("verify.py")
    command: list[str | Path] = [sys.executable, "-I", "-S", verifier, folder, verdict]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    report = (finished.stdout + finished.stderr).splitlines()[-20:]
    return gates.gate(finished.returncode == 0, verifier=report)


def write_verdict(plan: H2PlusPlan, attempts: Attempts, torch: bool, path: Path) -> None:
    config, cells = plan.config, plan.all_cells()
    records = read_cells(plan, cells)
    scores = Scores(config, records)
    checks = {
        "isolation": gates.check_isolation(plan),  # first, so that its lone cell really is alone
        "curve": gates.check_curve(config),
        "gradient": gates.check_gradient(config),
        "continuity": gates.check_continuity(plan, scores, records, torch),
        "complete": gates.check_complete(cells, records),
        "fingerprints": gates.check_fingerprints(records),
        "runtime": gates.check_runtime(plan, attempts),
        "audit": gates.check_audit(scores),
    }
    parts = conditions(config.hypothesis, {w: scores.crossover(w) for w in config.lambdas})
    with atomic(path) as draft:
        draft.write_text(json_text(decide(parts, checks)), encoding="utf-8")
        checks["re-derived"] = check_rederived(plan.folder, draft)
        draft.write_text(json_text(decide(parts, checks)), encoding="utf-8")
