"""The memory and time that a job asks a cluster for."""

import re
import subprocess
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


def partition_minutes(partition: str | None) -> int | None:
    """The time limit of a SLURM partition, or of the default one. None if it has none."""
    listing = subprocess.run(
        ["sinfo", "--noheader", "--format=%P %l"], capture_output=True, text=True, check=True
    )
    limits = []
    for name, limit in map(str.split, listing.stdout.splitlines()):
        wanted = name.rstrip("*") in partition.split(",") if partition else name.endswith("*")
        clock = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)
        if wanted and clock:
            days, hours, minutes = (int(part or 0) for part in clock.groups())
            limits.append((24 * days + hours) * 60 + minutes)
    return min(limits, default=None)
