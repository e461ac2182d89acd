"""The memory and time that jobs ask a cluster for. They rest on `docs/performance.md`."""

import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, comb, inf, isfinite, sqrt

from pesweep.campaign.surfaces.grid import Fit
from pesweep.campaign.surfaces.own_systems import Sampled
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.data.partition import points_of
from pesweep.models.pip import MAX_INPUTS
from pesweep.studies.h2plus.plan import Cell, H2PlusPlan
from pesweep.training.work import Work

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


def _cell_seconds(plan: H2PlusPlan, cell: Cell) -> float:
    protocol = plan.config.protocol
    adam_step = CELL_SECONDS * protocol.points_from(cell.cutoff) * protocol.units
    return cell.steps * (adam_step if cell.optimizer == "adam" else 1e-3 + 100 * adam_step)


def cells_need(plan: H2PlusPlan, name: str) -> Need:
    return Need(sum(_cell_seconds(plan, cell) for cell in plan.cells_named(name)))


def longest_bundle(plan: H2PlusPlan) -> Need:
    """The audit's cells are not yet known, so each of the main ones stands in for a longer one."""
    seconds: defaultdict[str, float] = defaultdict(float)
    audits = [cell._replace(steps=plan.config.audit_steps) for cell in plan.main_cells()]
    for cell in {*audits, *plan.depth_cells()}:
        seconds[plan.job_name(cell)] += _cell_seconds(plan, cell)
    return Need(max(seconds.values()))


def judging_need(plan: H2PlusPlan) -> Need:
    """Four cells are trained again, and every cell is read twice."""
    cells = plan.main_cells()
    retraining = 4 * _cell_seconds(plan, cells[-1])
    return Need(10 + retraining + 1e-3 * len(cells), 1000 + len(cells) // 25)


def autograd_need(plan: H2PlusPlan) -> Need:
    return Need(20 + 5e-4 * plan.config.steps, TORCH_MB)


def _schnet_work(fit: Fit, atoms: int) -> float:
    """The cost of one frame's gradient, where that of the paper's h3 energy fit is 1."""
    assert fit.blocks and fit.width
    size = fit.blocks / 3 * (atoms + comb(atoms, 2)) / 6 * max(fit.width / 8, (fit.width / 12) ** 2)
    return size * (1 + isfinite(fit.rho))


def _inputs(fit: Fit, atoms: int) -> int:
    """An upper bound: it counts monomials, which like atoms merge into fewer polynomials."""
    count = comb(comb(atoms, 2) + (fit.degree or 1), fit.degree or 1)
    return min(count, MAX_INPUTS) if fit.layers else count


def _parameters(plan: SurfacesPlan, fit: Fit, atoms: int) -> int:
    if fit.blocks and fit.width:
        return (
            fit.blocks
            * fit.width
            * ((fit.basis_size or plan.config.protocol.gaussians) + 5 * fit.width)
        )
    sizes = [_inputs(fit, atoms), *map(int, fit.layers.split("x") if fit.layers else ()), 1]
    return sum((a + 1) * b for a, b in pairwise(sizes))


def fit_need(plan: SurfacesPlan, fit: Fit) -> Need:
    config, system, engine = plan.config, plan.systems[fit.system], plan.engine(fit)
    atoms, protocol = len(system.numbers), config.protocol
    each, members = config.budget(fit.optimizer), fit.members or 1
    train, validation = (
        points_of(n, system.most_points()) for n in (system.train, system.validation)
    )
    if engine == "blas":
        size, adam = _parameters(plan, fit, atoms), fit.optimizer == "adam"
        frames = protocol.batch if adam else fit.train_size or train
        sample = protocol.rows_per_parameter if fit.optimizer == "lm" else None
        task = Work(size, frames, atoms, isfinite(fit.rho), sample)
        steps = members * task.iterations(each, config.most_teraflops(fit.optimizer), members)
        step_seconds = 1e-3 + 1e-8 * task.rows * size + 2.5e-11 * task.flops * (not adam)
        seconds = min(step_seconds * steps, config.most_seconds(fit.optimizer) or inf)
        held = 24 * min(size, 12_000) ** 2 * (not adam) + 16 * task.rows * _inputs(fit, atoms)
        return Need(seconds, 1000 + ceil(held / 1e6))
    steps, frames = each * members, protocol.batch + validation // protocol.validate_every // 3
    work = frames / 32 * _schnet_work(fit, atoms) * (2 if protocol.precision == "float64" else 1)
    if engine == "numba":
        return Need(1e-5 * work * steps)
    base_mb, overhead = (CUDA_MB, 1e-2) if config.device == "cuda" else (TORCH_MB, 2e-3)
    step_seconds = overhead * (1 + isfinite(fit.rho)) + 3e-5 * work
    return Need(20 + step_seconds * steps, base_mb + ceil(20 * sqrt(work)))


def longest_fit(plan: SurfacesPlan) -> Need:
    return max((fit_need(plan, fit) for fit in plan.all_fits()), key=Need.minutes)


def labelling_need(plan: SurfacesPlan, name: str) -> Need:
    system = plan.systems[name]
    assert isinstance(system, Sampled)
    return Need(system.points_per_job * system.seconds_per_point, 2000)


def scoring_need(plan: SurfacesPlan, system: str) -> Need:
    return Need(
        15
        + sum(
            0.2 * fit.most_members * ((fit.width or 8) / 8) ** 2
            for fit in plan.fits[system].values()
        )
    )


def checking_need(plan: SurfacesPlan, system: str) -> Need:
    size = max(fit.most_members * ((fit.width or 8) / 8) ** 2 for fit in plan.fits[system].values())
    return Need(15 + size * len(plan.systems[system].numbers) ** 2)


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
