"""How soon one network of the accurate recipe reaches the paper's test error, on one core.

That is beside SchNetPack's time for the paper's steps. The test error only stops the clock here: it
chooses nothing. The two QM-22 systems are timed if PESWEEP_REFERENCE_DATA has their archives.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from pesweep.data.partition import partition
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.files import RESOURCES
from pesweep.studies.schnet import triatomic
from pesweep.studies.schnet.systems import BUILT_IN, Triatomic
from recipes import recipe_engine
from steps import Shape, schnet
from timing import report, use_one_core

PAPERS_STEPS, MAX_SECONDS = 5_000_000, 120


def dataset(system):
    if isinstance(system, Triatomic):
        return triatomic.build(system, RESOURCES / f"{system.table}_sobol.csv.gz")[0]
    path = Path(os.environ.get("PESWEEP_REFERENCE_DATA", ""), "qm22", Path(system.url).name)
    return read_labelled(path, Reading(energy_unit="hartree")).data if path.is_file() else None


def time_to(target_mev, system, data):
    frames = partition(len(data), system.train, system.validation, 0, 0)
    train, test, begin = data[frames.train], data[frames.test], time.perf_counter()
    engine = recipe_engine(train)
    while (taken := time.perf_counter() - begin) < MAX_SECONDS:
        errors_ev = engine.predict(test.positions)[0] - test.energies
        if 1e3 * np.sqrt(np.mean(errors_ev**2)) < target_mev:
            return taken
        engine.advance(0, 1)
    return np.nan


def rows():
    published = pd.read_csv(RESOURCES / "published/schnet.csv", index_col=[0, 1, 2]).squeeze()
    for name, kind in BUILT_IN.items():
        if (data := dataset(system := kind())) is not None:
            target = published[name, "test_rmse", "SchNet"]
            step = schnet(Shape(len(data.numbers), system.has_forces), ["schnetpack"], None)
            ours, theirs = time_to(target, system, data), PAPERS_STEPS * step["schnetpack_us"] / 1e6
            times = {"seconds": ours, "schnetpack_seconds": theirs, "ratio": theirs / ours}
            yield {"system": name, "target_mev": float(target)} | times


if __name__ == "__main__":
    use_one_core()
    report(rows())
