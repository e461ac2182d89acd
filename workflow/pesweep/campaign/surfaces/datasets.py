"""Make each system's dataset, from a table, files or a calculator."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pesweep.campaign.surfaces.own_systems import FromFile, Own, Sampled
from pesweep.campaign.surfaces.systems import Downloaded, System, Tabulated
from pesweep.data.audit.report import audit
from pesweep.data.dataset import Dataset
from pesweep.data.reading.labelled import Labelled, read_labelled
from pesweep.data.reading.options import Reading
from pesweep.data.repeats import with_repeats_grouped
from pesweep.errors import PesweepError
from pesweep.files import write_json
from pesweep.fitting.prepare import prepare
from pesweep.fitting.spec import FitSpec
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


class Made(NamedTuple):
    """A system's points, how many each filter dropped, and what the audit found."""

    data: Dataset
    dropped: dict[str, int]
    findings: list[str]


def make_dataset(
    name: str, system: System, folder: Path, sources: list[Path], spec: FitSpec
) -> Made:
    """A system's points, once they have passed the audit and can be split.

    Args:
        name: What messages call the system.
        system: Its settings.
        folder: Its folder, which gets `audit.json`.
        sources: Its downloads, or its batches of labels.
        spec: Any of its fits, for the sizes of the split.
    """
    start = Start.load(system.start_path) if system.start_path else None
    findings = []
    if isinstance(system, Tabulated):
        data, dropped = system.build(folder)
        if system.group_repeats:
            data = with_repeats_grouped(data)
    else:
        read = _labelled(name, system, sources)
        data, dropped = read.data, read.dropped
        report = audit(read)
        write_json(folder / "audit.json", report.as_dict())
        report.require()
        findings = [str(finding) for finding in report.findings]
        reading, test = _reading_and_test_set(system, folder)
        if isinstance(system, Own) or test:
            data, notes = prepare(read, reading, test, start, system.group_repeats)
            findings += notes
        elif system.group_repeats:
            data = with_repeats_grouped(data)
    try:
        split(data, spec.model_copy(update={"train_size": None}), start)
    except PesweepError as error:
        raise PesweepError(f"surfaces.systems.{name}: {error}") from None
    return Made(data, dropped, findings)


def _reading_and_test_set(system: System, folder: Path) -> tuple[Reading, list[Path]]:
    if isinstance(system, FromFile):
        return system.reading(), system.test_paths
    if isinstance(system, Downloaded):
        return system.reading(), system.test_paths_in(folder)
    return CALCULATED, []


def _labelled(name: str, system: System, sources: list[Path]) -> Labelled:
    if isinstance(system, Downloaded):
        return read_labelled(sources[0], system.reading())
    if isinstance(system, FromFile):
        return read_labelled(system.paths, system.reading())
    assert isinstance(system, Sampled)
    batches = [Dataset.load(path) for path in sources]
    data, dropped = labelling.gather(system, batches)
    if not len(data):
        raise PesweepError(f"surfaces.systems.{name}: the filters drop every point: {dropped}")
    used = CALCULATED.model_copy(update={"forces": system.forces})
    return Labelled(Path(name), system.calculator, data, np.arange(len(data)), dropped, used)
