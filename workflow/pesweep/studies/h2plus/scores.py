"""From cells to pooled errors, paired ratios, crossovers and the audit's ends."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import fsum, inf, log, sqrt

from pesweep.campaign.paired import Paired
from pesweep.studies.h2plus.cells import Records
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.h2plus.problem import SCHEMES
from pesweep.units import CM_PER_HARTREE

Curve = tuple[float, float, int]  # λ, cutoff, steps
BySeed = dict[int, float]


def rms(values: list[float]) -> float:
    """The root mean square. Its sum is exactly rounded, so the order of the values is no matter."""
    return sqrt(fsum(x * x for x in values) / len(values))


def _pooled(records: Records, errors: str, unit: float) -> dict[Curve, dict[str, BySeed]]:
    """The RMS over all folds of the records' field named `errors`, multiplied by `unit`."""
    pools: defaultdict[tuple[Curve, str, int], list[float]] = defaultdict(list)
    for cell, record in sorted(records.items()):
        for scheme in SCHEMES:
            curve = cell.weight, cell.cutoff, cell.steps
            pools[curve, scheme, cell.seed] += record["schemes"][scheme][errors]
    rmse: dict[Curve, dict[str, BySeed]] = {}
    for (curve, scheme, seed), pool in pools.items():
        rmse.setdefault(curve, {}).setdefault(scheme, {})[seed] = unit * rms(pool)
    return rmse


@dataclass(frozen=True)
class Crossover:
    """Where the median of RMSE_A / RMSE_B passes 1. `ratios` has it by rising cutoff in bohr."""

    ratios: dict[float, float]

    @property
    def first_parity(self) -> float:
        """C(λ): the first cutoff whose ratio is at most 1, or infinity if there is none."""
        return next((cutoff for cutoff, ratio in self.ratios.items() if ratio <= 1), inf)

    @property
    def before_parity(self) -> float | None:
        """The last cutoff below C(λ), which is the low end of its bracket, or None."""
        return max((cutoff for cutoff in self.ratios if cutoff < self.first_parity), default=None)

    @property
    def crossings(self) -> list[tuple[str, float, float]]:
        """Each change of winner: "forward" (to A) or "back" (to B), and the cutoffs around it."""
        crossings = []
        for low, high in pairwise(self.ratios):
            a_wins_before = self.ratios[low] <= 1
            a_wins_after = self.ratios[high] <= 1
            if a_wins_before != a_wins_after:
                crossings.append(("forward" if a_wins_after else "back", low, high))
        return crossings

    @property
    def crosses_back(self) -> bool:
        """Whether scheme B wins again at some cutoff beyond C(λ)."""
        return any(direction == "back" for direction, _, _ in self.crossings)

    @property
    def interpolated(self) -> float | None:
        """Where ln(ratio) passes 0 within the bracket, in bohr. It never enters the verdict."""
        low, high = self.before_parity, self.first_parity
        if low is None or high == inf:
            return None
        above, below = log(self.ratios[low]), log(self.ratios[high])
        return low + (high - low) * above / (above - below)

    @property
    def audit_ends(self) -> list[float]:
        """The cutoffs to audit: the bracket, or the two nearest where it lies off the grid."""
        cutoffs = list(self.ratios)
        if self.first_parity == inf:
            return cutoffs[-2:]
        if self.before_parity is None:
            return cutoffs[:2]
        return [self.before_parity, self.first_parity]


class Scores:
    """RMSEs pooled over the held-out folds.

    Attributes:
        energy_cm: In cm⁻¹, by curve (λ, cutoff, steps), then scheme, then seed.
        force: In hartree/bohr, likewise.
    """

    def __init__(self, config: H2Plus, records: Records) -> None:
        self.config = config
        self.energy_cm = _pooled(records, "energy_errors_hartree", CM_PER_HARTREE)
        self.force = _pooled(records, "force_errors_hartree_bohr", 1.0)

    def paired(self, curve: Curve) -> Paired:
        """Each seed's energy RMSE_A / RMSE_B, at one (λ, cutoff, steps)."""
        return Paired.of(self.energy_cm[curve]["A"], self.energy_cm[curve]["B"])

    def crossover(self, weight: float) -> Crossover:
        """The median ratios at λ = `weight` and the usual steps, without the controls."""
        cutoffs, steps = self.config.cutoffs, self.config.steps
        return Crossover({c: self.paired((weight, c, steps)).median for c in cutoffs})

    def audit_ends(self) -> list[tuple[float, float]]:
        """Each (λ, cutoff) that the audit trains afresh."""
        return [(w, c) for w in self.config.audit_lambdas for c in self.crossover(w).audit_ends]

    def tie(self, ratio: float) -> bool:
        """Whether rounding alone could put this ratio on the other side of 1."""
        return abs(ratio - 1) <= self.config.tie_tolerance
