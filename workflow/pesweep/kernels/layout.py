"""NumPy dtypes that lay out a kernel's named arrays, and the memory that holds them."""

from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

# One AVX-512 register, and one cache line. LLVM splits a vector to fit AVX2 or NEON.
VECTOR_BYTES = 64


def lane_count(real: DTypeLike) -> int:
    return VECTOR_BYTES // np.dtype(real).itemsize


def lanes(real: DTypeLike, dual: bool = False) -> np.dtype:
    """One number for each sample of a group; with `dual`, one dual number."""
    parts = ["value", "tangent"] if dual else ["value"]
    return np.dtype([(part, real, (lane_count(real),)) for part in parts])


def halves(real: DTypeLike) -> tuple[np.dtype, np.dtype]:
    """Two ways to see one dual number: its value alone, and all of it with the value read-only."""
    whole = lanes(real, dual=True)
    return whole[["value"]], np.dtype([("settled", whole[0]), ("tangent", whole[1])])


def is_lanes(dtype: np.dtype) -> bool:
    return dtype.names in (("value",), ("value", "tangent"), ("settled", "tangent"))


def array(element: DTypeLike, *shape: int) -> np.dtype:
    return np.dtype((element, shape))


def rows(element: np.dtype, *shape: int) -> np.dtype:
    """An array that is walked down its columns too.

    Rows a multiple of 1 kB apart would share a few sets of the cache, so those get a gap between.
    """
    row = array(element, shape[-1])
    size = row.itemsize + VECTOR_BYTES * (row.itemsize % 1024 == 0)
    return array(np.dtype({"names": ["row"], "formats": [row], "itemsize": size}), *shape[:-1])


def axes(dtype: np.dtype) -> tuple[np.dtype, list[int], list[int]]:
    """The element of an `array` or of `rows`, and each axis's length and stride in bytes."""
    element, shape = dtype.base, list(dtype.shape)
    strides = [element.itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if element.names != ("row",):
        return element, shape, strides
    element, length, stride = axes(element["row"])
    return element, shape + length, strides + stride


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


def aligned_zeros(dtype: np.dtype, count: int) -> Any:
    raw = np.zeros(count * dtype.itemsize + VECTOR_BYTES, np.uint8)
    return np.frombuffer(raw.data, dtype, count, offset=-raw.ctypes.data % VECTOR_BYTES)
