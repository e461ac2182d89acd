"""Complete a config with what only the user's data can say, so that its jobs can be planned."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pesweep.campaign.surfaces.axes import AXES
from pesweep.campaign.surfaces.own_systems import FromFile, Sampled
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, read_json, write_json
from pesweep.fingerprint import code_fingerprint, file_sha256, fingerprint
from pesweep.pipeline.config import Config, parse_config

CACHE = Path(".snakemake/files")


def _facts(name: str, system: FromFile) -> dict[str, Any]:
    if not (path := Path(system.file).expanduser()).is_file():
        raise PesweepError(f"surfaces.systems.{name}.file: there is no file {path}")
    reading = system.model_dump(include=set(Reading.model_fields))
    key = fingerprint(file_sha256(path), reading, code_fingerprint("pesweep.data.reading.labelled"))
    with suppress(FileNotFoundError, DamagedFileError):
        return read_json(CACHE / f"{key}.json")["facts"]
    from pesweep.data.elements import symbols
    from pesweep.data.reading.labelled import read_labelled

    data = read_labelled(path, system).data
    facts = {"atoms": symbols(data.numbers), "forces": data.forces is not None, "points": len(data)}
    write_json(CACHE / f"{key}.json", {"facts": facts})
    return facts


def completed(config: Config, origin: str) -> Config:
    """Each file's atoms, forces and size; and the accurate recipe, where no axis is given."""
    if (surfaces := config.surfaces) is None:
        return config
    systems = surfaces.systems.by_name()
    own = {name: x for name, x in systems.items() if isinstance(x, FromFile | Sampled)}
    if not own:
        return config
    from pesweep.fitting.recipe import BUDGET, recipe

    settings = config.model_dump()
    for name, system in own.items():
        facts = _facts(name, system) if isinstance(system, FromFile) else {}
        given, known = settings["surfaces"]["systems"][name], system.model_copy(update=facts)
        given |= facts
        if not ({*AXES, "also"} & (surfaces.model_fields_set | system.model_fields_set)):
            given |= recipe(known.numbers, known.has_forces)
            budget = {key: given.pop(key) for key in BUDGET}
            if "iterations" not in surfaces.model_fields_set:  # nothing cuts a user's own short
                for key in budget.keys() - surfaces.model_fields_set:
                    settings["surfaces"][key] = budget[key]
    return parse_config(settings, origin)
