"""The memory that the kernel works in, and weights copied into and out of it.

Channels lie along the lanes. Arrays have room for the most atoms and layers, so one compiled kernel
serves any number of each. Spare channels have no weights, and stay zero.
"""

from math import ceil, comb
from typing import Any

import numpy as np

from pesweep.kernels.layout import apart, array, lane_count, lanes, padded, record
from pesweep.kernels.memory import Memory
from pesweep.models.equivariant.architecture import (
    BASIS_LENGTH_BOHR,
    BASIS_SIZE,
    EquivariantArchitecture,
)
from pesweep.models.equivariant.settings import MAX_INTERACTIONS
from pesweep.models.model import Weights

# These leave the spare rows that a product of matrices needs. They are odd, so that the components
# of one atom or pair fall in different sets of the cache.
ATOM_ROWS = 33
PAIR_ROWS = 449
PAGE_BYTES = 4096  # a value and its tangent would collide in the cache if whole pages apart
MIN_ELEMENTS = 8  # more of them need a kernel of their own


class Sizes:
    """The lengths of the kernel's arrays, for the network `net` in the number type `real`."""

    def __init__(self, net: EquivariantArchitecture, real: np.dtype) -> None:
        self.net = net
        self.real = real
        self.lanes = lane_count(real)
        # These four count SIMD vectors.
        self.channels = ceil(net.channels / self.lanes)
        self.width = ceil(net.filter_width / self.lanes)
        self.basis = BASIS_SIZE // self.lanes
        self.pair_groups = PAIR_ROWS // self.lanes
        self.wide, self.narrow = net.components
        self.degrees = net.max_l + 1
        self.feature_degrees = net.feature_degree + 1
        self.paths = len(net.message_paths(1))
        self.elements = max(MIN_ELEMENTS, len(set(net.numbers)))


def weights_layout(sizes: Sizes) -> np.dtype:
    """The layout of the weights as the kernel reads them, and of a gradient by them."""
    number, channels, width = lanes(sizes.real), sizes.channels, sizes.width

    def matrix(inputs: int, outputs: int) -> np.dtype:
        return record(
            weight=array(number, inputs * sizes.lanes, outputs),
            transposed=array(number, outputs * sizes.lanes, inputs),
        )

    square = matrix(channels, channels)
    layer = record(
        radial=matrix(sizes.basis, width),
        **dict.fromkeys(
            ["pair_gain", "pair_bias"], array(number, comb(sizes.elements + 1, 2), width)
        ),
        filters=array(matrix(width, channels), sizes.paths),
        **dict.fromkeys(["left", "right"], array(square, sizes.degrees)),
        mix=array(square, 2 + sizes.degrees),
        **dict.fromkeys(["mix_bias", "read"], array(number, channels)),
        update=square,
        products=array(number, len(sizes.net.product_paths()), channels),
        gates=array(square, 2 * sizes.feature_degrees),
        **dict.fromkeys(["keep", "combine"], array(square, sizes.feature_degrees)),
    )
    return record(
        embedding=array(number, sizes.elements, channels),
        layers=array(layer, MAX_INTERACTIONS),
        head=square,
        **dict.fromkeys(["head_bias", "output"], array(number, channels)),
        offset=array(number, 1),
    )


def views_of(net: EquivariantArchitecture, stored: Any) -> Weights:
    """The named weights, as writable views of `stored`, a record in `weights_layout`."""
    layers = stored["layers"]
    fields = {name: layers[name] for name in layers.dtype.names}
    fields |= {name: stored[name] for name in stored.dtype.names}
    fields |= {"first_filters": layers["filters"][0], "filters": layers["filters"][1:]}
    views = {}
    for name, shape in net.shapes().items():
        field = fields[name]
        vectors = (field["weight"] if "weight" in field.dtype.names else field)["value"]
        wide = vectors.reshape(*vectors.shape[:-2], -1, copy=False)
        views[name] = wide[tuple(slice(length) for length in shape)]
    return views


def _geometry_layout(sizes: Sizes, number: np.dtype) -> np.dtype:
    """What the network knows of each bond. The harmonics have the pairs along the lanes."""
    return record(
        harmonics=array(number, sizes.wide, sizes.pair_groups),
        basis=array(number, PAIR_ROWS, sizes.basis),
        group_basis=array(number, BASIS_SIZE),
    )


def _tape_layout(sizes: Sizes, number: np.dtype) -> np.dtype:
    """All that the passes over one frame leave for each other. `d_x` is the cotangent of x."""
    atoms = array(number, ATOM_ROWS, sizes.channels)
    pairs = array(number, PAIR_ROWS, sizes.width)
    with_cotangents = {
        "features": array(atoms, sizes.narrow),
        **dict.fromkeys(["radial", "hidden"], pairs),
        **dict.fromkeys(["neighbourhood", "left", "right"], array(atoms, sizes.wide)),
        "dots": array(atoms, sizes.degrees),
        **dict.fromkeys(["summary_input", "summary", "scalars"], atoms),
        **dict.fromkeys(["keep_gates", "product_gates"], array(atoms, sizes.feature_degrees)),
        **dict.fromkeys(["products", "kept", "gated"], array(atoms, sizes.narrow)),
    }
    layer = record(
        **with_cotangents,
        **{f"d_{name}": layout for name, layout in with_cotangents.items()},
        **dict.fromkeys(["d_left_factor", "d_right_factor"], array(atoms, sizes.wide)),
        filters=array(number, sizes.paths, PAIR_ROWS, sizes.channels),
    )
    return record(
        bonds=array(lanes(sizes.real), 3, sizes.pair_groups),
        pairs=array(np.int64, 1),  # how many lie within the cutoff
        **dict.fromkeys(["first", "second", "kind"], array(np.int64, PAIR_ROWS)),
        geometry=_geometry_layout(sizes, number),
        layers=array(layer, MAX_INTERACTIONS),
        **dict.fromkeys(["head_input", "d_head_input"], atoms),
    )


def new_tapes(sizes: Sizes, count: int) -> tuple[Memory, Memory]:
    """Tapes as the plain passes see them, and as the dual passes that add their tangents do."""
    plain = _tape_layout(sizes, lanes(sizes.real))
    distance = (plain.itemsize // PAGE_BYTES + 1) * PAGE_BYTES + PAGE_BYTES // 2
    dual = _tape_layout(sizes, apart(sizes.real, distance))
    tapes = Memory(padded(plain, 2 * distance), count)
    return tapes, tapes.seen_as(padded(dual, 2 * distance))


def new_workspace(sizes: Sizes, scale_ev: float) -> Memory:
    """The molecule's constants, and the scratch that all frames share."""
    net, real = sizes.net, sizes.real
    number, dual_number = lanes(real), lanes(real, dual=True)
    work = Memory(
        record(
            **dict.fromkeys(["atoms", "layers"], np.int64),
            **dict.fromkeys(["cutoff", "basis_length", "basis_floor", "scale"], np.float64),
            element=array(np.int64, ATOM_ROWS),
            kind=array(np.int64, ATOM_ROWS, ATOM_ROWS),
            basis_scales=array(real, BASIS_SIZE),
            axes=array(real, 3, 3),
            moves=array(number, 3, sizes.pair_groups),
            d_filters=array(number, sizes.paths, PAIR_ROWS, sizes.channels),
            dual_d_filters=array(dual_number, sizes.paths, PAIR_ROWS, sizes.channels),
            d_harmonics=array(number, PAIR_ROWS, sizes.wide),
            d_basis=array(number, PAIR_ROWS, sizes.basis),
            slopes=_geometry_layout(sizes, dual_number),
        )
    )
    atoms = len(net.numbers)
    data = work.data
    data["atoms"] = atoms
    data["layers"] = net.interactions
    data["cutoff"] = net.cutoff_bohr
    data["basis_length"] = BASIS_LENGTH_BOHR
    data["basis_floor"] = net.basis_floor
    data["scale"] = scale_ev
    data["element"][:atoms] = net.elements
    data["kind"][:atoms, :atoms] = net.pair_kinds
    data["basis_scales"] = net.basis_scales()
    data["axes"] = np.eye(3)
    return work
