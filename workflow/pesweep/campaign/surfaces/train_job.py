"""Train one fit of a campaign, and store it."""

from pathlib import Path

from pesweep.data.dataset import Dataset
from pesweep.fitting import fit as fitting
from pesweep.fitting.spec import FitSpec
from pesweep.fitting.start import Start
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.progress import Progress


def train_and_store(
    dataset: Path,
    spec: FitSpec,
    start: Path | None,
    model: Path,
    checkpoints: Checkpoints,
    cores: int,
    title: str,
) -> None:
    """Write a fit's model file, going on from its checkpoints if it has any.

    Args:
        dataset: The file of the points.
        spec: The settings.
        start: The file of a model to go on from, if there is one.
        model: The file to write.
        checkpoints: Where it saves its place. The model gets their fingerprint.
        cores: How many members to train at once.
        title: What the log calls the fit.
    """
    result = fitting.fit(
        Dataset.load(dataset),
        spec,
        checkpoints,
        start=Start.load(start) if start else None,
        cores=cores,
        progress=Progress(title),
    )
    result.save(model, fingerprint=checkpoints.fingerprint)
    checkpoints.discard_all()
