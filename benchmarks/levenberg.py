"""One Levenberg-Marquardt iteration of the accurate recipe: its time, memory, and share in BLAS.

Only the normal matrix, its factor and their solves count as BLAS, not the network's own products.
"""

import cProfile
import pstats
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.linalg.blas import dsyrk

from pesweep.data.dataset import Dataset, named_targets
from pesweep.data.pairs import Pairs
from pesweep.training import levenberg
from recipes import recipe_engine
from timing import report, seconds, use_one_core

CASES = [
    ((1, 1, 1), 1_000, False),
    ((1, 1, 1), 12_000, False),
    ((1, 1, 1), 12_000, True),
    ((1, 1, 6, 8), 30_000, False),
    ((1, 1, 1), 300_000, False),
    ((6, 6, 8, 1, 1, 1, 1, 1, 1), 4_000, True),
]
ITERATIONS = 10  # one of them measures the leverages
IN_BLAS = {"timed_dsyrk", "cholesky", "cho_solve", "solve_triangular"}


def morse(numbers, frames, forces):
    rng = np.random.default_rng(0)
    positions = rng.normal(0, 0.3, (frames, len(numbers), 3)) + rng.normal(0, 2, (len(numbers), 3))
    pairs = Pairs(positions)
    y = np.exp(1 - pairs.distances / 2)
    targets = named_targets((y * y - 2 * y).sum(1), pairs.forces(y - y * y) if forces else None)
    return Dataset(numbers, positions, targets)


def timed_dsyrk(*arguments, **options):
    """The profiler cannot see a Fortran routine."""
    return dsyrk(*arguments, **options)


def measure(numbers, frames, forces):
    levenberg.dsyrk = timed_dsyrk
    engine = recipe_engine(morse(numbers, frames, forces))
    engine.advance(0, 1)  # the first must find its damping
    with cProfile.Profile() as profile:
        taken = seconds(engine.advance, 1, 1 + ITERATIONS)
    blas = sum(x[3] for (*_, name), x in pstats.Stats(profile).stats.items() if name in IN_BLAS)
    sizes = {"atoms": len(numbers), "frames": frames, "forces": forces}
    return sizes | {
        "parameters": len(engine.parameters()),
        "seconds": taken / ITERATIONS,
        "blas_share": blas / taken,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


if __name__ == "__main__":
    use_one_core()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        report(pool.map(measure, *zip(*CASES, strict=True)))
