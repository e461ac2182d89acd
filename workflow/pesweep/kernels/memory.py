"""Named arrays whose shapes are part of their type, so that LLVM can unroll loops over them.

In a kernel, a `Memory` reads like a NumPy record: `tape.blocks[b].filters[pair, tile]`. It is one
pointer, with no reference counts and no bounds checks. Indexing follows three more rules:

- a tile from `tiles` picks several neighbouring features at once, as one value;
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
    def __init__(self, layout: np.dtype) -> None:
        self.layout = layout
        super().__init__(f"view({layout})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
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
        records = layout.aligned_zeros(dtype, rows or 1)
        self.data = records if rows else records.reshape(())
        self.address = records.ctypes.data
        self._numba_type_ = View(layout.array(dtype, 1) if rows else dtype)

    def seen_as(self, dtype: np.dtype) -> "Memory":
        """The same record, under another layout of its size."""
        other = copy(self)
        other.data, other._numba_type_ = self.data.view(dtype), View(dtype)
        return other


@unbox(View)
def _unbox(_kind: View, memory: Any, context: Any) -> NativeValue:
    address = context.pyapi.object_getattr_string(memory, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


def _real_of(dtype: np.dtype) -> np.dtype:
    """The number type of a layout's first field."""
    return _real_of(dtype.base[0]) if dtype.base.names else dtype.base


class Place:
    """What an index picks out of a layout: where it lies, and the type that it reads as."""

    def __init__(self, dtype: np.dtype, index: types.Type | None = None) -> None:
        indices = [] if index is None else index if isinstance(index, types.BaseTuple) else [index]
        element, shape, self.strides = layout.axes(dtype)
        self.index, self.indices, self.real = index, list(indices), _real_of(element)
        self.scalars = not layout.is_lanes(element) or len(indices) > len(shape)
        tiles = [(i, kind.size) for i, kind in enumerate(indices) if isinstance(kind, Tile)]
        axis, count = tiles[0] if tiles else (None, 1)
        self.strides.append(self.real.itemsize)
        self.tile_stride = 0 if axis is None else self.strides[axis]
        self.parts = element.names or ()
        dual = "tangent" in self.parts
        if len(indices) < len(shape):
            outer = dtype.shape[len(indices) :]
            self.kind = View(layout.array(dtype.base, *outer) if outer else dtype.base["row"])
        elif element.names and not layout.is_lanes(element):
            self.kind = View(element)
        elif tiles or dual or not self.scalars:
            self.kind = Lanes(self.real, count, dual)
        else:
            self.kind = numba.from_dtype(self.real)

    def locate(self, context: Any, builder: ir.IRBuilder, start: Any, index: Any) -> ir.Value:
        several = isinstance(self.index, types.BaseTuple)
        values = cgutils.unpack_tuple(builder, index) if several else [index]
        for kind, value, stride in zip(self.indices, values, self.strides, strict=False):
            if not isinstance(kind, Tile):
                value = context.cast(builder, value, kind, types.intp)
            start = builder.gep(start, [builder.mul(value, OFFSET(stride))], inbounds=True)
        return start

    def _pointers(self, builder: ir.IRBuilder, start: ir.Value) -> list[list[ir.Value]]:
        vector = vector_type(self.real)
        target = (vector.element if self.scalars else vector).as_pointer()
        return [
            [
                builder.bitcast(builder.gep(start, [OFFSET(part + i * self.tile_stride)]), target)
                for i in range(self.kind.count)
            ]
            for part in (0, layout.VECTOR_BYTES)[: 1 + self.kind.dual]
        ]

    def read(self, context: Any, builder: ir.IRBuilder, start: ir.Value) -> ir.Value:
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
        if not isinstance(self.kind, Lanes):
            scalar = context.cast(builder, value, kind, self.kind)
            builder.store(scalar, builder.bitcast(start, scalar.type.as_pointer()))
            return
        number = unpack(context, builder, kind, value, self.real)
        parts = widen(number, Lanes(self.real, self.kind.count, dual=True))
        for index, pointers in enumerate(self._pointers(builder, start)):
            if self.parts[index] != "settled":
                for vector, pointer in zip(parts[index], pointers, strict=True):
                    builder.store(vector, pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> types.Type | None:
        return Place(view.layout[name]).kind if name in (view.layout.names or ()) else None


@lower_getattr_generic(View)
def _field(context: Any, builder: ir.IRBuilder, view: Any, start: Any, name: str) -> ir.Value:
    dtype, offset = view.layout.fields[name]
    return Place(dtype).read(context, builder, builder.gep(start, [OFFSET(offset)]))


@lower_setattr_generic(View)
def _set_field(context: Any, builder: ir.IRBuilder, signature: Any, values: Any, name: str) -> None:
    view, kind = signature.args
    dtype, offset = view.layout.fields[name]
    Place(dtype).write(context, builder, builder.gep(values[0], [OFFSET(offset)]), kind, values[1])


@lower_builtin(operator.getitem, View, types.Any)
def _getitem(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Any]) -> Any:
    place = Place(signature.args[0].layout, signature.args[1])
    return place.read(context, builder, place.locate(context, builder, *values))


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _setitem(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Any]) -> Any:
    view, index, kind = signature.args
    place = Place(view.layout, index)
    place.write(context, builder, place.locate(context, builder, *values[:2]), kind, values[2])
    return context.get_dummy_value()


@lower_builtin(len, View)
def _length(_context: Any, _builder: ir.IRBuilder, signature: Any, _values: Any) -> ir.Value:
    return OFFSET(signature.args[0].layout.shape[0])


declare(operator.getitem, lambda v, i: Place(v.layout, i).kind if isinstance(v, View) else None)
declare(operator.setitem, lambda v, *_: types.none if isinstance(v, View) else None)
declare(len, lambda v: types.intp if isinstance(v, View) else None)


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
