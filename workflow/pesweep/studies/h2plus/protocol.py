"""The curve, the network and the optimiser that all of the study's cells share."""

from math import floor, log
from typing import Annotated, Self

from pydantic import Field, model_validator

from pesweep.settings import Adam, Count, Index, NonNegative, Positive, Several, Strict


class CurveProtocol(Strict):
    """All that a cell's result depends on, besides its own axes.

    Attributes:
        shortest_bohr: The first bond length of the geometric grid.
        longest_bohr: The last.
        points: How many the grid has, before any cutoff.
        folds: How many folds of cross-validation there are.
        fold_seed: Seeds the dealing of points into folds.
        units: How many tanh units the network has.
        first_rate: The learning rate at the start of its cosine decay.
        last_rate: The learning rate at the end.
        adam: Adam's constants.
    """

    shortest_bohr: Positive = 0.15
    longest_bohr: Positive = 20.0
    points: Annotated[Several, Field(le=100_000)] = 401
    folds: Several = 5
    fold_seed: Index = 70220
    units: Annotated[Count, Field(le=256)] = 15
    first_rate: Positive = 1e-3
    last_rate: NonNegative = 1e-5
    adam: Adam = Adam()

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.longest_bohr <= self.shortest_bohr:
            raise ValueError("longest_bohr should be above shortest_bohr")
        return self

    def points_from(self, cutoff: float) -> int:
        """How many points of the grid lie at or beyond `cutoff` bohr."""
        share = log(self.longest_bohr / cutoff) / log(self.longest_bohr / self.shortest_bohr)
        return max(0, min(self.points, floor(share * (self.points - 1)) + 1))
