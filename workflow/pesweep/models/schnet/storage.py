"""The memory that the SchNet kernels work in, and weights copied into and out of it."""

from math import ceil, comb, log, sqrt
from typing import Any

import numpy as np

from pesweep.kernels.layout import array, lane_count, lanes, record, rows
from pesweep.kernels.memory import Memory
from pesweep.kernels.tiles import tileable
from pesweep.models.model import Weights
from pesweep.models.schnet.architecture import BLOCK_LAYERS, Architecture


def _widths(net: Architecture) -> tuple[int, int]:
    """Of the blocks and the head, as stored. Spare features have no weights, and stay at zero."""
    return tileable(net.width), tileable(net.width // 2)


def _chunks(net: Architecture, real: np.dtype) -> int:
    """The radial layers of all blocks lie side by side in the lanes of this many vectors."""
    return ceil(net.blocks * tileable(net.width) / lane_count(real))


def window(net: Architecture, real: np.dtype) -> int:
    """How many Gaussians around a distance count. Each of the rest is below rounding."""
    if net.decay_bohr:
        return net.basis_size
    reach = sqrt(-log(np.finfo(real).eps) / net.gamma)
    return min(net.basis_size, 2 * ceil(reach * (net.basis_size - 1) / net.reach_bohr))


def weights_layout(net: Architecture, real: np.dtype) -> np.dtype:
    def dense(inputs: int, outputs: int) -> np.dtype:
        return record(weight=array(real, inputs, outputs), bias=array(real, outputs))

    chunks, (width, half) = _chunks(net, real), _widths(net)
    block = record(**dict.fromkeys(BLOCK_LAYERS, dense(width, width)))
    return record(
        # A row for each atom is always enough, and lets molecules of one size share a kernel.
        embedding=array(real, len(net.numbers), width),
        radial=record(
            weight=array(lanes(real), net.basis_size, chunks), bias=array(lanes(real), chunks)
        ),
        blocks=array(block, net.blocks),
        head=dense(width, half),
        output=dense(half, 1),
    )


def views_of(net: Architecture, stored: Any) -> Weights:
    """The named weights, as writable views of records in `weights_layout`."""
    views, width = {"embedding": stored["embedding"]}, tileable(net.width)
    for part in ("weight", "bias"):
        vectors = stored["radial"][part]["value"]
        columns = vectors.reshape(*vectors.shape[:-2], -1)[..., : net.blocks * width]
        by_block = columns.reshape(*columns.shape[:-1], net.blocks, width, copy=False)
        views[f"radial_{part}"] = np.moveaxis(by_block, -2, stored.ndim)
        views |= {f"{name}_{part}": stored["blocks"][name][part] for name in BLOCK_LAYERS}
        views |= {f"{name}_{part}": stored[name][part] for name in ("head", "output")}
    return {name: views[name][..., *map(slice, shape)] for name, shape in net.shapes().items()}


def read_weights(net: Architecture, stored: Any) -> Weights:
    return {name: view.copy() for name, view in views_of(net, stored).items()}


def write_weights(net: Architecture, stored: Any, weights: Weights) -> None:
    for name, view in views_of(net, stored).items():
        view[...] = weights[name]


def new_tape(net: Architecture, real: np.dtype, dual: bool = False) -> Memory:
    """What a forward pass leaves for the backward pass, and that one's scratch (`d_`)."""
    number, columns = lanes(real, dual), _chunks(net, real) * lane_count(real)
    width, half = _widths(net)
    pair_rows, atom_rows = (rows(number, len(x), width) for x in (net.pairs, net.numbers))
    head_rows = rows(number, len(net.numbers), half)
    block = record(
        **dict.fromkeys(["hidden", "hidden_slope", "filters", "filters_slope"], pair_rows),
        **dict.fromkeys(["projected", "messages", "mixed", "mixed_slope"], atom_rows),
    )
    tape = record(
        d_radial=array(number, len(net.pairs), columns),
        features=rows(number, net.blocks + 1, len(net.numbers), width),
        blocks=array(block, net.blocks),
        **dict.fromkeys(["head", "head_slope", "d_head"], head_rows),
        **dict.fromkeys(["atom_energies", "d_atom_energies"], array(number, len(net.numbers), 1)),
        **dict.fromkeys(["d_features", "d_mixed", "d_messages", "d_projected"], atom_rows),
        **dict.fromkeys(["d_filters", "d_hidden"], pair_rows),
    )
    return Memory(tape)


def constants_of(net: Architecture, real: np.dtype) -> dict[str, Any]:
    return {
        "element": [net.elements.index(z) for z in net.numbers],
        "first": [i for i, _ in net.pairs],
        "second": [j for _, j in net.pairs],
        "width": int(net.width),
        "swish": int(net.activation == "swish"),
        "shift": log(2) * (net.activation == "shifted_softplus"),
        "spacing": net.reach_bohr / (net.basis_size - 1),
        "gamma": float(net.gamma),
        "decay": float(net.decay_bohr or 0),
        "binomial": [float(comb(net.basis_size - 1, k)) for k in range(window(net, real))],
    }


def new_workspace(net: Architecture, real: np.dtype, scale: float, forces: bool) -> Memory:
    """Room for one group of samples. With `forces`, the radial basis carries its slope."""
    number, pairs, chunks = lanes(real), len(net.pairs), _chunks(net, real)
    radial_number = lanes(real, dual=forces)
    constants = constants_of(net, real) | {"scale": scale}
    arrays = {name: np.asarray(value) for name, value in constants.items()}
    expansion = record(
        start=array(number, pairs),
        epsilon=radial_number,
        basis=array(radial_number, pairs, window(net, real)),
        by_sample=array(radial_number, lane_count(real), chunks),
        by_feature=array(radial_number, pairs, chunks * lane_count(real)),
    )
    workspace = Memory(
        record(
            **dict.fromkeys(["positions", "forces", "labels"], array(number, len(net.numbers), 3)),
            **dict.fromkeys(["energy", "share"], array(number, 1)),
            directions=array(number, pairs, 3),
            distances=array(number, pairs),
            pulls=array(number, pairs),
            expansion=expansion,
            net=record(**{name: array(x.dtype, *x.shape) for name, x in arrays.items()}),
        )
    )
    for name, value in arrays.items():
        workspace.data["net"][name] = value
    if forces:
        workspace.data["expansion"]["epsilon"]["tangent"] = 1
    return workspace
