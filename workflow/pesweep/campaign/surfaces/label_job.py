"""Label one batch of a sampled system. It imports little, as it runs beside the calculator."""

from contextlib import chdir

import numpy as np

from pesweep.campaign.surfaces.own_systems import Sampled
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.learning import labelling
from pesweep.training.checkpoints import Checkpoints

CHECKPOINT_NAMES = {"energy": "energies", "forces": "forces"}


def label_batch(plan: SurfacesPlan, name: str, batch: int) -> None:
    """Write this batch of the system `name`, going on from its checkpoint if it has one."""
    system = plan.systems[name]
    assert isinstance(system, Sampled)
    task = plan.batches[name][batch]
    folder = task.path.with_suffix("").resolve()
    points = labelling.unlabelled(system, batch)
    labels = {CHECKPOINT_NAMES[target]: values for target, values in points.targets.items()}
    checkpoints = Checkpoints(
        folder / "checkpoints", task.fingerprint, plan.config.checkpoint_seconds
    )
    record, saved = checkpoints.latest() or ({"done": 0}, {})
    for key, values in saved.items():
        np.copyto(labels[key], values)
    calculator = labelling.calculator_of(system)
    folder.mkdir(parents=True, exist_ok=True)
    # Programs leave files under fixed names, so each batch works in a folder of its own.
    with checkpoints.watching_signals(), chdir(folder):
        for done in labelling.label(system, calculator, points, record["done"]):
            if checkpoints.due():
                checkpoints.save(done, {"done": done}, labels)
    points.save(task.path, fingerprint=task.fingerprint)
    checkpoints.discard_all()
