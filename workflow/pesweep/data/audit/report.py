"""What was read from a file, and all that the audit finds in it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pesweep.data.audit.finding import Finding
from pesweep.data.audit.forces import check_forces
from pesweep.data.audit.frames import check_frames
from pesweep.data.audit.units import check_units
from pesweep.data.elements import formula, symbols
from pesweep.data.pairs import Pairs, in_parts
from pesweep.data.reading.labelled import Labelled
from pesweep.errors import PesweepError
from pesweep.units import ANGSTROM_PER_BOHR

COINCIDENT_BOHR = 1e-6


@dataclass(frozen=True)
class Audit:
    facts: dict[str, Any]
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return not any(finding.stops for finding in self.findings)

    def as_dict(self) -> dict[str, Any]:
        return self.facts | {"passed": self.passed, "findings": list(map(asdict, self.findings))}

    def require(self) -> None:
        """Raise, if a fit of this data would be wrong as a whole."""
        if not self.passed:
            causes = "".join(f"\n  {finding}" for finding in self.findings if finding.stops)
            raise PesweepError(f"{self.facts['file']} does not pass the audit:{causes}")

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        facts = self.facts
        yield "{file}: {format}, {frames:,} frames of {formula} (atoms {atoms})".format(**facts)
        yield (
            "  energies   {energy_key}, in {energy_unit}; the lowest is {lowest_energy_ev:.6f} eV, "
            "and they span {energy_span_ev:.4g} eV"
        ).format(**facts)
        turned = "; gradients, so their sign is turned" * facts["gradients"]
        forces = "{forces_key}, in {force_unit}".format(**facts) + turned
        yield f"  forces     {forces if facts['forces'] else 'none'}"
        yield (
            "  distances  in {length_unit}; from {shortest_angstrom:.3f} to "
            "{longest_angstrom:.3f} Å"
        ).format(**facts)
        for cause, count in facts["dropped"].items():
            yield f"  dropped    {count:,}: {cause.replace('_', ' ')}"
        yield "Audit (frames count from 0):" if self.findings else "Audit: nothing found."
        for finding in self.findings:
            yield f"  {'STOP' if finding.stops else 'note'}  {finding}"


def audit(read: Labelled) -> Audit:
    data, used = read.data, read.used
    distances = np.concatenate([Pairs(data.positions[p]).distances for p in in_parts(len(data))])
    facts = {
        "file": str(read.path),
        "format": read.format,
        "frames": len(data),
        "formula": formula(data.numbers),
        "atoms": symbols(data.numbers),
        **used.model_dump(include={"energy_key", "forces_key", "forces", "gradients"}),
        **used.model_dump(include={"energy_unit", "length_unit", "force_unit"}),
        "lowest_energy_ev": float(data.energies.min()),
        "energy_span_ev": float(np.ptp(data.energies)),
        "shortest_angstrom": float(distances.min() * ANGSTROM_PER_BOHR),
        "longest_angstrom": float(distances.max() * ANGSTROM_PER_BOHR),
        "dropped": read.dropped,
    }
    if (coincident := distances.min(1) < COINCIDENT_BOHR).any():
        message = "Two atoms are in one place, where forces have no direction. See --drop."
        return Audit(
            facts, [Finding("overlaps", message, True, read.frames[coincident, None].tolist())]
        )
    if len(data) > 1 and not np.ptp(data.energies):
        return Audit(facts, [Finding("constant", "Every frame has the same energy.", stops=True)])
    whole = [*check_units(data, distances, used)]
    whole += check_forces(data, used) if data.forces is not None else ()
    judged = [_overruled(f, f.kind in used.despite) if f.stops else f for f in whole]
    return Audit(facts, [*judged, *check_frames(data, distances, read.frames)])


def _overruled(finding: Finding, overruled: bool) -> Finding:
    hint = f" If the data are right as they are, give --despite {finding.kind}." * (not overruled)
    return replace(finding, message=finding.message + hint, stops=not overruled)
