"""SchNet from its radial layer's output to the energy, and back, for one group of samples.

Both passes are generic in the number type. `d_x` is the derivative of the seeded output by `x`.
"""

from pesweep.kernels.across import add_lanes
from pesweep.kernels.compiler import kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.maths import last_part, sigmoid, softplus
from pesweep.kernels.memory import View
from pesweep.kernels.tiles import tiles
from pesweep.models.layers import (
    add,
    add_dense_gradient,
    add_weight_gradient,
    dense,
    dense_backward,
    multiply,
)


@kernel
def activate(net: View, x: View, slope: View, width: int) -> None:
    """Replace x by its activation, and keep the activation's slope. Past `width`, x stays 0."""
    for row in range(len(x)):
        for tile in tiles(x):
            z = x[row, tile]
            gate = sigmoid(z)
            if net.swish:
                y = z * gate
                x[row, tile], slope[row, tile] = y, gate + y * (1 - gate)
            else:
                x[row, tile], slope[row, tile] = softplus(z) - net.shift, gate
        for spare in range(width, len(x[row])):
            x[row, spare] = 0.0


@kernel
def convolve(net: View, filters: View, x: View, y: View) -> None:
    """y_i = Σ_j filter_ij ∘ x_j. It is symmetric, so it is its own backward pass too."""
    for tile in tiles(y):
        for atom in range(len(y)):
            y[atom, tile] = 0.0
        for pair in range(len(filters)):
            i, j = net.first[pair], net.second[pair]
            y[i, tile] += filters[pair, tile] * x[j, tile]
            y[j, tile] += filters[pair, tile] * x[i, tile]


@kernel
def forward(net: View, weights: View, tape: View) -> Lanes:
    """The energy about its mean, from the radial layer's output in each block's `hidden`."""
    features = tape.features
    for atom in range(len(net.element)):
        for tile in tiles(features):
            features[0, atom, tile] = weights.embedding[net.element[atom], tile]
    for b in range(len(weights.blocks)):
        layers, block = weights.blocks[b], tape.blocks[b]
        activate(net, block.hidden, block.hidden_slope, net.width)
        dense(layers.filter, block.hidden, block.filters)
        activate(net, block.filters, block.filters_slope, net.width)
        dense(layers.project, features[b], block.projected)
        convolve(net, block.filters, block.projected, block.messages)
        dense(layers.mix, block.messages, block.mixed)
        activate(net, block.mixed, block.mixed_slope, net.width)
        dense(layers.update, block.mixed, features[b + 1])
        add(features[b + 1], features[b])
    dense(weights.head, features[len(weights.blocks)], tape.head)
    activate(net, tape.head, tape.head_slope, net.width // 2)
    dense(weights.output, tape.head, tape.atom_energies)
    energy = 0.0
    for atom in range(len(net.element)):
        energy += tape.atom_energies[atom, 0]
    return net.scale * energy


@kernel
def backward(net: View, weights: View, tape: View, seed: Lanes, gradient: View | None) -> None:
    """Carry `seed` · energy back to `tape.d_radial`, and into `gradient` if there is one."""
    features, width = tape.features, len(weights.head.weight)
    for atom in range(len(net.element)):
        tape.d_atom_energies[atom, 0] = net.scale * seed
    dense_backward(weights.output, tape.d_atom_energies, tape.d_head)
    multiply(tape.d_head, tape.head_slope)
    dense_backward(weights.head, tape.d_head, tape.d_features)
    if gradient is not None:
        add_dense_gradient(gradient.output, tape.head, tape.d_atom_energies)
        add_dense_gradient(gradient.head, features[len(weights.blocks)], tape.d_head)
    for b in range(len(weights.blocks) - 1, -1, -1):
        layers, block = weights.blocks[b], tape.blocks[b]
        dense_backward(layers.update, tape.d_features, tape.d_mixed)
        multiply(tape.d_mixed, block.mixed_slope)
        dense_backward(layers.mix, tape.d_mixed, tape.d_messages)
        convolve(net, block.filters, tape.d_messages, tape.d_projected)
        for pair in range(len(net.first)):
            i, j = net.first[pair], net.second[pair]
            for tile in tiles(block.filters):
                tape.d_filters[pair, tile] = block.filters_slope[pair, tile] * (
                    tape.d_messages[i, tile] * block.projected[j, tile]
                    + tape.d_messages[j, tile] * block.projected[i, tile]
                )
        dense_backward(layers.filter, tape.d_filters, tape.d_hidden)
        for pair in range(len(net.first)):
            for tile in tiles(block.hidden):
                d_radial = tape.d_hidden[pair, tile] * block.hidden_slope[pair, tile]
                tape.d_radial[pair, tile + b * width] = d_radial
        if gradient is not None:
            sums = gradient.blocks[b]
            add_dense_gradient(sums.update, block.mixed, tape.d_features)
            add_dense_gradient(sums.mix, block.messages, tape.d_mixed)
            add_dense_gradient(sums.filter, block.hidden, tape.d_filters)
            add_weight_gradient(sums.project, features[b], tape.d_projected)
        dense_backward(layers.project, tape.d_projected, tape.d_mixed)
        add(tape.d_features, tape.d_mixed)
    if gradient is not None:
        for atom in range(len(net.element)):
            row = gradient.embedding[net.element[atom]]
            for tile in tiles(row):
                add_lanes(row, tile, last_part(tape.d_features[atom, tile]))
