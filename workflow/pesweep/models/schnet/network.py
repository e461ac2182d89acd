"""SchNet from its radial layer's output to the energy, and back, for one group of samples.

Both passes are generic in the number type. `net` holds the constants of `storage.constants_of`.
The tape is what the forward pass leaves for the backward pass; in it, `d_x` is the derivative of
cotangent · energy by `x`. `reference.py` states the same network in PyTorch.
"""

from pesweep.kernels.across import add_lanes
from pesweep.kernels.compiler import kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.maths import dual, last_part, sigmoid, softplus, tangent_of, value_of
from pesweep.kernels.memory import View
from pesweep.kernels.tiles import tiles
from pesweep.models.layers import add_dense_gradient, add_weight_gradient, dense, dense_backward


@kernel
def activate(net: View, x: View, slope: View, width: int, again: bool | None) -> None:
    """Replace x by its activation, and keep the activation's slope.

    Args:
        net: The constants, which say which activation it is.
        x: A layer's output, with shape (rows, features).
        slope: Receives the slope, in the same shape. If it is dual, it keeps the curvature too.
        width: How many features are in use. The spare ones stay 0.
        again: None in a first pass. True in the pass for tangents, which only scales them by the
            slope and curvature that the first pass kept. Numba compiles a test for None away.
    """
    for row in range(len(x)):
        for tile in tiles(x):
            if again is not None:
                known = slope[row, tile]
                change = x[row, tile]
                x[row, tile] = value_of(known) * change
                slope[row, tile] = tangent_of(known) * change
                continue
            z = dual(x[row, tile], 1.0)
            if net.swish:
                gate = sigmoid(z)
                y = z * gate
                y_slope = gate + y * (1 - gate)
                x[row, tile] = y
                slope[row, tile] = y_slope
            else:
                y = softplus(z) - net.shift
                y_slope = sigmoid(z)
                x[row, tile] = y
                slope[row, tile] = y_slope
        for spare in range(width, len(x[row])):
            x[row, spare] = 0.0


@kernel
def convolve(net: View, filters: View, x: View, y: View) -> None:
    """The continuous-filter convolution: fill y with y_i = Σ_{j≠i} filter_ij ∘ x_j.

    `filters` has shape (pairs, features), and x and y have (atoms, features). It is symmetric, so
    it is its own backward pass too.
    """
    for tile in tiles(y):
        for atom in range(len(y)):
            total = 0.0
            for k in range(len(y) - 1):
                other = k + 1 if k >= atom else k  # every atom but this one
                total += filters[net.pairs_of[atom, k], tile] * x[other, tile]
            y[atom, tile] = total


@kernel
def forward(net: View, weights: View, tape: View, again: bool | None = None) -> Lanes:
    """The energy in eV about its mean, from the radial layer's output in each block's `hidden`.

    With `again`, a plain pass has left its values in the tape, and this one adds their tangents.
    """
    features = tape.features
    for atom in range(len(net.element)):
        for tile in tiles(features):
            features[0, atom, tile] = weights.embedding[net.element[atom], tile]
    for b in range(len(weights.blocks)):
        layers, block = weights.blocks[b], tape.blocks[b]
        activate(net, block.hidden, block.hidden_slope, net.width, again)
        dense(layers.filter, block.hidden, block.filters)
        activate(net, block.filters, block.filters_slope, net.width, again)
        dense(layers.project, features[b], block.projected)
        convolve(net, block.filters, block.projected, block.messages)
        dense(layers.mix, block.messages, block.mixed)
        activate(net, block.mixed, block.mixed_slope, net.width, again)
        dense(layers.update, block.mixed, features[b + 1], plus=features[b])
    dense(weights.head, features[len(weights.blocks)], tape.head)
    activate(net, tape.head, tape.head_slope, net.width // 2, again)
    dense(weights.output, tape.head, tape.atom_energies)
    energy = 0.0
    for atom in range(len(net.element)):
        energy += tape.atom_energies[atom, 0]
    return net.scale * energy


@kernel
def backward(net: View, weights: View, tape: View, cotangent: Lanes, gradient: View | None) -> None:
    """Backpropagate `cotangent` · energy, after `forward`, as far as `tape.d_radial`.

    If there is a `gradient`, add to it that of every weight but the radial layer's.
    """
    features = tape.features
    width = len(weights.head.weight)
    for atom in range(len(net.element)):
        tape.d_atom_energies[atom, 0] = net.scale * cotangent
    dense_backward(weights.output, tape.d_atom_energies, tape.d_head, times=tape.head_slope)
    dense_backward(weights.head, tape.d_head, tape.d_features)
    if gradient is not None:
        add_dense_gradient(gradient.output, tape.head, tape.d_atom_energies)
        add_dense_gradient(gradient.head, features[len(weights.blocks)], tape.d_head)
    for b in range(len(weights.blocks) - 1, -1, -1):
        layers, block = weights.blocks[b], tape.blocks[b]
        dense_backward(layers.update, tape.d_features, tape.d_mixed, times=block.mixed_slope)
        dense_backward(layers.mix, tape.d_mixed, tape.d_messages)
        convolve(net, block.filters, tape.d_messages, tape.d_projected)
        for pair in range(len(net.first)):
            i, j = net.first[pair], net.second[pair]
            for tile in tiles(block.filters):
                tape.d_filters[pair, tile] = block.filters_slope[pair, tile] * (
                    tape.d_messages[i, tile] * block.projected[j, tile]
                    + tape.d_messages[j, tile] * block.projected[i, tile]
                )
        dense_backward(layers.filter, tape.d_filters, tape.d_hidden, times=block.hidden_slope)
        for pair in range(len(net.first)):
            for tile in tiles(block.hidden):
                tape.d_radial[pair, tile + b * width] = tape.d_hidden[pair, tile]
        if gradient is not None:
            sums = gradient.blocks[b]
            add_dense_gradient(sums.update, block.mixed, tape.d_features)
            add_dense_gradient(sums.mix, block.messages, tape.d_mixed)
            add_dense_gradient(sums.filter, block.hidden, tape.d_filters)
            add_weight_gradient(sums.project, features[b], tape.d_projected)
        dense_backward(layers.project, tape.d_projected, tape.d_features, plus=tape.d_features)
    if gradient is not None:
        for atom in range(len(net.element)):
            row = gradient.embedding[net.element[atom]]
            for tile in tiles(row):
                add_lanes(row, tile, last_part(tape.d_features[atom, tile]))
