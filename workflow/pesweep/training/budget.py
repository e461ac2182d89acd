"""How the members of an ensemble share a fit's steps, or its time.

Once a network fits its data, its error lies between them and differs from start to start. More
steps then hardly lower it, and a mean over more members does. So with early stopping
(`least_gain`), what a stalled member leaves goes to further members.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, inf, isfinite

from pesweep.training.history import History

MAX_SPLIT = 4  # one member's budget serves at most this many that stall
POOR = 3  # a member with this many times the loss of the others would worsen their mean


@dataclass(frozen=True)
class Allowance:
    """What one member may use.

    Attributes:
        steps: A whole member's steps.
        seconds: A whole member's time.
        share: How much of those this member gets.
        least_gain: It stops early once doubling its steps lowers its error by less than this share.
    """

    steps: int
    seconds: float = inf
    share: float = 1.0
    least_gain: float | None = None

    def less(self, seconds: float) -> "Allowance":
        """What is left after these `seconds` of setting up, such as compiling: at least half."""
        return replace(self, seconds=max(self.seconds - seconds, self.seconds / 2))

    def used(self, history: History) -> float:
        """The share of a whole member's steps or time that `history` has taken."""
        return max(history.step / self.steps, history.seconds / self.seconds)

    def is_overrun(self, history: History) -> bool:
        """Whether `history` has more steps than this allows."""
        return history.step > round(self.share * self.steps)

    def has_ended(self, history: History) -> bool:
        """Whether the member has had its turn."""
        if history.step >= round(self.share * self.steps):
            return True
        return history.seconds >= self.share * self.seconds or self._has_stalled(history)

    def _has_stalled(self, history: History) -> bool:
        if self.least_gain is None or self.used(history) < 1 / MAX_SPLIT:
            return False
        now = _lowest_bulk_loss(history, history.step)
        earlier = _lowest_bulk_loss(history, history.step / 2)
        return now > (1 - self.least_gain) ** 2 * earlier


def _lowest_bulk_loss(history: History, last_step: float) -> float:
    return min((loss for step, *_, loss in history.curve if step <= last_step), default=inf)


@dataclass(frozen=True)
class Budget:
    """A whole fit's: `steps` for each of its first members, within `seconds` on the clock.

    `cores` says how many members may train at once. Without `seconds` it changes no result.
    """

    steps: tuple[int, ...]
    seconds: float = inf
    least_gain: float | None = None
    cores: int = 1

    @property
    def is_timed(self) -> bool:
        """Whether the clock may end a member."""
        return isfinite(self.seconds)

    def first_members(self) -> dict[int, Allowance]:
        """The members that are always trained, by their numbers. One of 0 steps is skipped."""
        steps = {member: count for member, count in enumerate(self.steps) if count}
        seconds = self.seconds / ceil(len(steps) / self.cores)
        return {m: Allowance(count, seconds, 1.0, self.least_gain) for m, count in steps.items()}

    def further_members(self, histories: Sequence[History], seconds: float) -> dict[int, Allowance]:
        """The members to train next, after `histories` and `seconds` on the clock.

        None starts with less than the shortest so far has had. Spare cores run ahead: each member
        after the first gets the first's allowance, which may turn out to be more than its due.
        """
        if self.least_gain is None:
            return {}
        whole = self.first_members()[0]
        steps_left = len(self.steps) - sum(history.step for history in histories) / whole.steps
        time_left = (self.seconds - seconds) / whole.seconds if self.is_timed else inf
        shortest = min(min(1.0, whole.used(history)) for history in histories)
        # Shares that add up to a whole must not miss it by rounding.
        affordable = int(round(steps_left / shortest, 9))
        if time_left < shortest:
            return {}
        allowance = Allowance(
            whole.steps, whole.seconds, min(1.0, steps_left, time_left), self.least_gain
        )
        first = len(histories)
        last = min(first + min(affordable, self.cores), MAX_SPLIT * len(self.steps))
        return dict.fromkeys(range(first, last), allowance)

    def is_due(self, histories: Sequence[History], ahead: History) -> bool:
        """Whether a member that ran ahead did just what it would have done after `histories`."""
        if self.is_timed:
            return True
        due = self.further_members(histories, 0.0).get(len(histories))
        return due is not None and not due.is_overrun(ahead)

    def worth_keeping(self, histories: dict[int, History]) -> dict[int, History]:
        """The best of them, as many as were asked for; and all that would not worsen the mean."""
        losses = sorted(history.best_loss for history in histories.values())
        worst = max(losses[len(self.first_members()) - 1], POOR * losses[0])
        return {member: x for member, x in histories.items() if x.best_loss <= worst}
