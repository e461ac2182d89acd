"""The systems that a campaign names, and which kind each is."""

import re
from functools import reduce
from operator import or_
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Discriminator, Field, Tag, model_validator

from pesweep.campaign.surfaces.own_systems import FromFile, Sampled
from pesweep.campaign.surfaces.systems import System
from pesweep.settings import Nullable, Strict
from pesweep.studies.schnet.systems import BUILT_IN, H2CO, H3, ClH2, Ochco

# The tags are in brackets so that a message can tell them from keys.
KINDS = {f"<{k}>": x for k, x in (BUILT_IN | {"file": FromFile, "calculator": Sampled}).items()}


def _kind(value: Any) -> str | None:
    given = value if isinstance(value, dict) else dict(value) if isinstance(value, System) else {}
    keys = [key for key in ("file", "calculator") if key in given]
    return f"<{given.get('like') or keys[0]}>" if given.get("like") or keys else None


Named: Any = Annotated[
    reduce(or_, [Annotated[kind, Tag(tag)] for tag, kind in KINDS.items()]),
    Discriminator(
        _kind,
        custom_error_type="system",
        custom_error_message=f"is not one of {', '.join(BUILT_IN)}, so it needs `file`, "
        "`calculator`, or `like` with one of those names",
    ),
]


class Systems(Strict):
    """Only the systems that are named are fitted. A list of names takes each as published."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Named] = Field(init=False)

    h3: Annotated[H3 | None, Nullable] = None
    clh2: Annotated[ClH2 | None, Nullable] = None
    ochco: Annotated[Ochco | None, Nullable] = None
    h2co: Annotated[H2CO | None, Nullable] = None

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        value = [value] if isinstance(value, str) else value
        for name in BUILT_IN if isinstance(value, dict) else ():
            if isinstance(value.get(name), dict) and {"file", "calculator"} & set(value[name]):
                raise ValueError(f"{name} is a built-in system; give yours another name")
        return {str(name): {} for name in value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not self.by_name():
            raise ValueError("names no system; write [h3], or {h3: {}}")
        for name in self.model_extra or ():
            if not re.fullmatch(r"[^\W\d_][\w-]{0,59}", name) or name in ("tables", "figures"):
                raise ValueError(
                    f"{name!r} would name a folder: use a letter, then up to 59 letters, digits, "
                    "_ and -, and not `tables` or `figures`"
                )
        return self

    def by_name(self) -> dict[str, System]:
        return {name: system for name, system in self if system is not None}
