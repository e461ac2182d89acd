"""A whole config, composed from those of its studies."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, Field, model_validator

from pesweep.campaign.surfaces.own_systems import Own
from pesweep.settings import Count, Nullable, Place, Strict, plain_errors
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.schnet.config import KINDS, SurfacesConfig


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise ValueError("should be up to 100 letters, digits and . + - _ as it names a folder")
    return name


FolderName = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_folder_name)]


class Config(Strict):
    """A campaign's settings. `config/README.md` explains each."""

    name: FolderName = "default"
    torch_checks: bool = True
    max_job_minutes: Annotated[Count | None, Nullable] = None
    h2plus: Annotated[H2Plus | None, Nullable] = H2Plus()
    surfaces: Annotated[SurfacesConfig | None, Nullable] = SurfacesConfig()

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if self.h2plus is None and self.surfaces is None:
            raise ValueError("h2plus and surfaces are both null, so there is nothing to run")
        return self

    def to_yaml(self) -> str:
        """Every setting, as `read_config` reads it back."""
        return yaml.safe_dump(
            self.model_dump(), sort_keys=False, default_flow_style=None, allow_unicode=True
        )


def parse_config(settings: Mapping[str, Any], origin: str = "the config") -> Config:
    """Validate `settings`, which messages call `origin`.

    A config that names only the user's own systems gets no H2+ study, unless it asks for one.
    """
    with plain_errors(origin, _keys_at):
        config = Config.model_validate(settings)
    if config.surfaces is None or "h2plus" in config.model_fields_set:
        return config
    if all(isinstance(system, Own) for system in config.surfaces.systems.by_name().values()):
        return config.model_copy(update={"h2plus": None})
    return config


def read_config(path: Path) -> Config:
    """The config in a YAML file."""
    return parse_config(yaml.safe_load(path.read_bytes()), str(path))


def completed(config: Config, origin: str) -> Config:
    """The config with what only the user's files can say, so that its jobs can be planned."""
    if config.surfaces is None:
        return config
    from pesweep.campaign.surfaces.own_data import completed_settings  # no job needs it

    settings = config.model_dump() | {"surfaces": completed_settings(config.surfaces)}
    return parse_config(settings, origin)


def _keys_at(place: Place) -> list[str]:
    schema = Config.model_json_schema()

    def follow(node: dict[str, Any]) -> dict[str, Any]:
        node = node.get("anyOf", [node])[0]
        return dict(schema["$defs"][node["$ref"].split("/")[-1]]) if "$ref" in node else node

    node = schema
    for step in place:
        if step in KINDS:
            node = schema["$defs"][KINDS[str(step)].__name__]
        elif isinstance(step, int):
            node = follow(node["items"])
        else:
            node = follow(node["properties"].get(step, {}))
    return list(node["properties"])
