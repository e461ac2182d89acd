"""The kinds of model, by name. A new kind needs its own package, and one line here."""

from pesweep.errors import PesweepError
from pesweep.models import equivariant, pip, schnet
from pesweep.models.interface import ModelSettings

MODELS: dict[str, type[ModelSettings]] = {}


def register(settings: type[ModelSettings]) -> None:
    """Make a kind of model known, by its settings class."""
    MODELS[settings.kind] = settings


def settings_type(kind: str) -> type[ModelSettings]:
    """The settings class of the kind of model with this name."""
    if kind not in MODELS:
        raise PesweepError(f"there is no model named {kind!r}; the models are {', '.join(MODELS)}")
    return MODELS[kind]


register(schnet.SchNetSettings)
register(pip.PipNetworkSettings)
register(pip.LinearPipSettings)
register(equivariant.EquivariantSettings)
