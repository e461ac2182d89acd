"""Tell how a long fit is going: lines in its log, and a bar at a terminal."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from tqdm import tqdm

log = logging.getLogger(__name__)

LOG_SECONDS = 10
BAR_DELAY_SECONDS = 5  # short fits would only make the terminal flicker


class Progress:
    """Without a label, it shows no bar."""

    def __init__(self, label: str) -> None:
        self.label = label

    @contextmanager
    def showing(self, share: float, steps: int) -> Iterator[None]:
        self._steps = steps
        self._logged: tuple[float, float] | None = None  # the last line's share and time
        # A job's standard error goes to its log, so the bar takes standard output.
        with tqdm(
            desc=self.label,
            initial=share,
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
        error, now = f"{1000 * rmse_ev:.3g} meV", time.monotonic()
        self._bar.set_postfix_str(error, refresh=False)
        self._bar.update(min(share, 0.999) - self._bar.n)  # rounding must not pass the end
        line = f"step {step:,} of {self._steps:,}, {pace}, validation RMSE {error}"
        if self._logged is not None:  # the first stretch includes compiling, so it sets no pace
            earlier, then = self._logged
            if now - then < LOG_SECONDS and share < 1:
                return
            left = (now - then) * (1 - share) / (share - earlier)
            line += f", {timedelta(seconds=round(left))} left"
        self._logged = share, now
        log.info(line)
