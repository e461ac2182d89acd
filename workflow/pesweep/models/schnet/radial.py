"""The first filter layer of every block: a basis in the distance, times a weight matrix.

Only a window of Gaussians counts at any distance, and each sample has its own. So this one layer
works sample by sample with the features in the lanes, and transposes to meet the network.
"""

from pesweep.kernels.across import transpose
from pesweep.kernels.compiler import kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.maths import clip, exp, floor, last_part
from pesweep.kernels.memory import View
from pesweep.kernels.tiles import tiles, whole


@kernel
def _bernstein(net: View, distance: Lanes, basis: View) -> None:
    """C(n, k) yᵏ (1 - y)ⁿ⁻ᵏ. Their window is all of them."""
    y = exp(-1 / net.decay * distance)
    rising = 1.0  # yᵏ
    falling = 1.0  # (1 - y)ⁿ⁻ᵏ
    for k in range(len(basis)):
        basis[k] = net.binomial[k] * rising
        rising *= y
    for k in range(len(basis) - 1, -1, -1):
        basis[k] *= falling
        falling *= 1 - y


@kernel
def expand(net: View, layer: View, expansion: View, pair: int, distance: Lanes) -> None:
    """Fill `expansion.by_feature[pair]` with basis(distance) · weight + bias, for all blocks.

    Args:
        net: The constants of `storage.constants_of`.
        layer: The radial weights and biases.
        expansion: This layer's part of the workspace. If it holds dual numbers, their tangents
            come out as derivatives by the distance.
        pair: Which pair of atoms it is.
        distance: That pair's, in bohr.
    """
    basis = expansion.basis[pair]
    by_sample = expansion.by_sample
    start = floor(distance * (1 / net.spacing)) - (len(basis) // 2 - 1)
    start = clip(start, 0, len(layer.weight) - len(basis))
    expansion.start[pair] = start
    if net.decay:
        _bernstein(net, distance + expansion.epsilon, basis)
    else:
        for k in tiles(basis):
            offset = distance + expansion.epsilon - (start + net.ranks[k]) * net.spacing
            basis[k] = exp(-net.gamma * offset * offset)
    for sample in range(len(by_sample)):
        first = int(expansion.start[pair, sample])
        for tile in tiles(by_sample):
            # Two sums take turns, so that neither waits for its last addition.
            total = layer.bias[tile]
            other = 0.0
            for k in range(len(basis)):
                updated = other + basis[k, sample] * layer.weight[first + k, tile]
                other = total
                total = updated
            by_sample[sample, tile] = total + other
    square = whole(by_sample)
    for chunk in range(len(layer.bias)):
        columns = square + chunk * len(by_sample)
        expansion.by_feature[pair, columns] = transpose(by_sample[square, chunk])


@kernel
def add_radial_gradient(gradient: View, expansion: View, d_radial: View) -> None:
    """Add the gradient by this layer's weights and biases, after `expand` and a backward pass.

    `d_radial` is the cotangent of the layer's output, with shape (pairs, features of all blocks).
    """
    by_sample = expansion.by_sample
    square = whole(by_sample)
    for pair in range(len(d_radial)):
        basis = expansion.basis[pair]
        for chunk in range(len(gradient.bias)):
            by_sample[square, chunk] = transpose(d_radial[pair, square + chunk * len(by_sample)])
        for sample in range(len(by_sample)):
            first = int(expansion.start[pair, sample])
            for tile in tiles(by_sample):
                d_output = by_sample[sample, tile]
                gradient.bias[tile] += last_part(d_output)
                for k in range(len(basis)):
                    gradient.weight[first + k, tile] += last_part(basis[k, sample] * d_output)
