"""The equivariant network's energy, forces and loss gradient, one frame at a time.

As in SchNet's kernel, forces in the loss need no second derivation. Plain passes give E and its
derivatives by the positions r. The same passes then run on dual numbers, at r + εt and backward
from the cotangent 1 + εa. The ε part of that gradient is the gradient of a · E + t · ∂E/∂r. The
dual passes find all their values in the tape, and compute only tangents.

Lengths are in bohr, and energies in eV about the training set's mean.
"""

from typing import Any

from pesweep.kernels.across import sum_lanes
from pesweep.kernels.compiler import entry_point, kernel
from pesweep.kernels.maths import dual, last_part, value_of
from pesweep.kernels.matrices import clear, multiply, transpose_into
from pesweep.kernels.memory import View
from pesweep.kernels.tiles import tile_from, whole
from pesweep.models.equivariant.geometry import add_position_slopes, displace, measure
from pesweep.models.equivariant.linear import (
    ADD,
    FIND_FORCES,
    LEARN,
    SET,
    linear_backward,
    silu,
    silu_slope,
)
from pesweep.models.equivariant.messages import (
    gather,
    gather_backward,
    make_filters,
    make_filters_backward,
)
from pesweep.models.equivariant.updates import (
    advance,
    advance_backward,
    clear_cotangents,
    summarise,
    summarise_backward,
)


@kernel
def _forward(weights: View, work: View, tape: View) -> float:
    """Fill the tape from its geometry, and give the energy."""
    atoms, last = work.atoms, work.layers - 1
    vectors = len(weights.output)
    for atom in range(atoms):
        for v in range(vectors):
            tape.layers[0].features[0, atom, v] = weights.embedding[work.element[atom], v]
    total = 0.0
    for layer in range(last + 1):
        w, t = weights.layers[layer], tape.layers[layer]
        if layer == 0:  # only scalars are sent, so there is one path for each degree
            make_filters(w, tape, t, len(t.dots))
            gather(work, tape, t, tile_from(0, 1), whole(t.dots))
        else:
            make_filters(w, tape, t, len(t.filters))
            gather(work, tape, t, whole(t.features), whole(t.filters))
        summarise(w, t, atoms)
        if layer < last:
            advance(w, t, tape.layers[layer + 1].features, atoms)
        for atom in range(atoms):
            for v in range(vectors):
                total += value_of(t.scalars[atom, v]) * w.read[v]
    multiply(tape.layers[last].scalars, weights.head.weight, tape.head_input, atoms, SET)
    for atom in range(atoms):
        for v in range(vectors):
            head = silu(value_of(tape.head_input[atom, v]) + weights.head_bias[v])
            total += head * weights.output[v]
    return work.scale * (sum_lanes(total) + weights.offset[0, 0])


@kernel
def _backward(
    weights: View, gradient: View, learn: bool, work: View, tape: View, d_filters: View, seed: Any
) -> None:
    """From the energy's cotangent `seed`, add to `gradient` if `learn`, or else fill `work.d_…`."""
    atoms, last = work.atoms, work.layers - 1
    vectors = len(weights.output)
    seed = work.scale * seed
    for atom in range(atoms):
        for v in range(vectors):
            head_input = tape.head_input[atom, v] + weights.head_bias[v]
            tape.d_head_input[atom, v] = seed * weights.output[v] * silu_slope(head_input)
            if learn:
                gradient.output[v] += last_part(seed * silu(head_input))
                gradient.head_bias[v] += last_part(tape.d_head_input[atom, v])
    for layer in range(last, -1, -1):
        w, g, t = weights.layers[layer], gradient.layers[layer], tape.layers[layer]
        clear_cotangents(t, atoms)
        for atom in range(atoms):
            for v in range(vectors):
                t.d_scalars[atom, v] = seed * w.read[v]
                if learn:
                    g.read[v] += last_part(seed * t.scalars[atom, v])
        if layer < last:
            advance_backward(w, g, learn, t, tape.layers[layer + 1].d_features, atoms)
        else:
            head, d_head = weights.head, tape.d_head_input
            linear_backward(head, gradient.head, learn, t.scalars, d_head, t.d_scalars, atoms, ADD)
        summarise_backward(w, g, learn, t, atoms)
        if layer == 0:
            gather_backward(learn, work, tape, t, d_filters, tile_from(0, 1), whole(t.dots))
            make_filters_backward(w, g, learn, work, tape, t, d_filters, len(t.dots))
        else:
            gather_backward(learn, work, tape, t, d_filters, whole(t.features), whole(t.filters))
            make_filters_backward(w, g, learn, work, tape, t, d_filters, len(t.filters))
    if learn:
        for atom in range(atoms):
            for v in range(vectors):
                d_embedding = last_part(tape.layers[0].d_features[0, atom, v])
                gradient.embedding[work.element[atom], v] += d_embedding


@kernel
def _transpose(layer: View) -> None:
    transpose_into(layer.weight, layer.transposed)


@kernel
def _transpose_each(layers: View) -> None:
    for index in range(len(layers)):
        _transpose(layers[index])


@entry_point
def transpose_weights(weights: View, work: View) -> None:
    """Bring up to date the transposed matrices, which the backward passes read."""
    _transpose(weights.head)
    for layer in range(work.layers):
        w = weights.layers[layer]
        _transpose(w.radial)
        _transpose(w.update)
        _transpose_each(w.filters)
        _transpose_each(w.left)
        _transpose_each(w.right)
        _transpose_each(w.mix)
        _transpose_each(w.gates)
        _transpose_each(w.keep)
        _transpose_each(w.combine)


@entry_point
def evaluate(
    weights: View, work: View, tapes: View, count: int, positions: Any, energies: Any, slopes: Any
) -> None:
    """Fill `energies` (frames,) from `positions` (frames, atoms, 3), on `count` tapes in turn.

    Unless `slopes` has no frames, ∂E/∂positions is added to it.
    """
    for frame in range(len(positions)):
        tape = tapes[frame % count]
        measure(work, tape, positions[frame])
        energies[frame] = _forward(weights, work, tape)
        if len(slopes):
            clear(work.d_harmonics, tape.pairs[0])
            clear(work.d_basis, tape.pairs[0])
            _backward(weights, weights, FIND_FORCES, work, tape, work.d_filters, 1.0)
            add_position_slopes(work, tape, slopes[frame])


@entry_point
def differentiate(
    weights: View,
    gradient: View,
    work: View,
    tapes: View,
    cotangents: Any,
    displacements: Any | None,
) -> None:
    """Add to `gradient` that of Σ cotangent · E + displacement · ∂E/∂positions.

    `evaluate` must have left each frame on its own tape. With `displacements` (frames, atoms, 3) it
    must have found the slopes too, and `tapes` must be seen as dual.
    """
    for frame in range(len(cotangents) - 1, -1, -1):  # the last tape is still in the cache
        tape = tapes[frame]
        cotangent = 0 * weights.offset[0] + cotangents[frame]
        if displacements is None:
            _backward(weights, gradient, LEARN, work, tape, work.d_filters, cotangent)
        else:
            displace(work, tape, displacements[frame])
            _forward(weights, work, tape)
            _backward(
                weights, gradient, LEARN, work, tape, work.dual_d_filters, dual(1.0, cotangent)
            )
        gradient.offset[0, 0] += work.scale * cotangents[frame]
