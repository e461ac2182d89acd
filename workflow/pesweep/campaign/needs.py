"""The memory and time that a job asks a cluster for."""

from dataclasses import dataclass
from math import ceil

SLOWER_NODE = 4  # an older CPU without AVX-512, against the one that was measured
START_MINUTES = 3  # importing from a shared disk, and compiling
BASE_MB = 1000
TORCH_MB = 1500
CUDA_MB = 6000


@dataclass(frozen=True)
class Need:
    """A job's time and memory on the machine of `docs/performance.md`, once it has started."""

    seconds: float
    mem_mb: int = BASE_MB

    def minutes(self, attempt: int = 1) -> int:
        """The time to ask for. Attempts count from 1, and each doubles it."""
        return ceil(START_MINUTES + SLOWER_NODE * self.seconds / 60) * 2 ** (attempt - 1)

    def megabytes(self, attempt: int) -> int:
        """The memory to ask for. Most retries of a long fit only continue it, so it levels off."""
        return self.mem_mb * min(attempt, 3)
