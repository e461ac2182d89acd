"""The axes of a sweep: the settings of a fit, each with a list of values.

They are composed from `FitOptions` and from each kind of model's settings. Each has one name: in
the config, in paths and in tables.
"""

from collections.abc import Iterator
from math import inf
from typing import Annotated, Any, Literal

from pydantic import create_model, model_serializer
from pydantic.fields import FieldInfo

from pesweep.fitting.spec import OPTIMIZER_SETTINGS, FitOptions
from pesweep.models.registry import MODELS
from pesweep.settings import Ascending, Axis, Strict

Grid = dict[str, tuple[Any, ...]]  # the values of each axis

# Where a campaign's default is a sweep, and not the default of a single fit.
DEFAULT_SWEEPS: Grid = {
    "activation": ("shifted_softplus", "swish", "softplus"),
    "blocks": (2, 3),
    "rho": (inf, 0.1, 1.0),
}


def _model_fields(in_protocol: bool) -> dict[str, FieldInfo]:
    """The settings of every kind of model that are axes, or those that are not."""
    fields: dict[str, FieldInfo] = {}
    for settings in MODELS.values():
        for name, field in settings.model_fields.items():
            if (name in settings.protocol_keys) == in_protocol:
                fields[name] = field
    if not in_protocol:
        fields["decay_bohr"] = fields.pop("decay_bohr")  # last, as in the paths of stored fits
    return fields


MODEL_AXES = _model_fields(in_protocol=False)
MODEL_CONSTANTS = _model_fields(in_protocol=True)


def _axis_definitions() -> dict[str, Any]:
    """Each axis's type and default, as `create_model` takes them."""
    shared = dict(FitOptions.model_fields)
    fields = {"optimizer": shared.pop("optimizer")} | MODEL_AXES | shared
    kinds: Any = Literal[tuple(MODELS)]
    definitions: dict[str, Any] = {"model": (Axis[kinds], ("schnet",))}
    for name, field in fields.items():
        values: Any = Axis[field.rebuild_annotation()]  # type: ignore[misc]
        if name in MODEL_AXES and field.annotation is int:
            values = Annotated[values, Ascending]
        definitions[name] = values, DEFAULT_SWEEPS.get(name, (field.default,))
    return definitions


_DEFINITIONS = _axis_definitions()
AXES = list(_DEFINITIONS)


class _Sparse(Strict):
    @model_serializer(mode="wrap")
    def _without_unset_axes(self, dump: Any) -> dict[str, Any]:
        return {key: x for key, x in dump(self).items() if x is not None or key not in AXES}

    def changes(self) -> Grid:
        return {axis: getattr(self, axis) for axis in AXES if getattr(self, axis)}


Axes: Any = create_model("Axes", __base__=Strict, **_DEFINITIONS)
_OPTIONAL: dict[str, Any] = {name: (x | None, None) for name, (x, _) in _DEFINITIONS.items()}
AxisChanges: Any = create_model("AxisChanges", __base__=_Sparse, **_OPTIONAL)


def subgrids(grid: Grid) -> Iterator[Grid]:
    """One grid for each model and optimiser, with only the axes that apply to them."""
    for model in grid["model"]:
        settings = MODELS[model]
        # A model may insist on its own solver, and then one fit stands for all the optimisers.
        solvers = {settings.solver_for(optimizer): optimizer for optimizer in grid["optimizer"]}
        for solver, optimizer in solvers.items():
            unused = set(MODEL_AXES) - set(settings.model_fields)
            unused |= {key for key, users in OPTIMIZER_SETTINGS.items() if solver not in users}
            fixed = grid | {"model": (model,), "optimizer": (optimizer,)}
            yield {axis: values for axis, values in fixed.items() if axis not in unused}
