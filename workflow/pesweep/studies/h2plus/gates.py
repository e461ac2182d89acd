"""The checks that a verdict rests on. Each gives `passed` and its evidence.

`passed` is None for a check that was not run.
"""

import cmath
import csv
import json
from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.tasks import parts_of
from pesweep.errors import PesweepError
from pesweep.files import read_json
from pesweep.models.curve_network import read_parameters
from pesweep.studies.h2plus import curve, training
from pesweep.studies.h2plus.cell import Cell, cell_text
from pesweep.studies.h2plus.cells import Records
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.h2plus.plan import H2PlusPlan
from pesweep.studies.h2plus.problem import SCHEMES, initial_parameters, problem
from pesweep.studies.h2plus.scores import Scores, rms
from pesweep.studies.h2plus.tables import audit_table

Gate = dict[str, Any]
# As the source gives them. J is 0.4725265, so they are good to five places.
INTEGRALS_AT_2_BOHR = (0.586453, 0.472530, 0.406006)
PRECURSOR_STEPS = 20_000


def gate(passed: bool | None, **evidence: Any) -> Gate:
    """A check's outcome as `verdict.json` holds it. The evidence must suit JSON."""
    return {"passed": None if passed is None else bool(passed), "evidence": evidence}


def check_curve(config: H2Plus) -> Gate:
    """Whether slopes match a complex step, and the integrals, asymptote and well are as known."""

    def total(r: float) -> float:
        return float(curve.electronic_energy(r) + 1 / r)

    def complex_step_slope(r: float, step: float = 1e-30) -> float:
        return curve.electronic_energy(r + step * 1j, cmath.exp).imag / step

    protocol = config.protocol
    grid = curve.grid(protocol.shortest_bohr, protocol.longest_bohr, protocol.points)
    slope_error = max(abs(complex_step_slope(r) - curve.electronic_slope(r)) for r in grid)
    integrals = curve.integrals(2.0)
    well = minimize_scalar(total, bounds=(1, 5))
    length = float(well.x)
    depth = float(-0.5 - well.fun)
    return gate(
        slope_error < config.gates.slope_tolerance
        and np.allclose(integrals, INTEGRALS_AT_2_BOHR, rtol=0, atol=1e-5)
        and abs(total(60) + 0.5) < 1e-3
        and 2.3 < length < 2.7
        and 0.05 < depth < 0.09,
        largest_slope_error=slope_error,
        integrals_at_2_bohr=integrals,
        energy_at_60_bohr=total(60),
        equilibrium_bohr=length,
        well_depth_hartree=depth,
    )


def check_gradient(config: H2Plus) -> Gate:
    """Whether the kernel's gradient matches finite differences, at every λ and in both schemes."""
    errors = [_gradient_error(config, w, scheme) for w in config.lambdas for scheme in SCHEMES]
    worst = float(np.max(errors))
    return gate(worst < config.gates.gradient_tolerance, largest_relative_error=worst)


def _gradient_error(config: H2Plus, weight: float, scheme: str, step: float = 1e-6) -> float:
    protocol = config.protocol
    task = problem(protocol, config.cutoffs[0], 0, scheme)
    start = initial_parameters(protocol.units, config.seeds[0])
    start += np.random.default_rng(0).normal(0, 0.1, len(start))  # so that no bias is zero
    no_steps = np.empty(0)

    def loss_at(parameters: Any) -> float:
        _optimizer, loss, _step = training.descend(protocol, task, weight, parameters, no_steps)
        return loss

    optimizer, _loss, _step = training.descend(protocol, task, weight, start, no_steps)
    analytic = read_parameters(optimizer.data["gradient"])
    nudges = step * np.eye(len(start))
    numeric = [(loss_at(start + h) - loss_at(start - h)) / (2 * step) for h in nudges]
    return float(abs(analytic - numeric).max() / abs(analytic).max())


def check_isolation(plan: H2PlusPlan) -> Gate:
    """Whether a cell has the same bits alone, after its neighbours, and from another process."""
    *neighbours, cell = plan.main_cells()[-3:]
    path = plan.task(cell).path
    protocol = plan.config.protocol
    alone = cell_text(protocol, cell, "")
    for neighbour in neighbours:
        cell_text(protocol, neighbour, "")  # only for any state that it might leave behind
    bundled = cell_text(protocol, cell, "")
    same = {
        "same_in_a_bundle": bundled == alone,
        "same_in_another_process": read_json(path)["schemes"] == json.loads(alone)["schemes"],
    }
    return gate(all(same.values()), cell=str(path), **same)


def check_continuity(plan: H2PlusPlan, scores: Scores, records: Records, torch: bool) -> Gate:
    """Whether independent trainers get the same RMSEs.

    Args:
        plan: The study. Its config may name a file of the precursor study's RMSEs.
        scores: Our pooled RMSEs, to compare with that file.
        records: Our cells, to compare with PyTorch's.
        torch: Whether PyTorch has repeated the plan's continuity cells.
    """
    gates = plan.config.gates
    found = {}
    if torch:
        repeated = read_json(plan.autograd_path)
        cells = [Cell(*columns.values()) for columns in repeated["cells"]]
        differences = [
            rms(records[cell]["schemes"][scheme]["energy_errors_hartree"]) / rmse[scheme] - 1
            for cell, rmse in zip(cells, repeated["energy_rmse_hartree"], strict=True)
            if cell in records  # its λ may have diverged
            for scheme in SCHEMES
        ]
        found["autograd"] = _agreement(differences, gates.autograd_tolerance)
    if gates.precursor is not None:
        differences = _precursor_differences(Path(gates.precursor), scores)
        found["precursor"] = _agreement(differences, gates.precursor_tolerance)
    agreed = [part["agrees"] for part in found.values() if part["compared"]]
    return gate(all(agreed) if agreed else None, **found)


def _agreement(differences: list[float], tolerance: float) -> dict[str, Any]:
    return {
        "compared": len(differences),
        "largest_difference": max(map(abs, differences), default=None),
        "tolerance": tolerance,
        "agrees": all(abs(difference) <= tolerance for difference in differences),
    }


def _precursor_differences(path: Path, scores: Scores) -> list[float]:
    """Relative differences, for those of the precursor's rows that this grid has."""
    differences = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        for row in rows:
            try:
                key = float(row["lambda"]), float(row["cutoff_bohr"]), PRECURSOR_STEPS
                ours = scores.energy_cm.get(key, {}).get(row["scheme"], {}).get(int(row["seed"]))
                if ours is not None:
                    differences.append(ours / float(row["energy_rmse_cm"]) - 1)
            except (KeyError, ValueError, TypeError, ZeroDivisionError) as error:
                raise PesweepError(
                    f"{path}, line {rows.line_num}: expected lambda, cutoff_bohr, scheme, seed "
                    f"and energy_rmse_cm, separated by commas ({error})"
                ) from error
    return differences


def check_complete(expected: Sequence[Cell], records: Records) -> Gate:
    """Whether every expected cell has a record, with finite errors."""

    def finite(record: dict[str, Any]) -> bool:
        return all(
            isfinite(sum(fit["energy_errors_hartree"]) + sum(fit["force_errors_hartree_bohr"]))
            for fit in record["schemes"].values()
        )

    present = [records[cell] for cell in expected if cell in records]
    good = sum(map(finite, present))
    return gate(good == len(expected), expected=len(expected), present=len(present), finite=good)


def check_fingerprints(plan: H2PlusPlan, records: Records) -> Gate:
    """Whether all cells come from one protocol, and from today's code or code that was kept."""
    sources = plan.sources()
    accepted = {sources["code"], *sources.get("kept", "").split()}
    code = {parts_of(record["fingerprint"])[1] for record in records.values()}
    protocol = {record["protocol"] for record in records.values()}
    return gate(
        code <= accepted and len(protocol) == 1, code=sorted(code), protocol=sorted(protocol)
    )


def check_runtime(plan: H2PlusPlan, attempts: Attempts) -> Gate:
    """Whether the cells' summed time, without queue waits, is under the config's limit."""
    limit = plan.config.gates.runtime_seconds
    last_attempts = [attempts.last(plan.task(cell)) for cell in plan.all_cells()]
    times = [attempt["seconds"] for attempt in last_attempts if attempt is not None]
    return gate(
        sum(times) < limit if times else None,
        seconds=round(sum(times), 1),
        limit_seconds=limit,
        cells_timed=len(times),
    )


def check_audit(scores: Scores) -> Gate:
    """Whether each audited end keeps its winner when it is trained for longer."""
    ends = audit_table(scores).rows
    if ends.empty:
        return gate(None, ends=0)
    changed = ends.loc[~ends["same_side"], ["lambda", "cutoff_bohr", "tie"]]
    return gate(changed.empty, ends=len(ends), changed_sides=changed.to_dict("records"))
