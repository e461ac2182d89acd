"""How every benchmark takes its times, and records them."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import pandas as pd

ROOT = Path(__file__).parents[1]
DRIVER = ROOT / ".driver/bin"
ROUNDS, ROUND_SECONDS = 5, 0.25


def use_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def seconds(action, *arguments):
    begin = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - begin


def race(runners):
    """Microseconds a repeat, for functions that take a number of repeats. They run in turns."""
    counts = {}
    for name, run in runners.items():
        run(2)  # compiles
        count = 2
        while (taken := seconds(run, count)) < ROUND_SECONDS / 4:
            count *= 4
        counts[name] = max(2, round(count * ROUND_SECONDS / taken))
    rounds = [[seconds(runners[n], x) / x for n, x in counts.items()] for _ in range(ROUNDS)]
    return {n: 1e6 * median(x) for n, x in zip(counts, zip(*rounds, strict=True), strict=True)}


def command(*words, folder=None, **settings):
    """The wall time, CPU time and peak memory of a command of the driver's environment."""
    environment = {k: x for k, x in os.environ.items() if k != "OMP_NUM_THREADS"} | settings
    environment["PATH"] = f"{DRIVER}:{environment['PATH']}"
    # A child's peak starts from its parent's, so a small parent does the measuring.
    measure = (
        "import resource, subprocess, sys, time; t = time.time();"
        "subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True);"
        "r = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.time() - t, r.ru_utime + r.ru_stime, r.ru_maxrss / 1024)"
    )
    words = [sys.executable, "-c", measure, *map(str, words)]
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return dict(
        zip(["seconds", "cpu_seconds", "peak_mb"], map(float, done.stdout.split()), strict=True)
    )


def report(rows):
    """Print each row as it comes, and write them to the file that the command line names."""
    kept, path = [], Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    for row in rows:
        kept.append({k: float(f"{x:.3g}") if isinstance(x, float) else x for k, x in row.items()})
        print(", ".join(f"{name} {value}" for name, value in kept[-1].items()), flush=True)
        pd.DataFrame(kept).to_csv(path, index=False)
