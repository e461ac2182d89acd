"""A whole config, and its errors in plain words."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, Field, model_validator

from pesweep.campaign.surfaces.config import Surfaces
from pesweep.settings import Count, Nullable, Strict, plain_errors
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.schnet.config import KINDS


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise ValueError("should be up to 100 letters, digits and . + - _ as it names a folder")
    return name


class Config(Strict):
    name: Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_folder_name)] = (
        "default"
    )
    torch_checks: bool = True
    max_job_minutes: Annotated[Count | None, Nullable] = None
    h2plus: Annotated[H2Plus | None, Nullable] = H2Plus()
    surfaces: Annotated[Surfaces | None, Nullable] = Surfaces()

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if self.h2plus is None and self.surfaces is None:
            raise ValueError("h2plus and surfaces are both null, so there is nothing to run")
        return self

    def to_yaml(self) -> str:
        return yaml.safe_dump(
            self.model_dump(), sort_keys=False, default_flow_style=None, allow_unicode=True
        )


def parse_config(settings: Mapping[str, Any], origin: str = "the config") -> Config:
    with plain_errors(origin, _keys_at):
        return Config.model_validate(settings)


def read_config(path: Path) -> Config:
    return parse_config(yaml.safe_load(path.read_bytes()), str(path))


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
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
