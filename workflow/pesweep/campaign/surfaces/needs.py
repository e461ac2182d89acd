"""The memory and time of a grid's jobs. They rest on `docs/performance.md`."""

from math import ceil, inf, sqrt

from pesweep.campaign.needs import BASE_MB, CUDA_MB, TORCH_MB, Need
from pesweep.campaign.surfaces.grid import Fit
from pesweep.campaign.surfaces.own_systems import Sampled
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.checks.effort import MIN_EFFORT, USUAL_SECONDS
from pesweep.data.partition import points_of
from pesweep.fitting.limits import REFIT_SHARE
from pesweep.training.work import MAX_NUMBERS, MAX_PARAMETERS, Work, soap_step_seconds

FRAME_GRADIENT = 1.6  # in the kernel, a frame's gradient takes this many times its evaluation
CHECKED_FRAMES = 2e6  # about how many evaluations of each member a dynamics check takes
TORCH_SLOWDOWN = 30  # against the equivariant network's kernel, on the CPU
COMPILING_SECONDS = 90  # for that kernel, the first time
COMPILER_MB = 400
RESCORING = Need(30, TORCH_MB)


def fit_need(plan: SurfacesPlan, fit: Fit) -> Need:
    """That of training one fit, were its members to take turns on one core."""
    system = plan.systems[fit.system]
    points = system.max_points()
    frames = fit.spec.train_size or points_of(system.train or points, points)
    if fit.spec.solver == "adam":
        need = _adam_need(plan, fit, points_of(system.validation, points))
    elif fit.spec.solver == "soap":
        need = _soap_need(plan, fit)
    else:
        need = _least_squares_need(fit, frames, plan.atoms(fit))
    seconds = need.seconds / (1 - REFIT_SHARE) if fit.spec.refit else need.seconds
    return Need(seconds, need.mem_mb * plan.cores(fit))


def _least_squares_need(fit: Fit, frames: int, atoms: int) -> Need:
    spec = fit.spec
    size = spec.model.size(atoms)
    rows_per_parameter = spec.protocol.rows_per_parameter if spec.solver == "lm" else None
    work = Work(size, frames, atoms, spec.rho < inf, rows_per_parameter)
    iterations = spec.members * fit.steps
    if spec.teraflops:
        iterations = min(iterations, work.iterations_within(1e12 * spec.teraflops))
    seconds = min(work.seconds * iterations, 60 * (spec.minutes or inf))
    matrices = 24 * min(size.parameters, MAX_PARAMETERS) ** 2
    inputs = 16 * min(work.rows * size.inputs, MAX_NUMBERS)
    return Need(seconds, BASE_MB + ceil((matrices + inputs) / 1e6))


def _soap_need(plan: SurfacesPlan, fit: Fit) -> Need:
    spec = fit.spec
    size = spec.model.size(plan.atoms(fit))
    batch = spec.protocol.soap_frames(spec.rho < inf)
    step_seconds = soap_step_seconds(size, batch, spec.rho < inf)
    base_mb = BASE_MB
    if plan.engine(fit) == "torch":
        base_mb = CUDA_MB if spec.device == "cuda" else TORCH_MB
        step_seconds = 0.05 + (1 if spec.device == "cuda" else TORCH_SLOWDOWN) * step_seconds
    elif plan.engine(fit) == "blas":
        step_seconds += 1e-3
    seconds = min(spec.members * fit.steps * step_seconds, 60 * (spec.minutes or inf))
    mem_mb = base_mb + COMPILER_MB + ceil((2e-4 + 1e-4 * batch) * size.parameters)
    return Need(COMPILING_SECONDS + seconds, mem_mb)


def _adam_need(plan: SurfacesPlan, fit: Fit, validation: int) -> Need:
    spec, atoms = fit.spec, plan.atoms(fit)
    protocol, size = spec.protocol, spec.model.size(atoms)
    steps = spec.members * fit.steps
    passes = 2 if spec.rho < inf else 1
    if plan.engine(fit) == "blas":
        rows = Work(size, protocol.batch, atoms, spec.rho < inf, None).rows
        return Need(steps * (1e-3 + 1e-8 * rows * size.parameters))

    frames = protocol.batch + validation // protocol.validate_every // 3
    kernel_seconds = FRAME_GRADIENT * size.frame_seconds * frames * passes
    if protocol.precision == "float64":
        kernel_seconds *= 2
    if plan.engine(fit) == "numba":
        return Need(kernel_seconds * steps)
    base_mb, overhead = (CUDA_MB, 1e-2) if spec.device == "cuda" else (TORCH_MB, 2e-3)
    step_seconds = overhead * passes + 3 * kernel_seconds
    return Need(20 + step_seconds * steps, base_mb + ceil(20 * sqrt(1e5 * kernel_seconds)))


def labelling_need(plan: SurfacesPlan, name: str) -> Need:
    """That of one batch of the sampled system `name`."""
    system = plan.systems[name]
    assert isinstance(system, Sampled)
    return Need(system.points_per_job * system.seconds_per_point, 2 * BASE_MB)


def _frame_seconds(plan: SurfacesPlan, fit: Fit) -> float:
    """To evaluate one frame's energy and forces, with all the members that a fit may have."""
    atoms = plan.atoms(fit)
    return 1e-7 * atoms**2 + 5 * fit.max_members * fit.spec.model.size(atoms).frame_seconds


def scoring_need(plan: SurfacesPlan, system: str) -> Need:
    """That of scoring all the fits of one system."""
    points = plan.systems[system].max_points()
    fits = plan.fits[system].values()
    return Need(15 + sum(0.2 + 2 * points * _frame_seconds(plan, fit) for fit in fits))


def checking_need(plan: SurfacesPlan, system: str) -> Need:
    """That of checking one fit of each of a system's methods, were it the largest."""
    slowest: dict[str, float] = {}
    for fit in plan.fits[system].values():
        slowest[fit.method] = max(slowest.get(fit.method, 0), _frame_seconds(plan, fit))
    whole = [3 * CHECKED_FRAMES * seconds for seconds in slowest.values()]
    # The check of a slow model is cut short.
    return Need(sum(15 + min(x, max(10 * USUAL_SECONDS, MIN_EFFORT * x)) for x in whole))
