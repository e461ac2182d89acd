"""Make each system's dataset, from a table, files or a calculator."""

from pathlib import Path

import numpy as np

from pesweep.campaign.surfaces.own_systems import FromFile, Own, Sampled
from pesweep.campaign.surfaces.plan import SurfacesPlan
from pesweep.campaign.surfaces.systems import Downloaded, System, Tabulated
from pesweep.data.audit.report import audit
from pesweep.data.dataset import Dataset
from pesweep.data.reading.labelled import Labelled, read_labelled
from pesweep.data.reading.options import Reading
from pesweep.data.repeats import with_repeats_grouped
from pesweep.errors import PesweepError
from pesweep.files import write_json
from pesweep.fitting.prepare import prepare
from pesweep.fitting.split import split
from pesweep.fitting.start import Start
from pesweep.learning import labelling

# A calculator's units are ASE's. Its forces can still be wrong, so they are audited.
CALCULATED = Reading(
    energy_unit="eV",
    length_unit="angstrom",
    force_unit="eV/angstrom",
    despite=("lengths", "energies"),
)


def make_dataset(plan: SurfacesPlan, name: str) -> None:
    """Write the dataset of the system `name`, once it has passed the audit and can be split."""
    system = plan.systems[name]
    task = plan.datasets[name]
    start = Start.load(system.start_path) if system.start_path else None
    findings = []
    if isinstance(system, Tabulated):
        data, dropped = system.build(task.path.parent)
        if system.group_repeats:
            data = with_repeats_grouped(data)
    else:
        read = _labelled(plan, name)
        data, dropped = read.data, read.dropped
        report = audit(read)
        write_json(task.path.with_name("audit.json"), report.as_dict())
        report.require()
        findings = [str(finding) for finding in report.findings]
        reading, test = _reading_and_test_set(system, task.path.parent)
        if isinstance(system, Own) or test:
            data, notes = prepare(read, reading, test, start, system.group_repeats)
            findings += notes
        elif system.group_repeats:
            data = with_repeats_grouped(data)
    try:
        first = next(iter(plan.fits[name].values()))
        split(data, first.spec.model_copy(update={"train_size": None}), start)
    except PesweepError as error:
        raise PesweepError(f"surfaces.systems.{name}: {error}") from None
    data.save(task.path, fingerprint=task.fingerprint, dropped=dropped, findings=findings)


def _reading_and_test_set(system: System, folder: Path) -> tuple[Reading, list[Path]]:
    if isinstance(system, FromFile):
        return system.reading(), system.test_paths
    if isinstance(system, Downloaded):
        return system.reading(), system.test_paths_in(folder)
    return CALCULATED, []


def _labelled(plan: SurfacesPlan, name: str) -> Labelled:
    system = plan.systems[name]
    if isinstance(system, Downloaded):
        return read_labelled(plan.made_sources(name)[0], system.reading())
    if isinstance(system, FromFile):
        return read_labelled(system.paths, system.reading())
    assert isinstance(system, Sampled)
    batches = [Dataset.load(task.require()) for task in plan.batches[name]]
    data, dropped = labelling.gather(system, batches)
    if not len(data):
        raise PesweepError(f"surfaces.systems.{name}: the filters drop every point: {dropped}")
    used = CALCULATED.model_copy(update={"forces": system.forces})
    return Labelled(Path(name), system.calculator, data, np.arange(len(data)), dropped, used)
