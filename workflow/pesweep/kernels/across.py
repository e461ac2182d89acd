"""Operations that cross lanes. All are rounds of one shuffle: even lanes apart from odd ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic

from pesweep.kernels.emit import INDEX, components, from_components, shuffle
from pesweep.kernels.lanes import Lanes, pack, unpack
from pesweep.kernels.memory import Place, View


def _every_other(
    builder: ir.IRBuilder, vectors: Sequence[Any], first: int, run: int, span: int
) -> list[ir.Value]:
    """From each two vectors, every other `run` of lanes, a `span` of each at a time.

    `first` is 0 for the even runs, and 1 for the odd ones.
    """
    vector = vectors[0].type
    padded = [*vectors, vector(None)]  # an odd one out is paired with zeros
    # The axes are: which vector, which span, which pair of runs, even or odd, and which lane.
    numbered = np.arange(2 * vector.count).reshape(2, -1, span // run // 2, 2, run)
    picks = numbered[..., first, :].swapaxes(0, 1).ravel().tolist()
    return [shuffle(builder, padded[i], padded[i + 1], picks) for i in range(0, len(vectors), 2)]


def _rounds(vectors: Sequence[Any]) -> list[tuple[int, int]]:
    """Runs and spans: lanes within each quarter first, which is the cheapest, then quarters."""
    lanes = vectors[0].type.count
    quarter = lanes // 4
    halvings = quarter.bit_length() - 1
    return [(1, quarter)] * halvings + [(quarter, lanes)] * 2


@intrinsic
def transpose(_context: Any, square: Lanes) -> Any:
    """Swap lanes and features, in a tile with as many features as lanes."""

    def emit(context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
        turned = []
        for part in components(unpack(context, builder, square, values[0], square.real)):
            vectors = part.parts
            for run, span in _rounds(vectors):
                even = _every_other(builder, vectors, 0, run, span)
                odd = _every_other(builder, vectors, 1, run, span)
                vectors = even + odd
            turned.append(part.like(vectors))
        return pack(builder, from_components(turned), square)

    return square(square), emit


def _sums(context: Any, builder: ir.IRBuilder, kind: Lanes, value: ir.Value) -> ir.Value:
    """A vector with each feature's sum over the lanes."""
    (part,) = components(unpack(context, builder, kind, value, kind.real))
    vectors = part.parts
    for run, span in _rounds(vectors):
        even = part.like(_every_other(builder, vectors, 0, run, span))
        odd = part.like(_every_other(builder, vectors, 1, run, span))
        vectors = (even + odd).parts
    return shuffle(builder, vectors[0], vectors[0], range(kind.count))


@intrinsic
def sum_lanes(_context: Any, number: Lanes) -> Any:
    """The sum of `number` over the samples of its group, as a scalar."""

    def emit(context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
        return builder.extract_element(_sums(context, builder, number, values[0]), INDEX(0))

    # Numba first tries a sum that starts from 0.0 as a plain number.
    if not isinstance(number, Lanes):
        return None
    return from_dtype(number.real)(number), emit


@intrinsic
def add_lanes(_context: Any, row: View, index: Any, addend: Lanes) -> Any:
    """Add each feature's sum over the lanes to the scalars `row[index]`."""

    def emit(context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> Any:
        sums = _sums(context, builder, addend, values[2])
        start = Place(row.layout, index).locate(context, builder, *values[:2])
        pointer = builder.bitcast(start, sums.type.as_pointer())
        align = addend.real.itemsize
        builder.store(builder.fadd(builder.load(pointer, align=align), sums), pointer, align=align)
        return context.get_dummy_value()

    return types.none(row, index, addend), emit
