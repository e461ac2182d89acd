"""What was read from the files, and all that the audit finds in it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pesweep.data.audit.facts import facts_of, lines_of
from pesweep.data.audit.finding import Finding
from pesweep.data.audit.forces import check_forces
from pesweep.data.audit.frames import check_frames, listed
from pesweep.data.audit.units import MIN_FRAMES, check_units
from pesweep.data.audit.zeros import check_zeros
from pesweep.data.dataset import Dataset, Floats
from pesweep.data.neighbours import pair_distances
from pesweep.data.reading.labelled import Labelled
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError

COINCIDENT_BOHR = 1e-6


@dataclass(frozen=True)
class Audit:
    """The result of an audit. As text, it is what `pesweep inspect` prints.

    Attributes:
        facts: What was read, as plain values.
        findings: Every doubt about it.
    """

    facts: dict[str, Any]
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        """Whether nothing was found that would make a fit wrong as a whole."""
        return not any(finding.stops for finding in self.findings)

    def as_dict(self) -> dict[str, Any]:
        """All of it, as JSON can hold it."""
        return self.facts | {"passed": self.passed, "findings": list(map(asdict, self.findings))}

    def require(self) -> None:
        """Raise, if a fit of this data would be wrong as a whole."""
        if not self.passed:
            causes = "".join(f"\n  {finding}" for finding in self.findings if finding.stops)
            raise PesweepError(f"{self.facts['file']} does not pass the audit:{causes}")

    def __str__(self) -> str:
        lines = list(lines_of(self.facts))
        lines.append("Audit (frames count from 0):" if self.findings else "Audit: nothing found.")
        for finding in self.findings:
            lines.append(f"  {'STOP' if finding.stops else 'note'}  {finding}")
        return "\n".join(lines)


def audit(read: Labelled) -> Audit:
    """Describe a dataset, and look for what is wrong with it."""
    distances = pair_distances(read.data.positions)
    findings = [*_findings(read, distances), *_failed(read)]
    if len(read.paths) > 1:
        findings = [
            replace(finding, places=[list(map(read.place, entry)) for entry in finding.frames])
            for finding in findings
        ]
    return Audit(facts_of(read, distances), findings)


def _findings(read: Labelled, distances: Floats) -> Iterator[Finding]:
    data = read.data
    coincident = distances.min(1) < COINCIDENT_BOHR
    if coincident.any():
        message = "Two atoms are in one place, where forces have no direction. See --drop."
        yield Finding("overlaps", message, True, read.frames[coincident, None].tolist())
    elif len(data) > 1 and not np.ptp(data.energies):
        yield Finding("constant", "Every frame has the same energy.", stops=True)
    else:
        for finding in _check_files(read, distances):
            yield _judged(finding, read.used) if finding.stops else finding
        yield from check_frames(data, distances, read.frames)


def _check_files(read: Labelled, distances: Floats) -> Iterator[Finding]:
    """Each file has units of its own, so each is checked by itself, and then against the others."""
    if len(read.sources) < 2:
        yield from _check_whole(read.data, distances, read.used)
        return
    files = []
    for source in read.sources:
        own = (source.numbering.start <= read.frames) & (read.frames < source.numbering.stop)
        if own.any():
            files.append((source.path, read.data[own]))
            for finding in _check_whole(read.data[own], distances[own], source.used):
                if finding.stops or own.sum() >= MIN_FRAMES:
                    yield replace(finding, message=f"{source.path}: {finding.message}")
    if zeros := list(check_zeros(files)):
        yield from zeros
    # Files too small to be checked alone may still be checked together.
    elif max(len(data) for _, data in files) < MIN_FRAMES:
        yield from _check_whole(read.data, distances, read.used)


def _check_whole(data: Dataset, distances: Floats, used: Reading) -> Iterator[Finding]:
    on_forces = [] if data.forces is None else list(check_forces(data, used))
    # Forces that do not match the energies say nothing of the energies' unit.
    if any(finding.stops for finding in on_forces):
        data = data.with_targets(forces=None)
    yield from check_units(data, distances, used)
    yield from on_forces


def _judged(finding: Finding, used: Reading) -> Finding:
    if finding.kind in used.despite:
        return replace(finding, stops=False)
    hint = f"If the data are right as they are, give --despite {finding.kind}."
    return replace(finding, message=f"{finding.message} {hint}")


def _failed(read: Labelled) -> Iterator[Finding]:
    what = "look like failed calculations: no shape explains their energies or forces."
    if "outliers" in read.used.despite:
        yield from listed("outliers", f"{what} They stay in, as --despite asks.", read.failed)
    else:
        what += " They are left out, and --despite outliers keeps them."
        yield from listed("outliers", what, read.failed)
