"""The memory and time that jobs ask a cluster for. `docs/cluster.md` gives the measurements."""

import re
import subprocess
from dataclasses import dataclass
from math import ceil, isfinite

from pesweep.studies.h2plus.plan import H2PlusPlan
from pesweep.studies.surfaces.plan import Fit, SurfacesPlan

SLOWER_NODE = 4  # an older CPU without AVX-512, against the one that was measured
START_MINUTES = 3  # importing from a shared disk, and compiling
CELL_SECONDS = 1.2e-9  # for each step, point and unit of a cell's two networks
TORCH_MB, CUDA_MB = 1500, 6000


@dataclass(frozen=True)
class Need:
    seconds: float  # as measured, once the job has started
    mem_mb: int = 1000

    def minutes(self, attempt: int = 1) -> int:
        return ceil(START_MINUTES + SLOWER_NODE * self.seconds / 60) * 2 ** (attempt - 1)

    def megabytes(self, attempt: int) -> int:
        # Most retries of a long fit only continue it, so the request stops growing.
        return self.mem_mb * min(attempt, 3)


RESCORING = Need(30, TORCH_MB)


def cells_need(plan: H2PlusPlan, name: str) -> Need:
    protocol = plan.config.protocol
    work = sum(cell.steps * protocol.points_from(cell.cutoff) for cell in plan.cells_named(name))
    return Need(CELL_SECONDS * work * protocol.units)


def longest_bundle(plan: H2PlusPlan) -> Need:
    """The first bundle has the shortest cutoff, and so the most points. The audit trains longer."""
    need = cells_need(plan, plan.job_name(plan.main_cells()[0]))
    return Need(need.seconds * plan.config.audit.step_factor)


def judging_need(plan: H2PlusPlan) -> Need:
    """Four cells are trained again, and every cell is read twice."""
    cells = plan.main_cells()
    retraining = (
        4
        * CELL_SECONDS
        * plan.config.steps
        * plan.config.protocol.points
        * plan.config.protocol.units
    )
    return Need(10 + retraining + 1e-3 * len(cells), 1000 + len(cells) // 25)


def autograd_need(plan: H2PlusPlan) -> Need:
    return Need(20 + 5e-4 * plan.config.steps, TORCH_MB)


def fit_need(plan: SurfacesPlan, fit: Fit) -> Need:
    config, system = plan.config, plan.systems[fit.system]
    atoms, protocol = len(system.numbers), config.protocol
    pairs = atoms * (atoms - 1) / 2
    # The work of one step and its share of validation, where the paper's h3 energy fit is 1.
    samples = protocol.batch + system.validation / protocol.validate_every / 3
    work = (
        samples
        / 32
        * fit.blocks
        / 3
        * (atoms + pairs)
        / 6
        * max(fit.width / 8, (fit.width / 12) ** 2)
    )
    work *= (1 + isfinite(fit.rho)) * (2 if protocol.precision == "float64" else 1)
    if plan.engine(fit) == "numba":
        return Need(1e-5 * work * config.steps)
    step_seconds = 2e-3 * (1 + isfinite(fit.rho)) * fit.blocks / 3 + 3e-5 * work
    tape_mb = ceil(0.5 * pairs * fit.width * fit.blocks)
    base_mb = CUDA_MB if config.device == "cuda" else TORCH_MB
    return Need(20 + step_seconds * config.steps, base_mb + tape_mb)


def longest_fit(plan: SurfacesPlan) -> Need:
    return max((fit_need(plan, fit) for fit in plan.all_fits()), key=Need.minutes)


def scoring_need(plan: SurfacesPlan, system: str) -> Need:
    return Need(15 + sum(0.2 * (fit.width / 8) ** 2 for fit in plan.fits[system].values()))


def partition_minutes(partition: str | None) -> int | None:
    """The time limit of a SLURM partition, or of the default one. None if it has none."""
    listing = subprocess.run(
        ["sinfo", "--noheader", "--format=%P %l"], capture_output=True, text=True, check=True
    )
    limits = []
    for name, limit in map(str.split, listing.stdout.splitlines()):
        wanted = name.rstrip("*") in partition.split(",") if partition else name.endswith("*")
        if wanted and (clock := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
            days, hours, minutes = (int(part or 0) for part in clock.groups())
            limits.append((24 * days + hours) * 60 + minutes)
    return min(limits, default=None)
