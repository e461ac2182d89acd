"""The memory that the SchNet kernels work in, and weights copied into and out of it.

Throughout, `net` gives the network's sizes, and `real` is float32 or float64.
"""

from math import ceil, comb, log, sqrt
from typing import Any

import numpy as np

from pesweep.kernels.layout import array, halves, lane_count, lanes, record, rows
from pesweep.kernels.memory import Memory
from pesweep.kernels.tiles import tileable
from pesweep.models.model import Weights
from pesweep.models.schnet.architecture import BLOCK_LAYERS, SchNetArchitecture


def _widths(net: SchNetArchitecture) -> tuple[int, int]:
    """Of the blocks and the head, as stored. Spare features have no weights, and stay at zero."""
    return tileable(net.width), tileable(net.width // 2)


def _chunks(net: SchNetArchitecture, real: np.dtype) -> int:
    """The radial layers of all blocks lie side by side in the lanes of this many vectors."""
    return ceil(net.blocks * tileable(net.width) / lane_count(real))


def window(net: SchNetArchitecture, real: np.dtype) -> int:
    """How many Gaussians around a distance count. Each of the rest is below rounding."""
    if net.decay_bohr:
        return net.basis_size
    reach = sqrt(-log(np.finfo(real).eps) / net.gamma)
    on_each_side = ceil(reach * (net.basis_size - 1) / net.reach_bohr)
    return min(net.basis_size, 2 * on_each_side)


def weights_layout(net: SchNetArchitecture, real: np.dtype) -> np.dtype:
    """The layout of the weights as the kernels read them, and of a gradient by them."""

    def dense(inputs: int, outputs: int) -> np.dtype:
        return record(weight=array(real, inputs, outputs), bias=array(real, outputs))

    chunks = _chunks(net, real)
    width, half = _widths(net)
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


def views_of(net: SchNetArchitecture, stored: Any) -> Weights:
    """The named weights, as writable views of `stored`: one or more records in `weights_layout`.

    Each has its shape in `net.shapes()`, after the axis of the records if there is one.
    """
    width = tileable(net.width)
    padded = {"embedding": stored["embedding"]}
    for part in ("weight", "bias"):
        # The radial layers of all blocks lie side by side, so they are cut apart here.
        vectors = stored["radial"][part]["value"]
        columns = vectors.reshape(*vectors.shape[:-2], -1)[..., : net.blocks * width]
        by_block = columns.reshape(*columns.shape[:-1], net.blocks, width, copy=False)
        padded[f"radial_{part}"] = np.moveaxis(by_block, -2, stored.ndim)
        for name in BLOCK_LAYERS:
            padded[f"{name}_{part}"] = stored["blocks"][name][part]
        for name in ("head", "output"):
            padded[f"{name}_{part}"] = stored[name][part]
    views = {}
    for name, shape in net.shapes().items():
        in_use = [slice(length) for length in shape]
        views[name] = padded[name][..., *in_use]
    return views


def read_weights(net: SchNetArchitecture, stored: Any) -> Weights:
    """A copy of the named weights in `stored`, a record in `weights_layout`."""
    return {name: view.copy() for name, view in views_of(net, stored).items()}


def write_weights(net: SchNetArchitecture, stored: Any, weights: Weights) -> None:
    """Copy the named weights into `stored`, a record in `weights_layout`."""
    for name, view in views_of(net, stored).items():
        view[...] = weights[name]


def _tape_layout(
    net: SchNetArchitecture, real: np.dtype, output: np.dtype, slope: np.dtype, scratch: np.dtype
) -> np.dtype:
    """What a forward pass leaves for the backward pass, and that one's scratch (`d_`).

    The layers' outputs, the activations' slopes and the scratch each have their kind of number.
    """
    width, half = _widths(net)
    atoms, pairs = len(net.numbers), len(net.pairs)
    block = record(
        **dict.fromkeys(["hidden", "filters"], rows(output, pairs, width)),
        **dict.fromkeys(["hidden_slope", "filters_slope"], rows(slope, pairs, width)),
        **dict.fromkeys(["projected", "messages", "mixed"], rows(output, atoms, width)),
        mixed_slope=rows(slope, atoms, width),
    )
    by_atom = "d_features", "d_mixed", "d_messages", "d_projected"
    return record(
        d_radial=array(scratch, pairs, _chunks(net, real) * lane_count(real)),
        features=rows(output, net.blocks + 1, atoms, width),
        blocks=array(block, net.blocks),
        head=rows(output, atoms, half),
        head_slope=rows(slope, atoms, half),
        atom_energies=array(output, atoms, 1),
        d_atom_energies=array(scratch, atoms, 1),
        d_head=rows(scratch, atoms, half),
        **dict.fromkeys(by_atom, rows(scratch, atoms, width)),
        **dict.fromkeys(["d_filters", "d_hidden"], rows(scratch, pairs, width)),
    )


def new_tape(net: SchNetArchitecture, real: np.dtype) -> Memory:
    """Room for what a forward pass on plain numbers leaves for its backward pass."""
    plain = lanes(real)
    return Memory(_tape_layout(net, real, output=plain, slope=plain, scratch=plain))


def new_dual_tape(net: SchNetArchitecture, real: np.dtype) -> tuple[Memory, Memory]:
    """One tape, as a plain pass sees it, and as the dual pass that adds its tangents does."""
    whole = lanes(real, dual=True)
    value, tangent = halves(real)
    tape = Memory(_tape_layout(net, real, output=value, slope=whole, scratch=value))
    dual_layout = _tape_layout(net, real, output=tangent, slope=tangent, scratch=whole)
    return tape, tape.seen_as(dual_layout)


def constants_of(net: SchNetArchitecture, real: np.dtype) -> dict[str, Any]:
    """The numbers besides the weights that the kernels and the C export need, by name.

    Returns:
        element: Each atom's row of the embedding.
        first, second: The two atoms of each pair.
        pairs_of: Each atom's pairs, with shape (atoms, atoms - 1).
        width: How many features are in use.
        swish, shift: 1 if the activation is swish; otherwise it is softplus less `shift`.
        spacing, gamma: The Gaussians' spacing in bohr, and their exponent in 1/bohr².
        decay: The Bernstein basis's decay length in bohr, or 0 for Gaussians.
        ranks, binomial: k, and the Bernstein coefficient C(n, k), for each k of the window.
    """
    return {
        "element": [net.elements.index(z) for z in net.numbers],
        "first": [i for i, _ in net.pairs],
        "second": [j for _, j in net.pairs],
        "pairs_of": [
            [k for k, pair in enumerate(net.pairs) if i in pair] for i in range(len(net.numbers))
        ],
        "width": int(net.width),
        "swish": int(net.activation == "swish"),
        "shift": log(2) if net.activation == "shifted_softplus" else 0.0,
        "spacing": net.reach_bohr / (net.basis_size - 1),
        "gamma": float(net.gamma),
        "decay": float(net.decay_bohr or 0),
        "ranks": np.arange(window(net, real), dtype=real),
        "binomial": [float(comb(net.basis_size - 1, k)) for k in range(window(net, real))],
    }


def new_workspace(net: SchNetArchitecture, real: np.dtype, scale: float, forces: bool) -> Memory:
    """Room for one group of samples, with the network's constants filled in.

    Args:
        net: The network's sizes.
        real: float32 or float64.
        scale: The eV that one unit of the network's output stands for.
        forces: Whether the radial basis carries its derivative by the distance.
    """
    pairs = len(net.pairs)
    chunks = _chunks(net, real)
    number = lanes(real)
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
            distance_tangents=array(number, pairs),
            expansion=expansion,
            net=record(**{name: array(x.dtype, *x.shape) for name, x in arrays.items()}),
        )
    )
    for name, value in arrays.items():
        workspace.data["net"][name] = value
    if forces:
        workspace.data["expansion"]["epsilon"]["tangent"] = 1
    return workspace
