"""How the members of a fit share its steps and its time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pesweep.training.loop import History

MAX_SPLIT = 4  # one member's budget serves at most this many that stall
POOR = 3  # a member with this many times the loss of the others would worsen their mean


@dataclass(frozen=True)
class Budget:
    """`steps` and `seconds` for each of `members`. What stalled ones leave goes to further ones.

    Once a network fits its data, its error lies between them and differs from start to start.
    More steps then hardly lower it, and a mean over more members does.
    """

    steps: int
    members: int = 1
    seconds: float = inf
    least_gain: float | None = None  # in the validation error, from doubling a member's steps

    def _used(self, history: History) -> float:
        return min(1.0, max(history.step / self.steps, history.seconds / self.seconds))

    def _left(self, histories: Sequence[History]) -> float:
        """In members' budgets. Shares that add up to a whole must not miss it by rounding."""
        return round(self.members - sum(map(self._used, histories)), 12)

    def _stalled(self, history: History) -> bool:
        if self.least_gain is None or self._used(history) < 1 / MAX_SPLIT:
            return False
        now, earlier = (
            min((bulk_loss for step, *_, bulk_loss in history.curve if step <= last), default=inf)
            for last in (history.step, history.step / 2)
        )
        return now > (1 - self.least_gain) ** 2 * earlier

    def ends_member(self, histories: Sequence[History]) -> bool:
        """Whether the last of these has had its turn."""
        last = histories[-1]
        return self._used(last) == 1 or self._left(histories) <= 0 or self._stalled(last)

    def spent(self, histories: Sequence[History]) -> float:
        """The share of the whole. It is 1 once a new member would get less than any before it."""
        left, shortest = self._left(histories), round(min(map(self._used, histories)), 12)
        return 1.0 if left < shortest and self.ends_member(histories) else 1 - left / self.members

    def kept(self, histories: Sequence[History]) -> list[History]:
        """The best `members` of them, and all others that would not worsen the mean."""
        losses = sorted(history.best_loss for history in histories)
        most = max(losses[self.members - 1], POOR * losses[0])
        return [history for history in histories if history.best_loss <= most]
