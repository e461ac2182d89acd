"""Label one batch of a sampled system. It imports little, as it runs beside the calculator."""

from contextlib import chdir
from pathlib import Path

import numpy as np

from pesweep.learning import labelling
from pesweep.learning.settings import Sampling
from pesweep.training.checkpoints import Checkpoints

CHECKPOINT_NAMES = {"energy": "energies", "forces": "forces"}


def label_batch(system: Sampling, batch: int, path: Path, checkpoints: Checkpoints) -> None:
    """Write this batch of points to `path`, going on from its checkpoint if it has one."""
    points = labelling.unlabelled(system, batch)
    labels = {CHECKPOINT_NAMES[target]: values for target, values in points.targets.items()}
    record, saved = checkpoints.latest() or ({"done": 0}, {})
    for key, values in saved.items():
        np.copyto(labels[key], values)
    labeller = labelling.labeller_of(system)
    # Programs leave files under fixed names, so each batch works in a folder of its own.
    folder = path.with_suffix("")
    folder.mkdir(parents=True, exist_ok=True)
    with checkpoints.watching_signals(), chdir(folder):
        for done in labelling.label(system, labeller, points, record["done"]):
            if checkpoints.due():
                checkpoints.save(done, {"done": done}, labels)
    points.save(path, fingerprint=checkpoints.fingerprint)
    checkpoints.discard_all()
