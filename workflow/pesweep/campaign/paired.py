"""Compare two ways of fitting by their errors on the same seeds or partitions."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any, Self

# With fewer pairs, agreement says next to nothing: two agree by chance half the time.
MIN_PAIRS = 3


@dataclass(frozen=True)
class Paired:
    """The ratios of the first way's error to the second's. Above 1, the second is better."""

    ratios: tuple[float, ...]

    @classmethod
    def of(cls, first: Mapping[Any, float], second: Mapping[Any, float]) -> Self:
        """Pair two ways' errors, each keyed by seed or partition, on the keys that both have."""
        return cls(tuple(first[pair] / second[pair] for pair in first if pair in second))

    @property
    def median(self) -> float:
        """The middle ratio, which stands for the comparison."""
        return median(self.ratios)

    @property
    def second_wins(self) -> bool:
        """Whether the second way has the lower error, by the median. Parity is not a win."""
        return self.median > 1

    @property
    def agreeing(self) -> int:
        """How many pairs lie on the median's side of parity."""
        return sum((ratio > 1) == self.second_wins for ratio in self.ratios)

    def same_side(self, other: "Paired") -> bool:
        """Whether both comparisons have the same winner."""
        return self.second_wins == other.second_wins

    def resolved(self, at_half_budget: "Paired") -> bool:
        """Whether every pair agrees, and a shorter training gave the same order."""
        enough_pairs = len(self.ratios) >= MIN_PAIRS
        unanimous = self.agreeing == len(self.ratios) and 1 not in self.ratios
        return enough_pairs and unanimous and self.same_side(at_half_budget)

    def columns(self) -> dict[str, float]:
        """A table's cells: the median ratio, its range, and how many pairs agree with it."""
        return {
            "ratio": self.median,
            "ratio_low": min(self.ratios),
            "ratio_high": max(self.ratios),
            "agreeing": self.agreeing,
        }
