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
    def __init__(self, label: str) -> None:
        self.label = label

    @contextmanager
    def showing(self, first: int, steps: int) -> Iterator[None]:
        self._steps = steps
        self._logged: tuple[int, float] | None = None  # the step and time of the last line
        # A job's standard error goes to its log, so the bar takes standard output.
        with tqdm(
            desc=self.label,
            initial=first,
            total=steps,
            file=sys.stdout,
            disable=None,
            delay=BAR_DELAY_SECONDS,
            mininterval=1,
            leave=False,
            unit_scale=True,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
        ) as self._bar:
            yield

    def validated(self, step: int, pace: str, rmse_ev: float) -> None:
        error, now = f"{1000 * rmse_ev:.3g} meV", time.monotonic()
        self._bar.set_postfix_str(error, refresh=False)
        self._bar.update(step - self._bar.n)
        line = f"step {step:,} of {self._steps:,}, {pace}, validation RMSE {error}"
        if self._logged is not None:  # the first stretch includes compiling, so it sets no pace
            last_step, then = self._logged
            if now - then < LOG_SECONDS and step < self._steps:
                return
            left = (now - then) * (self._steps - step) / (step - last_step)
            line += f", {timedelta(seconds=round(left))} left"
        self._logged = step, now
        log.info(line)
