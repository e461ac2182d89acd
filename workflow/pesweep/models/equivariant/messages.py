"""The first half of a layer: each atom sums messages from its neighbours. See `reference.py`.

`w` holds a layer's weights, `g` their gradient, and `t` its part of the tape. `sent` is the tile of
the components that a neighbour has, and `paths` that of the paths from them.
"""

from pesweep.kernels.compiler import kernel
from pesweep.kernels.maths import last_part
from pesweep.kernels.matrices import add_transposed_product, multiply
from pesweep.kernels.memory import View, lanes_in
from pesweep.kernels.tiles import Tile, whole
from pesweep.models.equivariant.coupling import (
    couple,
    inverted,
    pull_back_first,
    pull_back_second,
)
from pesweep.models.equivariant.linear import ADD, SET, linear_backward, silu, silu_slope


@kernel
def make_filters(w: View, tape: View, t: View, paths: int) -> None:
    """Each pair's weight for each path, from its length and elements. Both directions share it."""
    pairs = tape.pairs[0]
    multiply(tape.geometry.basis, w.radial.weight, t.radial, pairs, SET)
    for pair in range(pairs):
        kind = tape.kind[pair]
        for v in range(len(t.hidden[0])):
            hidden_input = t.radial[pair, v] * w.pair_gain[kind, v] + w.pair_bias[kind, v]
            t.hidden[pair, v] = silu(hidden_input)
    for path in range(paths):
        multiply(t.hidden, w.filters[path].weight, t.filters[path], pairs, SET)


@kernel
def make_filters_backward(
    w: View, g: View, learn: bool, work: View, tape: View, t: View, d_filters: View, paths: int
) -> None:
    """Add to the gradient if `learn`, or else to `work.d_basis`."""
    pairs = tape.pairs[0]
    for path in range(paths):
        layer, gradient = w.filters[path], g.filters[path]
        linear_backward(
            layer, gradient, learn, t.hidden, d_filters[path], t.d_hidden, pairs, path > 0
        )
    for pair in range(pairs):
        kind = tape.kind[pair]
        for v in range(len(t.hidden[0])):
            hidden_input = t.radial[pair, v] * w.pair_gain[kind, v] + w.pair_bias[kind, v]
            d_input = t.d_hidden[pair, v] * silu_slope(hidden_input)
            t.d_radial[pair, v] = d_input * w.pair_gain[kind, v]
            if learn:
                g.pair_bias[kind, v] += last_part(d_input)
                g.pair_gain[kind, v] += last_part(d_input * t.radial[pair, v])
    if learn:
        add_transposed_product(tape.geometry.basis, t.d_radial, g.radial.weight, pairs)
    else:
        multiply(t.d_radial, w.radial.transposed, work.d_basis, pairs, ADD)


@kernel
def gather(work: View, tape: View, t: View, sent: Tile, paths: Tile) -> None:
    """Fill `t.neighbourhood` with each atom's features, plus the messages that it receives."""
    lanes, wide = lanes_in(t), whole(t.neighbourhood)
    vectors = len(t.summary[0])
    for atom in range(work.atoms):
        for v in range(vectors):
            t.neighbourhood[wide, atom, v] = 0.0
            t.neighbourhood[sent, atom, v] = t.features[sent, atom, v]
    for pair in range(tape.pairs[0]):
        i, j = tape.first[pair], tape.second[pair]
        harmonics = tape.geometry.harmonics[wide, pair // lanes, pair % lanes]
        for _direction in range(2):
            for v in range(vectors):
                filters, neighbour = t.filters[paths, pair, v], t.features[sent, j, v]
                total = t.neighbourhood[wide, i, v]
                t.neighbourhood[wide, i, v] = couple(total, filters, harmonics, neighbour)
            i, j, harmonics = j, i, inverted(harmonics)


@kernel
def gather_backward(
    learn: bool, work: View, tape: View, t: View, d_filters: View, sent: Tile, paths: Tile
) -> None:
    """Add to `t.d_features`, fill `d_filters`, and unless `learn` add to `work.d_harmonics`."""
    lanes, wide = lanes_in(t), whole(t.neighbourhood)
    vectors = len(t.summary[0])
    for atom in range(work.atoms):
        for v in range(vectors):
            t.d_features[sent, atom, v] += t.d_neighbourhood[sent, atom, v]
    for pair in range(tape.pairs[0]):
        i, j = tape.first[pair], tape.second[pair]
        harmonics = tape.geometry.harmonics[wide, pair // lanes, pair % lanes]
        for direction in range(2):
            for v in range(vectors):
                filters, neighbour = t.filters[paths, pair, v], t.features[sent, j, v]
                d_total = t.d_neighbourhood[wide, i, v]
                d_neighbour, d_weights = pull_back_second(
                    t.d_features[sent, j, v], d_total, filters, harmonics, neighbour
                )
                t.d_features[sent, j, v] = d_neighbour
                if direction:
                    d_weights += d_filters[paths, pair, v]
                d_filters[paths, pair, v] = d_weights
            i, j, harmonics = j, i, inverted(harmonics)
        if not learn:
            d_harmonics = work.d_harmonics[pair, wide]
            for _direction in range(2):
                for v in range(vectors):
                    filters, neighbour = t.filters[paths, pair, v], t.features[sent, j, v]
                    d_total = t.d_neighbourhood[wide, i, v]
                    d_harmonics = pull_back_first(d_harmonics, d_total, filters, neighbour)
                i, j, d_harmonics = j, i, inverted(d_harmonics)
            work.d_harmonics[pair, wide] = d_harmonics
