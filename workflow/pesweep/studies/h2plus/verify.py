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
from typing import Any

Row = dict[str, Any]


class Study:
    def __init__(self, folder: Path) -> None:
        plan = json.loads((folder / "plan.json").read_bytes())
        self.config = config = plan["config"]
        self.steps, self.long = config["steps"], config["steps"] * config["audit"]["step_factor"]
        self.folder, self.version = folder, plan["sources"]
        self.rmse: dict[tuple[float, float, int], dict[tuple[str, str], list[float]]] = {}
        self.weights: set[tuple[Any, ...]] = set()
        for weight in config["lambdas"]:
            controlled = weight in config["controls"]["lambdas"]
            for cutoff in {*config["cutoffs"], *config["controls"]["cutoffs"] * controlled}:
                self._read(weight, cutoff, self.steps)
        self.ends = [
            (weight, cutoff)
            for weight in config["lambdas"]
            if weight in config["audit"]["lambdas"]
            for cutoff in self._ends(weight)
        ]
        for weight, cutoff in self.ends:
            self._read(weight, cutoff, self.long)

    def _read(self, weight: float, cutoff: float, steps: int) -> None:
        text = f"{cutoff:.2f}" if float(f"{cutoff:.2f}") == cutoff else repr(cutoff)
        folder = self.folder / f"cells/lambda={repr(weight).removesuffix('.0')}/cutoff={text}"
        by_seed = self.rmse.setdefault((weight, cutoff, steps), defaultdict(list))
        for seed in self.config["seeds"]:
            errors: dict[tuple[str, str], list[float]] = defaultdict(list)
            for fold in range(self.config["protocol"]["folds"]):
                path = folder / f"seed={seed}/fold={fold}/steps={steps}.json"
                cell = json.loads(path.read_bytes())
                if any(cell[key] != self.version[key] for key in ("code", "protocol")):
                    raise ValueError(f"{path} is from other code or another protocol")
                sigma = cell["sigma_r_bohr"]
                self.weights.add((weight, cutoff, fold, sigma, weight * sigma**2))
                for scheme, fit in cell["schemes"].items():
                    errors["energy", scheme] += [
                        219474.6313632 * x for x in fit["energy_errors_hartree"]
                    ]
                    errors["force", scheme] += fit["force_errors_hartree_bohr"]
            for key, pool in errors.items():
                by_seed[key].append(sqrt(sum(x * x for x in pool) / len(pool)))

    def ratios(self, weight: float, cutoff: float, steps: int, of: str = "energy") -> list[float]:
        rmse = self.rmse[weight, cutoff, steps]
        return [a / b for a, b in zip(rmse[of, "A"], rmse[of, "B"], strict=True)]

    def medians(self, weight: float) -> list[float]:
        return [median(self.ratios(weight, c, self.steps)) for c in self.config["cutoffs"]]

    def _first(self, weight: float) -> int:
        """The index of the first cutoff at parity; one past the end if there is none."""
        return [ratio <= 1 for ratio in [*self.medians(weight), 0]].index(True)

    def _ends(self, weight: float) -> list[float]:
        cutoffs = list(self.config["cutoffs"])
        start = max(0, min(self._first(weight) - 1, len(cutoffs) - 2))
        return cutoffs[start : start + 2]

    def _tie(self, *ratios: float) -> bool:
        return any(abs(ratio - 1) <= self.config["tie_tolerance"] for ratio in ratios)

    def rmse_rows(self) -> Iterator[list[Any]]:
        for curve, rmse in sorted(self.rmse.items()):
            for scheme in "AB":
                columns = self.config["seeds"], rmse["energy", scheme], rmse["force", scheme]
                yield from ([*curve, scheme, *row] for row in zip(*columns, strict=True))

    def ratio_rows(self) -> Iterator[list[Any]]:
        for curve, rmse in sorted(self.rmse.items()):
            ratios = self.ratios(*curve)
            middle = median(ratios)
            agreeing = sum((ratio <= 1) == (middle <= 1) for ratio in ratios)
            yield [
                *curve,
                curve[1] not in self.config["cutoffs"],
                *(middle, min(ratios), max(ratios), agreeing, self._tie(middle)),
                median(self.ratios(*curve, of="force")),
                *(median(rmse[of, scheme]) for of in ("energy", "force") for scheme in "AB"),
            ]

    def crossover_rows(self) -> Iterator[list[Any]]:
        cutoffs = self.config["cutoffs"]
        for weight in self.config["lambdas"]:
            ratios, first = self.medians(weight), self._first(weight)
            low, high, estimate = [None, *cutoffs][first], [*cutoffs, inf][first], None
            if 0 < first < len(cutoffs):
                share = log(ratios[first - 1]) / log(ratios[first - 1] / ratios[first])
                estimate = low + (high - low) * share
            turns = [i for i in range(1, len(ratios)) if (ratios[i] > 1) != (ratios[i - 1] > 1)]
            later = [
                f"{'back' if ratios[i] > 1 else 'forward'} {cutoffs[i - 1]}-{cutoffs[i]}"
                for i in turns
                if i > first
            ]
            bracket = [weight, high, len(turns), low, high, estimate]
            yield [*bracket, bool(later), "; ".join(later), self._tie(*ratios)]

    def audit_rows(self) -> Iterator[list[Any]]:
        for end in self.ends:
            short, long = (median(self.ratios(*end, steps)) for steps in (self.steps, self.long))
            yield [*end, short, long, (short > 1) == (long > 1), self._tie(short, long)]

    def published_rows(self, stored: dict[str, list[Row]]) -> Iterator[list[Any]]:
        """Looked up in the other stored tables, which are themselves checked."""
        ours = {
            (
                name,
                float(row["lambda"]),
                row.get("cutoff_bohr", ""),
                row.get("steps", str(self.steps)),
            ): value
            for row in stored["ratios"] + stored["crossover"]
            for name, value in row.items()
        }
        for row in stored["published"]:
            value = ours.get(
                (row["quantity"], float(row["lambda"]), row["cutoff_bohr"], row["steps"])
            )
            found = (
                [float(value), float(value) / float(row["published"]) - 1] if value else [None] * 2
            )
            yield [*list(row.values())[:5], *found]

    def pattern(self) -> str | None:
        claim = self.config["hypothesis"]
        rows = {row[0]: row for row in self.crossover_rows()}
        if any(
            weight not in rows for weight in [claim["reference_lambda"], *claim["heavy_lambdas"]]
        ):
            return None
        firsts = [row[1] for row in rows.values()]
        supported = (
            firsts == sorted(firsts, reverse=True)
            and min(rows[w][1] for w in claim["heavy_lambdas"]) < rows[claim["reference_lambda"]][1]
            and not any(row[6] for weight, row in rows.items() if weight > 0)
        )
        return "supported" if supported else "falsified"


def _agrees(text: str, value: Any) -> bool:
    if value is None or isinstance(value, str | bool):
        return text == ("" if value is None else str(value))
    return bool(text) and isclose(float(text), value, rel_tol=1e-10, abs_tol=1e-14)


def disagreements(folder: Path, verdict_path: Path) -> Iterator[str]:
    study = Study(folder)
    rebuilt: dict[str, Any] = {
        "rmse": study.rmse_rows(),
        "ratios": study.ratio_rows(),
        "crossover": study.crossover_rows(),
        "audit": study.audit_rows(),
        "force_weights": sorted(study.weights),
    }
    stored = {
        name: list(csv.DictReader((folder / f"tables/{name}.csv").read_text("utf-8").splitlines()))
        for name in [*rebuilt, "published"]
    }
    for name, made in (rebuilt | {"published": study.published_rows(stored)}).items():
        rows = list(made)
        if len(rows) != len(stored[name]):
            yield f"{name}.csv has {len(stored[name])} rows; the cells give {len(rows)}"
        for line, (found, row) in enumerate(zip(stored[name], rows, strict=False), 2):
            for (column, text), value in zip(found.items(), row, strict=True):
                if not _agrees(text, value):
                    yield f"{name}.csv, line {line}: {column} is {text}; the cells give {value}"
    recorded = json.loads(verdict_path.read_bytes())
    failed = any(gate["passed"] is False for gate in recorded["gates"].values())
    failed |= not all(row[4] for row in study.audit_rows())
    pattern = study.pattern()
    verdict = "inconclusive" if pattern and failed else pattern
    for key, value in {"pattern_alone": pattern, "verdict": verdict}.items():
        if recorded[key] != value:
            yield f"{key} is {recorded[key]}; the cells give {value}"


def main(folder: str, verdict: str | None = None) -> int:
    try:
        found = list(disagreements(Path(folder), Path(verdict or Path(folder) / "verdict.json")))
    except (OSError, ValueError, KeyError) as error:
        found = [f"cannot rebuild the study: {error}"]
    print("\n".join(found) or "every table and the verdict follow from the cells")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
