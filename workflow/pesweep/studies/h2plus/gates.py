"""The checks that a verdict rests on. Each gives `passed` and its evidence.

`passed` is None for a check that was not run.
"""

import cmath
import csv
from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from pesweep.campaign.attempts import Attempts
from pesweep.errors import PesweepError
from pesweep.files import read_json
from pesweep.models.curve_network import read_parameters
from pesweep.studies.h2plus import curve, training
from pesweep.studies.h2plus.cells import Records, cell_text
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.h2plus.plan import Cell, H2PlusPlan
from pesweep.studies.h2plus.problem import SCHEMES, initial_parameters, problem
from pesweep.studies.h2plus.scores import Scores, rms
from pesweep.studies.h2plus.tables import audit_table

Gate = dict[str, Any]
# As the source gives them. J is 0.4725265, so they are good to five places.
INTEGRALS_AT_2_BOHR = (0.586453, 0.472530, 0.406006)
PRECURSOR_STEPS = 20_000


def gate(passed: bool | None, **evidence: Any) -> Gate:
    return {"passed": None if passed is None else bool(passed), "evidence": evidence}


def check_curve(config: H2Plus) -> Gate:
    def total(r: float) -> float:
        return float(curve.electronic_energy(r) + 1 / r)

    protocol, step = config.protocol, 1e-30
    slope_error = max(
        abs(
            curve.electronic_energy(r + step * 1j, cmath.exp).imag / step
            - curve.electronic_slope(r)
        )
        for r in curve.grid(protocol.shortest_bohr, protocol.longest_bohr, protocol.points)
    )
    integrals, well = curve.integrals(2.0), minimize_scalar(total, bounds=(1, 5))
    length, depth = float(well.x), float(-0.5 - well.fun)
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
    errors = [_gradient_error(config, w, scheme) for w in config.lambdas for scheme in SCHEMES]
    worst = float(np.max(errors))
    return gate(worst < config.gates.gradient_tolerance, largest_relative_error=worst)


def _gradient_error(config: H2Plus, weight: float, scheme: str, step: float = 1e-6) -> float:
    protocol, rng = config.protocol, np.random.default_rng(0)
    task = problem(protocol, config.cutoffs[0], 0, scheme)
    start = initial_parameters(protocol.units, config.seeds[0])
    start += rng.normal(0, 0.1, len(start))  # so that no bias is zero

    def at(parameters: Any) -> tuple[Any, float, int]:
        return training.descend(protocol, task, weight, parameters, np.empty(0))

    analytic = read_parameters(at(start)[0].data["gradient"])
    numeric = [
        (at(start + h)[1] - at(start - h)[1]) / (2 * step) for h in step * np.eye(len(start))
    ]
    return float(abs(analytic - numeric).max() / abs(analytic).max())


def check_isolation(plan: H2PlusPlan) -> Gate:
    *neighbours, cell = plan.main_cells()[-3:]
    path = plan.task(cell).path
    alone = cell_text(plan, cell)
    bundled = [cell_text(plan, member) for member in (*neighbours, cell)][-1]
    same = {
        "same_in_a_bundle": bundled == alone,
        "same_in_another_process": path.read_bytes() == alone.encode(),
    }
    return gate(all(same.values()), cell=str(path), **same)


def check_continuity(plan: H2PlusPlan, scores: Scores, records: Records, torch: bool) -> Gate:
    gates, found = plan.config.gates, {}
    if torch:
        theirs = read_json(plan.continuity_task().require())["energy_rmse_hartree"]
        differences = [
            rms(records[cell]["schemes"][scheme]["energy_errors_hartree"]) / rmse[scheme] - 1
            for cell, rmse in zip(plan.continuity_cells(), theirs, strict=True)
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
    def finite(record: dict[str, Any]) -> bool:
        return all(
            isfinite(sum(fit["energy_errors_hartree"]) + sum(fit["force_errors_hartree_bohr"]))
            for fit in record["schemes"].values()
        )

    present = [records[cell] for cell in expected if cell in records]
    good = sum(map(finite, present))
    return gate(good == len(expected), expected=len(expected), present=len(present), finite=good)


def check_fingerprints(records: Records) -> Gate:
    found = {key: sorted({cell[key] for cell in records.values()}) for key in ("code", "protocol")}
    return gate(all(len(values) == 1 for values in found.values()), **found)


def check_runtime(plan: H2PlusPlan, attempts: Attempts) -> Gate:
    cells, limit = plan.all_cells(), plan.config.gates.runtime_seconds
    times = [last["seconds"] for cell in cells if (last := attempts.last(plan.task(cell)))]
    return gate(
        sum(times) < limit if times else None,
        seconds=round(sum(times), 1),
        limit_seconds=limit,
        cells_timed=len(times),
    )


def check_audit(scores: Scores) -> Gate:
    ends = audit_table(scores).rows
    if ends.empty:
        return gate(None, ends=0)
    changed = ends.loc[~ends["same_side"], ["lambda", "cutoff_bohr", "tie"]]
    return gate(changed.empty, ends=len(ends), changed_sides=changed.to_dict("records"))
