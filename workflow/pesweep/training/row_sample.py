"""A few rows of a tall Jacobian that stand for all, since most repeat what others say."""

import numpy as np
from numpy.typing import NDArray


class RowSample:
    """An importance sample of a Jacobian's rows. At first, all are equally likely.

    Args:
        size: About how many rows a draw has.
        order: The numbers of all rows, arranged so that those that are alike lie side by side.
    """

    def __init__(self, size: float, order: NDArray[np.intp]) -> None:
        self.size = size
        self.order = order
        self.favour(np.ones(len(order)))

    def favour(self, importance: NDArray[np.float64]) -> None:
        """Make each row's chance proportional to its `importance` (rows,), but at most 1."""
        self.chances = importance / importance.max()
        for _ in range(8):  # each round hands on what the cap of 1 cut off
            self.chances = np.minimum(1, self.chances * self.size / self.chances.sum())

    def draw(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """How many rows each stands for, with shape (rows,): 0 if not drawn, and 1 on average.

        They are drawn at even steps along the order (systematic sampling). Independent draws would
        now and then miss a whole cluster, and leave the step free to wreck the fit there.
        """
        chances = self.chances[self.order]
        drawn_so_far = np.floor(rng.random() + np.cumsum(chances))
        times_drawn = np.diff(drawn_so_far, prepend=0)
        shares = np.zeros_like(self.chances)
        shares[self.order] = times_drawn / chances
        return shares
