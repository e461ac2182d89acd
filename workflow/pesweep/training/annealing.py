"""When a fit whose learning rate falls to zero is to end, and how its rate gets there.

The rate falls linearly over the last steps. Until then it does not depend on how many steps there
are. So a fit that is given minutes can wait to see its pace, and still be the same fit as one that
was given that many steps.
"""

from math import floor, isfinite

from pesweep.training.budget import Allowance
from pesweep.training.history import History

COOLING_SHARE = 0.4  # of the steps
GRACE = 0.04  # the share of its time by which a fit may run late, before it cools faster


def plan(history: History, allowance: Allowance) -> None:
    """Bring `history.last_step` and `history.cooling_steps` up to date, between two steps."""
    if not history.last_step:
        _end_at(history, allowance.steps)
    if not isfinite(allowance.seconds) or not history.seconds:
        return
    pace = history.step / history.seconds
    steps_left = history.last_step - history.step
    if steps_left >= history.cooling_steps:
        earliest = floor(history.step / (1 - COOLING_SHARE)) + 1  # no step so far has been cooled
        _end_at(history, min(allowance.steps, max(earliest, floor(pace * allowance.seconds))))
        return
    affordable = max(1, floor(pace * ((1 + GRACE) * allowance.seconds - history.seconds)))
    if affordable < steps_left:  # the machine has slowed down
        history.cooling_steps *= affordable / steps_left
        history.last_step = history.step + affordable


def _end_at(history: History, last_step: int) -> None:
    history.last_step = last_step
    history.cooling_steps = COOLING_SHARE * last_step


def was_hurried(history: History) -> bool:
    """Whether it had to cool faster than planned, so that its count of steps does not repeat it."""
    return history.cooling_steps != COOLING_SHARE * history.last_step


def cooling(history: History, step: int) -> float:
    """The factor on the rate of this step, which is counted from 0."""
    return min(1.0, (history.last_step - step) / history.cooling_steps)
