"""The `surfaces` of a config: a grid whose systems may be published ones, or the user's own."""

from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag, model_validator

from pesweep.campaign.surfaces.config import Surfaces
from pesweep.campaign.surfaces.own_systems import FromFile, Sampled
from pesweep.campaign.surfaces.systems import System, Systems
from pesweep.settings import Nullable, Positive
from pesweep.studies import rmd17
from pesweep.studies.schnet import systems as paper

BUILT_IN: dict[str, type[System]] = {**paper.BUILT_IN, **rmd17.RMD17}
OWN_KINDS = {"file": FromFile, "calculator": Sampled}  # by the key that marks each
# The tags are in brackets so that a message can tell them from keys.
KINDS = {f"<{name}>": kind for name, kind in (BUILT_IN | OWN_KINDS).items()}


def _tag_of(value: Any) -> str | None:
    if not isinstance(value, dict | System):
        return None
    given = dict(value)
    if given.get("like"):
        return f"<{given['like']}>"
    return next((f"<{key}>" for key in OWN_KINDS if key in given), None)


Named: Any = Annotated[
    reduce(or_, [Annotated[kind, Tag(tag)] for tag, kind in KINDS.items()]),
    Discriminator(
        _tag_of,
        custom_error_type="system",
        custom_error_message=f"is not one of {', '.join(BUILT_IN)}, so it needs `file`, "
        "`calculator`, or `like` with one of those names",
    ),
]


class AnySystems(Systems):
    """Only the systems that are named are fitted. A list of names takes each as published."""

    __pydantic_extra__: dict[str, Named] = Field(init=False)

    h3: Annotated[paper.H3 | None, Nullable] = None
    clh2: Annotated[paper.ClH2 | None, Nullable] = None
    ochco: Annotated[paper.Ochco | None, Nullable] = None
    h2co: Annotated[paper.H2CO | None, Nullable] = None
    rmd17_ethanol: Annotated[rmd17.Ethanol | None, Nullable] = None
    rmd17_malonaldehyde: Annotated[rmd17.Malonaldehyde | None, Nullable] = None
    rmd17_toluene: Annotated[rmd17.Toluene | None, Nullable] = None
    rmd17_aspirin: Annotated[rmd17.Aspirin | None, Nullable] = None

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {value: {}}
        if isinstance(value, list):
            return {str(name): {} for name in value}
        if isinstance(value, dict):
            for name in BUILT_IN:
                if isinstance(value.get(name), dict) and OWN_KINDS.keys() & value[name].keys():
                    raise ValueError(f"{name} is a built-in system; give yours another name")
        return value


class SurfacesConfig(Surfaces):
    """Its defaults are the paper's protocol on the two triatomics, with fewer steps."""

    systems: AnySystems = AnySystems(h3=paper.H3(), clh2=paper.ClH2())
    alike_factor: Annotated[Positive, Field(gt=1)] = 1.5
    # PyTorch's softplus is linear past 20, which alone can move a force by 1e-5 meV/bohr.
    rescore_tolerance_mev: Positive = 1e-3
