"""Rebuild the H2+ tables and verdict from the raw cells, with the standard library alone.

    python verify.py results/default/h2plus [VERDICT_FILE]

It shares no code with the analysis, on purpose. It prints each disagreement, and exits with 1 if
there is one. Gates that need training (curve, gradient and so on) are taken as recorded.
"""

import csv
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from math import inf, isclose, log, sqrt
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

CM_PER_HARTREE = 219474.6313632
Row = dict[str, Any]


class CrossoverRow(NamedTuple):
    """A row of `crossover.csv`, with lengths in bohr."""

    weight: float
    first_parity: float
    crossings: int
    bracket_low: float | None
    bracket_high: float
    interpolated: float | None
    crosses_back: bool
    later_crossings: str
    tie: bool


class AuditRow(NamedTuple):
    """A row of `audit.csv`."""

    weight: float
    cutoff: float
    ratio: float
    audit_ratio: float
    same_side: bool
    tie: bool


def _diverged_weights(folder: Path) -> set[float]:
    """The λ that the tables leave out. Those of 0.1.0 left out none, and have no such table."""
    path = folder / "tables/diverged.csv"
    rows = csv.DictReader(path.read_text("utf-8").splitlines()) if path.is_file() else []
    return {float(row["lambda"]) for row in rows}


class Study:
    """The pooled errors of the cells under `folder`, and the rows that each table should have.

    Attributes:
        rmse: Each seed's RMSE, by (λ, cutoff, steps), then by ("energy" or "force", scheme).
        force_weights: The rows of `force_weights.csv`.
        ends: The (λ, cutoff) that the audit should have trained.
    """

    def __init__(self, folder: Path) -> None:
        plan = json.loads((folder / "plan.json").read_bytes())
        config = plan["config"]
        diverged = _diverged_weights(folder)
        config["lambdas"] = [weight for weight in config["lambdas"] if weight not in diverged]
        self.folder = folder
        self.config = config
        self.version = plan["sources"]
        self.steps = config["steps"]
        self.audit_steps = config["steps"] * config["audit"]["step_factor"]
        self.rmse: dict[tuple[float, float, int], dict[tuple[str, str], list[float]]] = {}
        self.force_weights: set[tuple[Any, ...]] = set()
        for weight in config["lambdas"]:
            cutoffs = set(config["cutoffs"])
            if weight in config["controls"]["lambdas"]:
                cutoffs.update(config["controls"]["cutoffs"])
            for cutoff in cutoffs:
                self._read(weight, cutoff, self.steps)
        self.ends = [
            (weight, cutoff)
            for weight in config["lambdas"]
            if weight in config["audit"]["lambdas"]
            for cutoff in self._ends(weight)
        ]
        for weight, cutoff in self.ends:
            self._read(weight, cutoff, self.audit_steps)

    def _read(self, weight: float, cutoff: float, steps: int) -> None:
        text = f"{cutoff:.2f}" if float(f"{cutoff:.2f}") == cutoff else repr(cutoff)
        folder = self.folder / f"cells/lambda={repr(weight).removesuffix('.0')}/cutoff={text}"
        by_seed = self.rmse.setdefault((weight, cutoff, steps), defaultdict(list))
        for seed in self.config["seeds"]:
            errors: dict[tuple[str, str], list[float]] = defaultdict(list)
            for fold in range(self.config["protocol"]["folds"]):
                path = folder / f"seed={seed}/fold={fold}/steps={steps}.json"
                cell = json.loads(path.read_bytes())
                if not self._is_current(cell):
                    raise ValueError(f"{path} is from other code or another protocol")
                sigma = cell["sigma_r_bohr"]
                self.force_weights.add((weight, cutoff, fold, sigma, weight * sigma**2))
                for scheme, fit in cell["schemes"].items():
                    errors["energy", scheme] += [
                        CM_PER_HARTREE * x for x in fit["energy_errors_hartree"]
                    ]
                    errors["force", scheme] += fit["force_errors_hartree_bohr"]
            for key, pool in errors.items():
                by_seed[key].append(sqrt(sum(x * x for x in pool) / len(pool)))

    def _is_current(self, cell: Row) -> bool:
        accepted = {self.version["code"], *self.version.get("kept", "").split()}
        if "code" in cell:  # as 0.1.0 wrote it
            names = {cell["code"], "0.1.0"}
        else:
            names = {cell["fingerprint"].partition("+")[2]}
        return bool(names & accepted) and cell["protocol"] == self.version["protocol"]

    def ratios(self, weight: float, cutoff: float, steps: int, of: str = "energy") -> list[float]:
        """Each seed's RMSE_A / RMSE_B, of the "energy" or the "force"."""
        rmse = self.rmse[weight, cutoff, steps]
        return [a / b for a, b in zip(rmse[of, "A"], rmse[of, "B"], strict=True)]

    def medians(self, weight: float) -> list[float]:
        """The median energy ratio at each cutoff, at λ = `weight` and the usual steps."""
        return [median(self.ratios(weight, c, self.steps)) for c in self.config["cutoffs"]]

    def _first(self, weight: float) -> int:
        """The index of the first cutoff at parity; one past the end if there is none."""
        medians = self.medians(weight)
        for index, ratio in enumerate(medians):
            if ratio <= 1:
                return index
        return len(medians)

    def _ends(self, weight: float) -> list[float]:
        cutoffs = list(self.config["cutoffs"])
        start = max(0, min(self._first(weight) - 1, len(cutoffs) - 2))
        return cutoffs[start : start + 2]

    def _tie(self, *ratios: float) -> bool:
        return any(abs(ratio - 1) <= self.config["tie_tolerance"] for ratio in ratios)

    def rmse_rows(self) -> Iterator[list[Any]]:
        """The rows of `rmse.csv`: one for each curve, scheme and seed."""
        for curve, rmse in sorted(self.rmse.items()):
            for scheme in "AB":
                for index, seed in enumerate(self.config["seeds"]):
                    energy = rmse["energy", scheme][index]
                    force = rmse["force", scheme][index]
                    yield [*curve, scheme, seed, energy, force]

    def ratio_rows(self) -> Iterator[list[Any]]:
        """The rows of `ratios.csv`: one for each λ, cutoff and number of steps."""
        for curve, rmse in sorted(self.rmse.items()):
            _weight, cutoff, _steps = curve
            is_control = cutoff not in self.config["cutoffs"]
            ratios = self.ratios(*curve)
            middle = median(ratios)
            agreeing = sum((ratio <= 1) == (middle <= 1) for ratio in ratios)
            yield [
                *curve,
                is_control,
                middle,
                min(ratios),
                max(ratios),
                agreeing,
                self._tie(middle),
                median(self.ratios(*curve, of="force")),
                *(median(rmse[of, scheme]) for of in ("energy", "force") for scheme in "AB"),
            ]

    def crossover_rows(self) -> Iterator[CrossoverRow]:
        """The rows of `crossover.csv`: one for each λ."""
        cutoffs = self.config["cutoffs"]
        for weight in self.config["lambdas"]:
            ratios = self.medians(weight)
            first = self._first(weight)
            low = cutoffs[first - 1] if first > 0 else None
            high = cutoffs[first] if first < len(cutoffs) else inf
            estimate = None
            if low is not None and high < inf:
                share = log(ratios[first - 1]) / log(ratios[first - 1] / ratios[first])
                estimate = low + (high - low) * share
            turns = [i for i in range(1, len(ratios)) if (ratios[i] > 1) != (ratios[i - 1] > 1)]
            later = [
                f"{'back' if ratios[i] > 1 else 'forward'} {cutoffs[i - 1]}-{cutoffs[i]}"
                for i in turns
                if i > first
            ]
            yield CrossoverRow(
                weight=weight,
                first_parity=high,
                crossings=len(turns),
                bracket_low=low,
                bracket_high=high,
                interpolated=estimate,
                crosses_back=bool(later),
                later_crossings="; ".join(later),
                tie=self._tie(*ratios),
            )

    def audit_rows(self) -> Iterator[AuditRow]:
        """The rows of `audit.csv`: one for each audited end."""
        for weight, cutoff in self.ends:
            short = median(self.ratios(weight, cutoff, self.steps))
            long = median(self.ratios(weight, cutoff, self.audit_steps))
            same_side = (short > 1) == (long > 1)
            yield AuditRow(weight, cutoff, short, long, same_side, self._tie(short, long))

    def published_rows(self, stored: dict[str, list[Row]]) -> Iterator[list[Any]]:
        """The rows of `published.csv`, looked up in the other `stored` tables, also checked."""
        ours = {}
        for row in stored["ratios"] + stored["crossover"]:
            # A row of the crossover table has no cutoff, and is at the usual steps.
            cutoff = row.get("cutoff_bohr", "")
            steps = row.get("steps", str(self.steps))
            for quantity, text in row.items():
                ours[quantity, float(row["lambda"]), cutoff, steps] = text
        for row in stored["published"]:
            copied = [row[k] for k in ("quantity", "lambda", "cutoff_bohr", "steps", "published")]
            key = row["quantity"], float(row["lambda"]), row["cutoff_bohr"], row["steps"]
            if ours.get(key):
                value = float(ours[key])
                yield [*copied, value, value / float(row["published"]) - 1]
            else:
                yield [*copied, None, None]

    def pattern(self) -> str | None:
        """The verdict with no regard to gates, or None if the grid lacks a weight that it needs."""
        reference = self.config["hypothesis"]["reference_lambda"]
        heavy = self.config["hypothesis"]["heavy_lambdas"]
        rows = {row.weight: row for row in self.crossover_rows()}
        if any(weight not in rows for weight in [reference, *heavy]):
            return None
        crossovers = [row.first_parity for row in rows.values()]
        never_increases = crossovers == sorted(crossovers, reverse=True)
        moves_inwards = min(rows[w].first_parity for w in heavy) < rows[reference].first_parity
        crosses_back = any(row.crosses_back for row in rows.values() if row.weight > 0)
        if never_increases and moves_inwards and not crosses_back:
            return "supported"
        return "falsified"


def _agrees(text: str, value: Any) -> bool:
    if value is None:
        return text == ""
    if isinstance(value, str | bool):
        return text == str(value)
    return bool(text) and isclose(float(text), value, rel_tol=1e-10, abs_tol=1e-14)


def disagreements(folder: Path, verdict_path: Path) -> Iterator[str]:
    """A sentence for each place where a table under `folder`, or the verdict, belies the cells."""
    study = Study(folder)
    rebuilt: dict[str, Any] = {
        "rmse": study.rmse_rows(),
        "ratios": study.ratio_rows(),
        "crossover": study.crossover_rows(),
        "audit": study.audit_rows(),
        "force_weights": sorted(study.force_weights),
    }
    stored = {
        name: list(csv.DictReader((folder / f"tables/{name}.csv").read_text("utf-8").splitlines()))
        for name in [*rebuilt, "published"]
    }
    rebuilt["published"] = study.published_rows(stored)
    for name, made in rebuilt.items():
        rows = list(made)
        if len(rows) != len(stored[name]):
            yield f"{name}.csv has {len(stored[name])} rows; the cells give {len(rows)}"
        for line, (found, row) in enumerate(zip(stored[name], rows, strict=False), 2):
            for (column, text), value in zip(found.items(), row, strict=True):
                if not _agrees(text, value):
                    yield f"{name}.csv, line {line}: {column} is {text}; the cells give {value}"
    recorded = json.loads(verdict_path.read_bytes())
    gate_failed = any(gate["passed"] is False for gate in recorded["gates"].values())
    audit_failed = not all(row.same_side for row in study.audit_rows())
    failed = gate_failed or audit_failed
    pattern = study.pattern()
    verdict = "inconclusive" if pattern and failed else pattern
    for key, value in {"pattern_alone": pattern, "verdict": verdict}.items():
        if recorded[key] != value:
            yield f"{key} is {recorded[key]}; the cells give {value}"


def main(folder: str, verdict: str | None = None) -> int:
    """Print each disagreement, and return the exit status: 0 if there is none, and otherwise 1."""
    verdict_path = Path(verdict) if verdict else Path(folder) / "verdict.json"
    try:
        found = list(disagreements(Path(folder), verdict_path))
    except (OSError, ValueError, KeyError) as error:
        found = [f"cannot rebuild the study: {error}"]
    if found:
        print("\n".join(found))
        return 1
    print("every table and the verdict follow from the cells")
    return 0


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
