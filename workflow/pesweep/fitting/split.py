"""A single fit's partition and first weights: drawn afresh, or taken from an earlier model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pesweep.campaign.surfaces.config import SurfaceProtocol
from pesweep.campaign.surfaces.grid import Fit
from pesweep.data.dataset import Dataset, Ints
from pesweep.data.partition import Partition, partition
from pesweep.data.repeats import found_among
from pesweep.errors import PesweepError
from pesweep.files import read_arrays, under
from pesweep.fitting.fit import starting_models
from pesweep.models.model import Model
from pesweep.potentials.fitted import FittedPotential

MIN_FRAMES, HELD_SHARE, MAX_HELD = 20, 0.1, 5000
OTHER_ZERO_EV = 0.5


@dataclass(frozen=True)
class Start:
    fit: Fit
    models: list[Model]
    frames: Partition  # the training frames that matter most come first
    deciding: Ints  # the frames that choose which weights to keep


def afresh(data: Dataset, protocol: SurfaceProtocol, fit: Fit) -> Start:
    if len(data) < MIN_FRAMES:
        raise PesweepError(f"it has {len(data)} frames, and a fit needs {MIN_FRAMES}")
    held = min(round(HELD_SHARE * len(data)), MAX_HELD)
    frames = partition(len(data), len(data) - 2 * held, held, protocol.seed, 0, data.groups)
    return Start(fit, starting_models(protocol, fit, data[frames.train]), frames, frames.validation)


def from_model(data: Dataset, path: Path, fit: Fit) -> Start:
    """Frames that the model held out stay so, with their groups. The rest are trained on."""
    arrays = read_arrays(path)[1]
    # A refit has seen the test set.
    earlier = FittedPotential.load(
        path, "before_refit" if under("before_refit", arrays) else "weights"
    )
    if data.numbers != earlier.numbers:
        raise PesweepError(f"{path} has other atoms, or has them in another order")
    assert data.groups is not None
    parts = np.zeros(len(data), int)
    for part, name in enumerate(("validation", "test"), 1):
        found = found_among(data, arrays[f"held_out/{name}"])
        parts[np.isin(data.groups, data.groups[found])] = part
    train, validation, test = (np.flatnonzero(parts == part) for part in range(3))
    if not (len(train) and len(validation) and len(test)):
        raise PesweepError(
            f"it should hold the frames that {path} was fitted to as well as the new ones, "
            "so that the test set can be kept"
        )
    errors = data.energies - earlier.predict(data.positions, False)[0]
    if abs(shift := np.median(errors[validation])) > OTHER_ZERO_EV:
        raise PesweepError(f"it lies {shift:.3g} eV from {path}: is it on another energy zero?")
    # Validation alone would keep the earlier weights, before they have learnt the new points. So
    # the training frames that those miss most have a say too.
    worst, rest = np.split(train[np.argsort(-abs(errors[train]))], [1 + len(validation) // 10])
    frames = Partition(
        np.append(worst, np.random.default_rng(0).permutation(rest)), validation, test
    )
    fit = replace(fit, subtract=earlier.subtract)
    return Start(fit, list(earlier.members), frames, np.append(validation, worst))
