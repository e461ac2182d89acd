"""Make each system's dataset, from a table, a file or a calculator."""

from contextlib import chdir
from pathlib import Path

import numpy as np

from pesweep.campaign.surfaces.own_systems import FromFile, Sampled
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.data.dataset import Dataset
from pesweep.data.elements import symbols
from pesweep.data.partition import partition
from pesweep.data.reading.labelled import Labelled, read_labelled
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError
from pesweep.files import write_json
from pesweep.learning import labelling
from pesweep.studies.schnet.systems import Archive, Triatomic
from pesweep.training.checkpoints import Checkpoints

# A calculator's units are ASE's. Its forces can still be wrong, so they are audited.
CALCULATED = Reading(
    energy_unit="eV",
    length_unit="angstrom",
    force_unit="eV/angstrom",
    despite=("lengths", "energies"),
)


def label_batch(plan: SurfacesPlan, name: str, batch: int) -> None:
    system, task = plan.systems[name], plan.batches[name][batch]
    assert isinstance(system, Sampled)
    points, folder = labelling.unlabelled(system, batch), task.path.with_suffix("").resolve()
    labels = {"energies": points.energies, "forces": points.forces}
    labels = {key: x for key, x in labels.items() if x is not None}
    checkpoints = Checkpoints(
        folder / "checkpoints", task.fingerprint, plan.config.checkpoint_seconds
    )
    record, saved = checkpoints.latest() or ({"done": 0}, {})
    for key, values in saved.items():
        np.copyto(labels[key], values)  # type: ignore[arg-type]
    calculator = labelling.calculator_of(system)
    folder.mkdir(parents=True, exist_ok=True)
    # Programs leave files under fixed names, so each batch works in a folder of its own.
    with checkpoints.watching_signals(), chdir(folder):
        for done in labelling.label(system, calculator, points, record["done"]):
            if checkpoints.due():
                checkpoints.save(done, {"done": done}, labels)
    points.save(task.path, fingerprint=task.fingerprint)
    checkpoints.discard()


def _labelled(plan: SurfacesPlan, name: str) -> Labelled:
    system, source = plan.systems[name], plan.source_path(name)
    if isinstance(system, Archive):
        return read_labelled(source, Reading(energy_unit="hartree", atoms=symbols(system.numbers)))
    if isinstance(system, FromFile):
        return read_labelled(source, system)
    assert isinstance(system, Sampled)
    batches = [Dataset.load(task.require()) for task in plan.batches[name]]
    data, dropped = labelling.gather(system, batches)
    if not len(data):
        raise PesweepError(f"surfaces.systems.{name}: the filters drop every point: {dropped}")
    used = CALCULATED.model_copy(update={"forces": system.forces})
    return Labelled(Path(name), system.calculator, data, np.arange(len(data)), dropped, used)


def make_dataset(plan: SurfacesPlan, name: str) -> None:
    from pesweep.data import repeats
    from pesweep.data.audit.report import audit
    from pesweep.studies.schnet import triatomic  # a calculator's environment may lack pandas

    system, task = plan.systems[name], plan.datasets[name]
    findings = []
    if isinstance(system, Triatomic):
        data, dropped = triatomic.build(system, plan.source_path(name))
    else:
        read = _labelled(plan, name)
        report, data, dropped = audit(read), read.data, read.dropped
        write_json(task.path.with_name("audit.json"), report.as_dict())
        report.require()
        findings = list(map(str, report.findings))
    if system.group_repeats:
        data = repeats.with_repeats_grouped(data)
    try:
        partition(len(data), system.train, system.validation, 0, 0, data.groups)
    except PesweepError as error:
        raise PesweepError(f"surfaces.systems.{name}: {error}") from None
    data.save(task.path, fingerprint=task.fingerprint, dropped=dropped, findings=findings)
