"""Time pesweep's training steps as the peers are timed: on one core, without compiling.

    python ours.py h2plus [--cutoff 2.0]
    python ours.py schnet [--atoms 3] [--forces]

These go through what a campaign calls, so unlike the peers' they include drawing each batch.
"""

import argparse
import json
import os
import time
from math import inf

import numpy as np

from pesweep.config.h2plus import CurveProtocol
from pesweep.config.surfaces import SurfaceProtocol
from pesweep.data.dataset import Dataset
from pesweep.studies.h2plus.plan import Cell
from pesweep.studies.h2plus.training import train_cell
from pesweep.studies.surfaces.fit import Fit
from pesweep.studies.surfaces.fitting import untrained
from pesweep.training.engine import Problem
from pesweep.training.kernel_engine import KernelEngine

FRAMES = 12_000


def h2plus(args):
    """A cell is two networks."""

    def run(steps):
        for fold in range(5):
            train_cell(CurveProtocol(), Cell(1.0, args.cutoff, 11, fold, steps // 10))

    return run, 200_000


def schnet(args):
    shapes = (FRAMES, args.atoms, 3), (FRAMES,), (FRAMES, args.atoms, 3)
    rng, protocol = np.random.default_rng(1), SurfaceProtocol()
    data = Dataset((1,) * args.atoms, *(rng.uniform(0, 5, shape) for shape in shapes))
    axes = {"activation": "swish", "blocks": args.blocks, "width": args.width, "partition": 0}
    fit = Fit(system="random", rho=1.0 if args.forces else inf, **axes)
    engine = KernelEngine(Problem(untrained(protocol, fit, data), data, fit.rho, protocol))

    def run(steps):
        for start in range(0, steps, engine.stride):
            engine.advance(start, start + engine.stride)

    return run, 50_000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["h2plus", "schnet"])
    parser.add_argument("--cutoff", type=float, default=2.0)
    parser.add_argument("--atoms", type=int, default=3)
    parser.add_argument("--blocks", type=int, default=3)
    parser.add_argument("--width", type=int, default=8)
    parser.add_argument("--forces", action="store_true")
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    run, steps = {"h2plus": h2plus, "schnet": schnet}[args.study](args)
    run(100)
    begin = time.perf_counter()
    run(steps)
    print(json.dumps({"us_per_step": 1e6 * (time.perf_counter() - begin) / steps}))
