"""Tiles: runs of neighbouring features that a kernel keeps in registers together."""

import operator
from typing import Any

import llvmlite.binding
import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model

from pesweep.kernels.lanes import declare
from pesweep.kernels.layout import VECTOR_BYTES, axes


class Tile(types.Type):
    """An index for `size` features. Its value is the first of them."""

    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"tile({size})")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Tile) -> None:
        super().__init__(manager, kind, cgutils.intp_t)


def cpu_features() -> str:
    """The instructions that Numba compiles for: this CPU's, unless its settings name others."""
    named = numba.config.CPU_FEATURES
    if named is not None:
        return named
    return llvmlite.binding.get_host_cpu_features().flatten()


def tileable(length: int) -> int:
    """The smallest length from this one up that `tiles` can cover with wide tiles."""
    if length < 8:
        return length
    while not any(length % size == 0 for size in (5, 6, 7, 8)):
        length += 1
    return length


@intrinsic
def tiles(_context: Any, view: Any) -> Any:
    """Equal tiles that cover the last axis of `view`. Their size never changes a result."""
    element, shape, _strides = axes(view.layout)
    length = shape[-1]
    max_size = 8 if "+avx512f" in cpu_features() else 4  # what leaves registers for the operands
    if element.itemsize > VECTOR_BYTES and length % 32 == 0:
        max_size = 4  # a wider column of duals, down all the pairs, would not stay in the cache
    return _cover(view, length, max_size)


@intrinsic
def column_tiles(_context: Any, view: Any) -> Any:
    """As `tiles`, but narrow enough for six rows of one to stay in the registers."""
    return _cover(view, view.layout.shape[-1], 4 if "+avx512f" in cpu_features() else 1)


def _cover(view: Any, length: int, max_size: int) -> Any:
    size = max(n for n in range(1, max_size + 1) if length % n == 0)
    starts = [cgutils.intp_t(start) for start in range(0, length, size)]
    result = types.UniTuple(Tile(size), len(starts))
    return result(view), lambda context, builder, *_: context.make_tuple(builder, result, starts)


@intrinsic
def whole(_context: Any, view: Any) -> Any:
    """One tile for all of the first axis of `view`."""
    return Tile(view.layout.shape[0])(view), lambda *_: cgutils.intp_t(0)


@intrinsic(prefer_literal=True)
def tile_from(_context: Any, start: Any, size: Any) -> Any:
    """A tile of `size` features from `start` on. The size must be a constant."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    return Tile(size.literal_value)(types.intp, size), lambda _c, _b, _s, values: values[0]


@lower_builtin(operator.add, Tile, types.intp)
def _shift(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.add(*values)


def _shift_type(tile: types.Type, offset: types.Type) -> types.Type | None:
    """A tile plus an integer is a tile of the same size, that many features further on."""
    return tile if isinstance(tile, Tile) and offset == types.intp else None


declare(operator.add, _shift_type)
