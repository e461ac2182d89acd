"""The axes of a sweep. Each has one name: in the config, in paths and in tables."""

from collections.abc import Iterator
from itertools import product
from math import inf
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, create_model, model_serializer

from pesweep.settings import (
    Ascending,
    Axis,
    Count,
    NonNegative,
    Nullable,
    Numeric,
    Positive,
    Several,
    Strict,
)


def _layer_sizes(text: str) -> str:
    if not all(
        size.isascii() and size.isdigit() and 0 < int(size) <= 1024 for size in text.split("x")
    ):
        raise ValueError("should be sizes up to 1,024 joined by x, such as 20x30")
    return text


Layers = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_layer_sizes)]


class Axes(Strict):
    """The defaults are the paper's grid."""

    model: Axis[Literal["schnet", "pipnn", "pip"]] = ("schnet",)
    optimizer: Axis[Literal["adam", "lm"]] = ("adam",)
    activation: Axis[Literal["shifted_softplus", "swish", "softplus"]] = (
        "shifted_softplus",
        "swish",
        "softplus",
    )
    blocks: Annotated[Axis[Annotated[Count, Field(le=32)]], Ascending] = (2, 3)
    width: Annotated[Axis[Annotated[Several, Field(le=1024)]], Ascending] = (8,)
    basis: Axis[Literal["gaussian", "bernstein"]] = ("gaussian",)
    basis_size: Axis[Annotated[Several, Field(le=64)]] = (12,)
    degree: Axis[Count] = (3,)
    layers: Axis[Layers] = ("20x30",)
    decay_bohr: Axis[Positive] = (2.5,)
    subtract: Axis[Literal["none", "coulomb", "zbl"]] = ("none",)
    wall: Axis[Annotated[Annotated[Positive, Field(le=1)] | None, Nullable]] = (None,)
    train_size: Axis[Annotated[Several | None, Nullable]] = (None,)
    members: Axis[Annotated[Count, Field(le=100)]] = (1,)
    least_gain: Axis[Annotated[Annotated[Positive, Field(lt=1)] | None, Nullable]] = (None,)
    ridge: Axis[NonNegative] = (0.0,)
    huber: Axis[Annotated[Positive | None, Nullable]] = (None,)
    emphasis_ev: Axis[Annotated[Positive | None, Nullable]] = (None,)
    rho: Axis[Annotated[float, Field(gt=0), Numeric]] = (inf, 0.1, 1.0)


AXES = list(Axes.model_fields)


class _Sparse(Strict):
    @model_serializer(mode="wrap")
    def _without_unset_axes(self, dump: Any) -> dict[str, Any]:
        return {key: x for key, x in dump(self).items() if x is not None or key not in AXES}

    def changes(self) -> dict[str, tuple[Any, ...]]:
        return {axis: values for axis in AXES if (values := getattr(self, axis))}


_OPTIONAL: dict[str, Any] = {
    name: (field.rebuild_annotation() | None, None) for name, field in Axes.model_fields.items()
}
AxisChanges: Any = create_model("AxisChanges", __base__=_Sparse, **_OPTIONAL)


def subgrids(axes: dict[str, tuple[Any, ...]]) -> Iterator[dict[str, tuple[Any, ...]]]:
    """One grid for each kind of fit. An axis that means nothing to that kind has the value None."""
    for model in axes["model"]:
        optimizers = ("direct",) if model == "pip" else axes["optimizer"]
        for optimizer, basis in product(optimizers, axes["basis"] if model == "schnet" else [None]):
            applies = {
                **dict.fromkeys(["activation", "blocks", "width"], model == "schnet"),
                "basis_size": basis == "bernstein",
                "degree": model != "schnet",
                "layers": model == "pipnn",
                "decay_bohr": basis != "gaussian",
                **dict.fromkeys(["huber", "least_gain"], optimizer == "lm"),
                "members": model != "pip",
                **dict.fromkeys(["ridge", "emphasis_ev"], optimizer != "adam"),
            }
            fixed = {"model": (model,), "optimizer": (optimizer,), "basis": (basis,)}
            yield axes | fixed | {axis: (None,) for axis, used in applies.items() if not used}
