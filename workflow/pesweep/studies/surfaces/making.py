"""Make the study's stored results: datasets and models.

Each imports what it needs as it runs, since the engines live in different environments.
"""

from collections.abc import Callable
from functools import partial

from pesweep.config.systems import Triatomic
from pesweep.data.dataset import Dataset
from pesweep.errors import PesweepError
from pesweep.studies.surfaces.fitting import fit_schnet, split
from pesweep.studies.surfaces.plan import Fit, SurfacesPlan
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.engine import Engine, Problem
from pesweep.training.progress import Progress


def make_dataset(plan: SurfacesPlan, name: str) -> None:
    from pesweep.data import triatomic, xyz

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


def _engine(name: str, device: str) -> Callable[[Problem], Engine]:
    if name == "numba":
        from pesweep.training.kernel_engine import KernelEngine

        return KernelEngine
    from pesweep.training.torch_engine import TorchEngine

    return partial(TorchEngine, device=device)


def make_fit(plan: SurfacesPlan, fit: Fit) -> None:
    config, task = plan.config, plan.task(fit)
    data = Dataset.load(plan.datasets[fit.system].require())
    folder = task.path.with_name("checkpoints")
    checkpoints = Checkpoints(folder, task.fingerprint, config.checkpoint_seconds)
    engine = _engine(plan.engine(fit), config.device)
    progress = Progress(f"{fit.system} {fit.name}")
    model, history = fit_schnet(config, fit, data, engine, checkpoints, progress)
    model.save(task.path, plan.record(fit) | history.counters(), history.arrays())
    checkpoints.discard()
