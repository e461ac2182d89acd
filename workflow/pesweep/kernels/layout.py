"""NumPy dtypes that lay out a kernel's named arrays, and the memory that holds them."""

from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

# One AVX-512 register, and one cache line. LLVM splits a vector to fit AVX2 or NEON.
VECTOR_BYTES = 64


def lane_count(real: DTypeLike) -> int:
    """How many samples a SIMD vector holds: 16 in float32, or 8 in float64."""
    return VECTOR_BYTES // np.dtype(real).itemsize


def lanes(real: DTypeLike, dual: bool = False) -> np.dtype:
    """One number for each sample of a group; with `dual`, one dual number."""
    parts = ["value", "tangent"] if dual else ["value"]
    return np.dtype([(part, real, (lane_count(real),)) for part in parts])


def halves(real: DTypeLike) -> tuple[np.dtype, np.dtype]:
    """Two ways to see one dual number: its value alone, and all of it with the value read-only."""
    whole = lanes(real, dual=True)
    value_only = whole[["value"]]
    # A kernel never stores to a part that is named "settled".
    tangent_writable = np.dtype([("settled", whole["value"]), ("tangent", whole["tangent"])])
    return value_only, tangent_writable


def apart(real: DTypeLike, distance: int) -> np.dtype:
    """A dual number whose value is read-only, and whose tangent lies `distance` bytes further on.

    An array of these has the layout of plain numbers, so a plain pass over it wastes no cache.
    """
    value = lanes(real)["value"]
    return np.dtype({"names": ["settled"], "formats": [value], "titles": [f"{distance} bytes"]})


def parts_of(number: np.dtype) -> dict[str, int]:
    """The offset in bytes of a SIMD number's value, and of its tangent if it has one, by name."""
    fields: Any = number.fields
    if number.names == ("settled",):
        return {"settled": 0, "tangent": int(fields["settled"][-1].split()[0])}
    return {name: fields[name][1] for name in number.names or ()}


def is_lanes(dtype: np.dtype) -> bool:
    """Whether `dtype` is one SIMD number, from `lanes`, `halves` or `apart`."""
    return dtype.names in (("settled",), ("value",), ("value", "tangent"), ("settled", "tangent"))


def array(element: DTypeLike, *shape: int) -> np.dtype:
    """The layout of a C-ordered array of `element`, with a fixed shape. Arrays may be nested."""
    inner = np.dtype(element)
    return np.dtype((inner.base, (*shape, *inner.shape)))


def rows(element: np.dtype, *shape: int) -> np.dtype:
    """An array that is walked down its columns too.

    Rows a multiple of 1 kB apart would share a few sets of the cache, so those get a gap between.
    """
    row = array(element, shape[-1])
    size = row.itemsize
    if size % 1024 == 0:
        size += VECTOR_BYTES
    spaced_row = np.dtype({"names": ["row"], "formats": [row], "itemsize": size})
    return array(spaced_row, *shape[:-1])


def axes(dtype: np.dtype) -> tuple[np.dtype, list[int], list[int]]:
    """The element of an `array` or of `rows`, and each axis's length and stride in bytes."""
    element = dtype.base
    shape = list(dtype.shape)
    strides = [element.itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if element.names != ("row",):
        return element, shape, strides
    row_element, row_shape, row_strides = axes(element["row"])
    return row_element, shape + row_shape, strides + row_strides


def record(**fields: DTypeLike) -> np.dtype:
    """Named fields, each starting on a vector boundary."""
    sizes = [ceil(np.dtype(f).itemsize / VECTOR_BYTES) * VECTOR_BYTES for f in fields.values()]
    return np.dtype(
        {
            "names": list(fields),
            "formats": list(fields.values()),
            "offsets": [sum(sizes[:i]) for i in range(len(sizes))],
            "itemsize": sum(sizes),
        }
    )


def padded(layout: np.dtype, size: int) -> np.dtype:
    """A `record`, with room after its fields that brings it to `size` bytes."""
    names = layout.names or ()
    return record(**{name: layout[name] for name in names}, room=f"V{size - layout.itemsize}")


def aligned_zeros(dtype: np.dtype, count: int) -> Any:
    """An array of `count` zeroed records that starts on a vector boundary, as SIMD loads need."""
    raw = np.zeros(count * dtype.itemsize + VECTOR_BYTES, np.uint8)
    bytes_to_boundary = -raw.ctypes.data % VECTOR_BYTES
    return np.frombuffer(raw.data, dtype, count, offset=bytes_to_boundary)
