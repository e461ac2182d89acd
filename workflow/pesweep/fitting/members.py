"""Train the members of an ensemble, side by side where there are cores to spare."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from threadpoolctl import threadpool_limits

from pesweep.training.budget import Allowance, Budget
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.engine import Engine, Problem
from pesweep.training.history import History
from pesweep.training.loop import train
from pesweep.training.progress import Progress
from pesweep.training.validation import Validation

PARTING_SECONDS = 3  # after Ctrl-C, for the other processes to save their places


@dataclass(frozen=True)
class Members:
    """All that it takes to train any member, in this process or another."""

    engine: str  # as module:class
    problems: list[Problem]  # one for each member that the fit may come to have
    validation: Validation
    checkpoints: Checkpoints

    def train_in_turn(self, turns: dict[int, Allowance], progress: Progress) -> dict[int, History]:
        """Train these members one after another, and give their histories by their numbers."""
        make_engine: Callable[[Problem], Engine] = resolve_name(self.engine)
        histories = {}
        # BLAS sums in another order on several threads, and long training amplifies the last bit.
        with threadpool_limits(1):
            for member, allowance in turns.items():
                began = time.monotonic()
                engine = make_engine(self.problems[member])
                histories[member] = train(
                    engine,
                    self.validation,
                    allowance.less(time.monotonic() - began),
                    self.checkpoints.of_member(member),
                    progress.of_member(member),
                )
        return histories


def train_members(members: Members, budget: Budget, progress: Progress) -> dict[int, History]:
    """Train until the budget is spent. Give the histories worth keeping, by their numbers."""
    histories, seconds = _side_by_side(members, budget.first_members(), budget.cores, progress)
    while turns := budget.further_members(list(histories.values()), seconds):
        trained, more_seconds = _side_by_side(members, turns, budget.cores, progress)
        seconds += more_seconds
        for member, history in trained.items():
            if not budget.is_due(list(histories.values()), history):
                break
            histories[member] = history
    return budget.worth_keeping(histories)


def _side_by_side(
    members: Members, turns: dict[int, Allowance], cores: int, progress: Progress
) -> tuple[dict[int, History], float]:
    """The members' histories, and the seconds that the busiest core counted."""
    workers = min(cores, len(turns))
    own, *others = (dict(list(turns.items())[worker::workers]) for worker in range(workers))
    with _running_elsewhere(members, others) as futures:
        # This process takes a share too, and its progress stands for all.
        shares = [members.train_in_turn(own, progress), *(future.result() for future in futures)]
    histories = {member: history for share in shares for member, history in share.items()}
    seconds = max(sum(history.seconds for history in share.values()) for share in shares)
    return dict(sorted(histories.items())), seconds


@contextmanager
def _running_elsewhere(members: Members, shares: list[dict[int, Allowance]]) -> Iterator[list[Any]]:
    if not shares:
        yield []
        return
    # Unlike the standard library's, this pool never runs the caller's script again.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(len(shares))
    futures = [pool.submit(members.train_in_turn, share, Progress("")) for share in shares]
    try:
        yield futures
    finally:
        unfinished = wait(futures, PARTING_SECONDS).not_done
        pool.shutdown(kill_workers=bool(unfinished))
