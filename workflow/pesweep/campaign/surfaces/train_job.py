"""Train one fit of a campaign, and store it."""

from pkgutil import resolve_name

from pesweep.campaign.surfaces.grid import Fit
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.data.dataset import Dataset
from pesweep.fitting.fit import fit_potential, held_out, split
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.loop import stored
from pesweep.training.progress import Progress


def make_fit(plan: SurfacesPlan, fit: Fit) -> None:
    config, task = plan.config, plan.task(fit)
    data = Dataset.load(plan.datasets[fit.system].require())
    folder = task.path.with_name("checkpoints")
    checkpoints = Checkpoints(folder, task.fingerprint, config.checkpoint_seconds)
    engine, progress = resolve_name(plan.engine_class(fit)), Progress(f"{fit.system} {fit.name}")
    frames = split(config, fit, data)
    parts = data[frames.train], data[frames.validation]
    potential, histories = fit_potential(config, fit, parts, engine, checkpoints, progress)
    record, arrays = stored(histories)
    potential.save(task.path, plan.record(fit) | record, arrays | held_out(data, frames))
    checkpoints.discard()
