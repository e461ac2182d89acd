"""Train one fit of a campaign, and store it."""

from pesweep.campaign.surfaces.grid import Fit
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.data.dataset import Dataset
from pesweep.fitting import fit as fitting
from pesweep.fitting.start import Start
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.progress import Progress


def train_and_store(plan: SurfacesPlan, fit: Fit, cores: int) -> None:
    """Write a fit's model file, going on from its checkpoints if it has any."""
    task = plan.task(fit)
    start_path = plan.systems[fit.system].start_path
    checkpoints = Checkpoints(
        task.path.with_name("checkpoints"), task.fingerprint, plan.config.checkpoint_seconds
    )
    result = fitting.fit(
        Dataset.load(plan.datasets[fit.system].require()),
        fit.spec,
        checkpoints,
        start=Start.load(start_path) if start_path else None,
        cores=cores,
        progress=Progress(f"{fit.system} {fit.name}"),
    )
    result.save(task.path, fingerprint=task.fingerprint)
    checkpoints.discard_all()
