"""Named arrays whose shapes are part of their type, so that LLVM can unroll loops over them.

In a kernel, a `Memory` reads like a NumPy record: `tape.blocks[b].filters[pair, tile]`. It is one
pointer, with no reference counts and no bounds checks. Indexing follows three more rules:

- a tile from `tiles` picks several neighbouring features at once, as one value, and two tiles
  pick a block of them, row by row;
- a tile of scalars gives each of them in every lane;
- one index more than an array of lanes has picks a single lane.

A store keeps only the parts of a dual number that the place takes. LLVM then drops the arithmetic
behind the rest, so one formula serves a pass for values, for tangents, or for both.
"""

import operator
from collections.abc import Sequence
from copy import copy
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from pesweep.fingerprint import fingerprint
from pesweep.kernels import layout
from pesweep.kernels.emit import Vectors, from_components, splat, vector_type
from pesweep.kernels.lanes import Lanes, declare, pack, unpack, widen
from pesweep.kernels.tiles import Tile

OFFSET = cgutils.intp_t


class View(types.Type):
    """Numba's type for a `Memory`, or any part of one: a pointer, and the `layout` behind it."""

    def __init__(self, layout: np.dtype) -> None:
        self.layout = layout
        super().__init__(f"view({layout})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """What stands for this type in the names of compiled functions. Numba calls it."""
        # Symbols must differ between layouts, but a whole layout is kilobytes long.
        return f"view{fingerprint(self.name)}", ()


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: View) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


class Memory:
    """Zeroed memory for kernels. Python reaches it through `data`, a structured array.

    With `rows`, it is that many records. Their number stays out of the type, so that one compiled
    kernel serves any number, and has to be told it.
    """

    def __init__(self, dtype: np.dtype, rows: int | None = None) -> None:
        if rows:
            self.data = layout.aligned_zeros(dtype, rows)
            self._numba_type_ = View(layout.array(dtype, 1))
        else:
            self.data = layout.aligned_zeros(dtype, 1).reshape(())
            self._numba_type_ = View(dtype)
        self.address = self.data.ctypes.data

    def seen_as(self, dtype: np.dtype) -> "Memory":
        """The same records, under another layout of their size."""
        other = copy(self)
        other.data = self.data.view(dtype)
        other._numba_type_ = View(layout.array(dtype, 1) if self.data.ndim else dtype)
        return other


@unbox(View)
def _unbox(_kind: View, memory: Any, context: Any) -> NativeValue:
    address = context.pyapi.object_getattr_string(memory, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


def _real_of(dtype: np.dtype) -> np.dtype:
    """The number type of a layout's first field."""
    if dtype.base.names:
        return _real_of(dtype.base[0])
    return dtype.base


def _index_types(index: types.Type | None) -> list[types.Type]:
    """The type of the index along each axis: none, one, or those in a tuple."""
    if index is None:
        return []
    if isinstance(index, types.BaseTuple):
        return list(index)
    return [index]


class Place:
    """What an index picks out of a layout: where it lies, and the type that it reads as.

    Args:
        dtype: The layout.
        index: The Numba type of what is in the square brackets, or None for the whole layout.

    Attributes:
        kind: The type that it reads as: a `View` of a part, `Lanes`, or a scalar.
        scalars: Whether memory holds a single number there, rather than one for each lane.
        strides: The bytes that each index steps over. The last is from one lane to the next.
        offsets: The bytes from the first feature of a tile to each of them.
        parts: The offsets of a SIMD number's value and tangent, by their names.
    """

    def __init__(self, dtype: np.dtype, index: types.Type | None = None) -> None:
        element, shape, strides = layout.axes(dtype)
        self.index = index
        self.indices = _index_types(index)
        self.real = _real_of(element)
        self.strides = [*strides, self.real.itemsize]
        self.parts = layout.parts_of(element) if layout.is_lanes(element) else {"value": 0}
        picks_a_lane = len(self.indices) > len(shape)
        self.scalars = picks_a_lane or not layout.is_lanes(element)

        tile_axes = [axis for axis, kind in enumerate(self.indices) if isinstance(kind, Tile)]
        self.offsets = [0]
        for axis in tile_axes:
            steps = [self.strides[axis] * i for i in range(self.indices[axis].size)]
            self.offsets = [offset + step for offset in self.offsets for step in steps]

        dual = "tangent" in self.parts
        if len(self.indices) < len(shape):
            axes_left = dtype.shape[len(self.indices) :]
            if axes_left:
                self.kind = View(layout.array(dtype.base, *axes_left))
            else:  # one row of `layout.rows`
                self.kind = View(dtype.base["row"])
        elif element.names and not layout.is_lanes(element):
            self.kind = View(element)
        elif tile_axes or dual or not self.scalars:
            self.kind = Lanes(self.real, len(self.offsets), dual)
        else:
            self.kind = numba.from_dtype(self.real)

    def locate(self, context: Any, builder: ir.IRBuilder, start: Any, index: Any) -> ir.Value:
        """The address of this place, from that of the layout's `start` and the index's value."""
        several = isinstance(self.index, types.BaseTuple)
        values = cgutils.unpack_tuple(builder, index) if several else [index]
        for kind, value, stride in zip(self.indices, values, self.strides, strict=False):
            if not isinstance(kind, Tile):
                value = context.cast(builder, value, kind, types.intp)
            start = builder.gep(start, [builder.mul(value, OFFSET(stride))], inbounds=True)
        return start

    def _pointers(self, builder: ir.IRBuilder, start: ir.Value) -> list[list[ir.Value]]:
        """A pointer to each feature of the value, then to each of the tangent if there is one."""
        vector = vector_type(self.real)
        target = vector.element if self.scalars else vector

        def pointer(offset: int) -> ir.Value:
            return builder.bitcast(builder.gep(start, [OFFSET(offset)]), target.as_pointer())

        return [[pointer(part + offset) for offset in self.offsets] for part in self.parts.values()]

    def read(self, context: Any, builder: ir.IRBuilder, start: ir.Value) -> ir.Value:
        """Emit a load from the address `start`, and return a value of type `self.kind`."""
        if isinstance(self.kind, View):
            return start
        if not isinstance(self.kind, Lanes):
            scalar = context.get_value_type(self.kind)
            return builder.load(builder.bitcast(start, scalar.as_pointer()))

        def load(pointer: ir.Value) -> ir.Value:
            value = builder.load(pointer)
            return splat(builder, self.real, value) if self.scalars else value

        parts = [[load(pointer) for pointer in part] for part in self._pointers(builder, start)]
        number = from_components([Vectors(builder, self.real, part) for part in parts])
        return pack(builder, number, self.kind)

    def write(
        self, context: Any, builder: ir.IRBuilder, start: ir.Value, kind: types.Type, value: Any
    ) -> None:
        """Emit a store of `value`, whose type is `kind`, to the address `start`."""
        if not isinstance(self.kind, Lanes):
            scalar = context.cast(builder, value, kind, self.kind)
            builder.store(scalar, builder.bitcast(start, scalar.type.as_pointer()))
            return
        number = unpack(context, builder, kind, value, self.real)
        parts = widen(number, Lanes(self.real, self.kind.count, dual=True))
        places = self._pointers(builder, start)
        for name, vectors, pointers in zip(self.parts, parts, places, strict=False):
            if name != "settled":
                for vector, pointer in zip(vectors, pointers, strict=True):
                    builder.store(vector, pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> types.Type | None:
        if view.layout.names is None or name not in view.layout.names:
            return None
        return Place(view.layout[name]).kind


@lower_getattr_generic(View)
def _field(context: Any, builder: ir.IRBuilder, view: Any, start: Any, name: str) -> ir.Value:
    dtype, offset = view.layout.fields[name]
    return Place(dtype).read(context, builder, builder.gep(start, [OFFSET(offset)]))


@lower_setattr_generic(View)
def _set_field(context: Any, builder: ir.IRBuilder, signature: Any, values: Any, name: str) -> None:
    view, kind = signature.args
    dtype, offset = view.layout.fields[name]
    start, value = values
    Place(dtype).write(context, builder, builder.gep(start, [OFFSET(offset)]), kind, value)


@lower_builtin(operator.getitem, View, types.Any)
def _getitem(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Any]) -> Any:
    place = Place(signature.args[0].layout, signature.args[1])
    return place.read(context, builder, place.locate(context, builder, *values))


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _setitem(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Any]) -> Any:
    view, index_kind, value_kind = signature.args
    start, index, value = values
    place = Place(view.layout, index_kind)
    place.write(context, builder, place.locate(context, builder, start, index), value_kind, value)
    return context.get_dummy_value()


@lower_builtin(len, View)
def _length(_context: Any, _builder: ir.IRBuilder, signature: Any, _values: Any) -> ir.Value:
    return OFFSET(signature.args[0].layout.shape[0])


def _getitem_type(view: types.Type, index: types.Type) -> types.Type | None:
    return Place(view.layout, index).kind if isinstance(view, View) else None


def _setitem_type(view: types.Type, *_index_and_value: types.Type) -> types.Type | None:
    return types.none if isinstance(view, View) else None


def _length_type(view: types.Type) -> types.Type | None:
    return types.intp if isinstance(view, View) else None


declare(operator.getitem, _getitem_type)
declare(operator.setitem, _setitem_type)
declare(len, _length_type)


@intrinsic
def flat(_context: Any, view: View) -> Any:
    """A whole record of one number type as an array of lanes, whatever its fields."""
    vectors = view.layout.itemsize // layout.VECTOR_BYTES
    result = View(layout.array(layout.lanes(_real_of(view.layout)), vectors))
    return result(view), lambda _context, _builder, _signature, values: values[0]


@intrinsic
def lanes_in(_context: Any, view: View) -> Any:
    """How many lanes the numbers of `view` have."""
    count = OFFSET(layout.lane_count(_real_of(view.layout)))
    return types.intp(view), lambda *_: count


@intrinsic
def square_tile(_context: Any, view: View) -> Any:
    """A tile of as many features as the numbers of `view` have lanes, from the first on."""
    return Tile(layout.lane_count(_real_of(view.layout)))(view), lambda *_: OFFSET(0)
