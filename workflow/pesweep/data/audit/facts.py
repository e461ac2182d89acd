"""What was read from the files: as plain values, and in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.elements import formula, symbols
from pesweep.data.reading.labelled import Labelled
from pesweep.data.reading.options import Reading
from pesweep.data.reading.source import Source
from pesweep.units import ANGSTROM_PER_BOHR

CHOICES = {
    "energy_key",
    "forces_key",
    "forces",
    "gradients",
    "energy_unit",
    "length_unit",
    "force_unit",
}


def facts_of(read: Labelled, distances: Floats) -> dict[str, Any]:
    """A description that JSON can hold. Outside `files`, keys and units are the first file's."""
    data = read.data
    levels = [str(source.level) for source in read.sources]
    return {
        "file": ", ".join(map(str, read.paths)),
        "format": read.format,
        "frames": len(data),
        "formula": formula(data.numbers),
        "atoms": symbols(data.numbers),
        "charge": data.state.charge,
        "multiplicity": data.state.multiplicity,
        "level": max(levels, key=len, default="") or None,
        **_choices(read.used),
        "lowest_energy_ev": float(data.energies.min()),
        "energy_span_ev": float(np.ptp(data.energies)),
        "shortest_angstrom": float(distances.min() * ANGSTROM_PER_BOHR),
        "longest_angstrom": float(distances.max() * ANGSTROM_PER_BOHR),
        "dropped": read.dropped,
        "isolated_atoms_ev": {
            symbol: energy
            for source in read.sources
            for symbol, energy in source.atom_energies.items()
        },
        "vacuum_box": any(source.boxed for source in read.sources),
        "files": list(map(_file_facts, read.sources)),
    }


def _choices(used: Reading) -> dict[str, Any]:
    return used.model_dump(include=CHOICES)


def _file_facts(source: Source) -> dict[str, Any]:
    return {
        "file": str(source.path),
        "format": source.format,
        "first_frame": source.numbering.start,
        "last_frame": source.numbering[-1],
        **_choices(source.used),
    }


def lines_of(facts: Mapping[str, Any]) -> Iterator[str]:
    """The facts for a terminal."""
    contents = "{frames:,} frames of {formula} (atoms {atoms})".format(**facts)
    span = "the lowest is {lowest_energy_ev:.6f} eV, and they span {energy_span_ev:.4g} eV"
    span = span.format(**facts)
    lengths = "from {shortest_angstrom:.3f} to {longest_angstrom:.3f} Å".format(**facts)
    if len(facts["files"]) > 1:
        yield f"{len(facts['files'])} files: {contents}"
        for file in facts["files"]:
            yield (
                "  {file}: {format}, frames {first_frame} to {last_frame} of all; {energy_key} in "
                "{energy_unit}; lengths in {length_unit}; forces: ".format(**file)
            ) + _forces(file)
        yield f"  energies   {span}"
        yield f"  distances  {lengths}"
    else:
        yield f"{facts['file']}: {facts['format']}, {contents}"
        yield f"  energies   {facts['energy_key']}, in {facts['energy_unit']}; {span}"
        yield f"  forces     {_forces(facts)}"
        yield f"  distances  in {facts['length_unit']}; {lengths}"
    charge, multiplicity = (
        "not stated" if facts[key] is None else facts[key] for key in ("charge", "multiplicity")
    )
    yield f"  state      charge {charge}, multiplicity {multiplicity}"
    if facts["level"]:
        yield f"  level      {facts['level']}"
    if facts["vacuum_box"]:
        yield "  cell       a periodic box of vacuum, so the molecule is read whole and isolated"
    for cause, count in facts["dropped"].items():
        yield f"  dropped    {count:,}: {cause.replace('_', ' ')}"
    if facts["isolated_atoms_ev"]:
        atoms = ", ".join(f"{name} {x:.6f} eV" for name, x in facts["isolated_atoms_ev"].items())
        yield f"  atoms      isolated atoms are reference energies, and are not fitted: {atoms}"
    if facts.get("split"):
        yield f"  split      {facts['split']}"


def _forces(facts: Mapping[str, Any]) -> str:
    if not facts["forces"]:
        return "none"
    turned = "; gradients, so their sign is turned" if facts["gradients"] else ""
    return f"{facts['forces_key']}, in {facts['force_unit']}{turned}"
