"""A few rows of a tall Jacobian that stand for all, since most repeat what others say."""

import numpy as np
from numpy.typing import NDArray


class RowSample:
    """About `size` of the rows. In `order`, those that are alike lie side by side."""

    def __init__(self, size: float, order: NDArray[np.intp]) -> None:
        self.size, self.order = size, order
        self.favour(np.ones(len(order)))

    def favour(self, importance: NDArray[np.float64]) -> None:
        """Make each row's chance proportional to its importance, but at most 1."""
        self.chances = importance / importance.max()
        for _ in range(8):
            self.chances = np.minimum(1, self.chances * self.size / self.chances.sum())

    def draw(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """How many rows each stands for: 0 if it is not drawn, and 1 on average.

        They are drawn at even steps along the order. Independent draws would now and then miss a
        whole cluster, and leave the step free to wreck the fit there.
        """
        shares, chances = np.zeros_like(self.chances), self.chances[self.order]
        passed = np.floor(rng.random() + np.cumsum(chances))
        shares[self.order] = np.diff(passed, prepend=0) / chances
        return shares
