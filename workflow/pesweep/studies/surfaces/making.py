"""Make the study's stored results: datasets and models."""

from pkgutil import resolve_name

from pesweep.config.systems import Triatomic
from pesweep.data.dataset import Dataset
from pesweep.errors import PesweepError
from pesweep.studies.surfaces.fit import Fit
from pesweep.studies.surfaces.fitting import fit_potential, split
from pesweep.studies.surfaces.plan import SurfacesPlan
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.loop import stored
from pesweep.training.progress import Progress


def make_dataset(plan: SurfacesPlan, name: str) -> None:
    from pesweep.data import triatomic, xyz  # these need pandas and ASE, which a fit never loads

    system, source, task = plan.systems[name], plan.source_path(name), plan.datasets[name]
    if isinstance(system, Triatomic):
        data, dropped = triatomic.build(system, source)
    else:
        data, dropped = xyz.read_archive(source, system.numbers), {}
    try:
        split(plan.config, next(iter(plan.fits[name].values())), len(data))
    except PesweepError as error:
        raise PesweepError(f"surfaces.systems.{name}: {error}") from None
    data.save(task.path, fingerprint=task.fingerprint, dropped=dropped)


def make_fit(plan: SurfacesPlan, fit: Fit) -> None:
    config, task = plan.config, plan.task(fit)
    data = Dataset.load(plan.datasets[fit.system].require())
    folder = task.path.with_name("checkpoints")
    checkpoints = Checkpoints(folder, task.fingerprint, config.checkpoint_seconds)
    engine, progress = resolve_name(plan.engine_class(fit)), Progress(f"{fit.system} {fit.name}")
    potential, histories = fit_potential(config, fit, data, engine, checkpoints, progress)
    record, arrays = stored(histories)
    potential.save(task.path, plan.record(fit) | record, arrays)
    checkpoints.discard()
