"""Tell how a long fit is going: lines in its log, and a bar at a terminal."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import timedelta

from tqdm import tqdm

log = logging.getLogger(__name__)

LOG_SECONDS = 10
BAR_DELAY_SECONDS = 5  # short fits would only make the terminal flicker


class Progress:
    """The progress of one member. Without a label, it shows no bar."""

    def __init__(self, label: str) -> None:
        self.label = label

    def of_member(self, member: int) -> "Progress":
        """The progress of one member of an ensemble, counted from 0."""
        progress = copy(self)
        if self.label and member:
            progress.label = f"{self.label}, member {member + 1}"
        return progress

    @contextmanager
    def showing(self, share: float, steps: int) -> Iterator[None]:
        """Show the bar, from this `share` of a whole of `steps`."""
        self._steps = steps
        self._logged: tuple[float, float] | None = None  # the last line's share and time
        # A job's standard error goes to its log, so the bar takes standard output.
        with tqdm(
            desc=self.label,
            initial=min(share, 0.999),
            total=1,
            file=sys.stdout,
            disable=None if self.label else True,
            delay=BAR_DELAY_SECONDS,
            mininterval=1,
            leave=False,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
        ) as self._bar:
            yield

    def validated(self, step: int, share: float, pace: str, rmse_ev: float) -> None:
        """Report a validation, at this `share` of the whole."""
        error = f"{1000 * rmse_ev:.3g} meV"
        now = time.monotonic()
        self._bar.set_postfix_str(error, refresh=False)
        self._bar.update(max(0, min(share, 0.999) - self._bar.n))  # rounding must not pass the end
        line = f"step {step:,} of {self._steps:,}, {pace}, validation RMSE {error}"
        if self._logged is not None:  # the first stretch includes compiling, so it sets no pace
            earlier, then = self._logged
            if now - then < LOG_SECONDS and share < 1:
                return
            left = (now - then) * max(0, 1 - share) / (share - earlier)
            line += f", {timedelta(seconds=round(left))} left"
        self._logged = share, now
        log.info(line)
