"""Complete a config with what only the user's data can say, so that its jobs can be planned."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pesweep.campaign.surfaces.axes import AXES
from pesweep.campaign.surfaces.config import Surfaces
from pesweep.campaign.surfaces.own_systems import FromFile, Own
from pesweep.data.elements import symbols
from pesweep.files import DamagedFileError, read_json, write_json
from pesweep.fingerprint import code_fingerprint, fingerprint
from pesweep.fitting.recipe import FULL_BUDGETS, recipe
from pesweep.fitting.start import Start

CACHE = Path(".snakemake/files")


def completed_settings(surfaces: Surfaces) -> dict[str, Any]:
    """The settings with each file's atoms, forces and size; and the recipe, if no axis is set."""
    settings = surfaces.model_dump()
    for name, system in surfaces.systems.by_name().items():
        if not isinstance(system, Own):
            continue
        origin = system.origin(name)  # a missing file stops the run here
        start = Start.load(system.start_path) if system.start_path else None
        facts = _facts(system, origin, start) if isinstance(system, FromFile) else {}
        span_ev = facts.pop("span_ev", 0.0)
        known = system.model_copy(update=facts)
        axes = start.fixed_settings() if start else {}
        if not {*AXES, "also"} & (surfaces.model_fields_set | system.model_fields_set):
            axes = recipe(
                known.numbers, known.max_points(), known.has_forces, start=start, span_ev=span_ev
            )
            settings |= _budget(surfaces, axes["optimizer"])
        if isinstance(system, FromFile) and system.test and "train" not in system.model_fields_set:
            facts["train"] = None
        axes = {axis: [value] for axis, value in axes.items() if axis in AXES}
        settings["systems"][name] = axes | settings["systems"][name] | facts
    return settings


def _budget(surfaces: Surfaces, optimizer: str) -> dict[str, Any]:
    """The recipe's limits, where they cut short neither the user's own nor a published system's."""
    if optimizer == "lm" and "iterations" in surfaces.model_fields_set:
        return {}
    systems = surfaces.systems.by_name().values()
    if optimizer == "soap" and not all(isinstance(system, Own) for system in systems):
        return {}
    budget = FULL_BUDGETS[optimizer]
    return {key: budget[key] for key in budget.keys() - surfaces.model_fields_set}


def _facts(system: FromFile, origin: list[str], start: Start | None) -> dict[str, Any]:
    reading = system.reading()
    if start and not reading.atoms:
        reading = reading.model_copy(update={"atoms": symbols(start.potential.numbers)})
    code = code_fingerprint(f"{__name__}:{_facts.__name__}")
    cached = CACHE / f"{fingerprint(origin, reading.model_dump(), code)}.json"
    with suppress(FileNotFoundError, DamagedFileError):
        return read_json(cached)["facts"]
    from pesweep.data.reading.labelled import read_labelled  # slow to import

    data = read_labelled(system.paths, reading).data
    facts = {"atoms": symbols(data.numbers), "forces": data.forces is not None, "points": len(data)}
    facts["span_ev"] = float(data.energies.max() - data.energies.min())
    write_json(cached, {"facts": facts})
    return facts
