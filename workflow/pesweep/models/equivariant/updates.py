"""The second half of a layer: each atom multiplies what it has gathered. See `reference.py`.

`w` holds a layer's weights, `g` their gradient, and `t` its part of the tape.
"""

from pesweep.kernels.compiler import kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.maths import inverse_root, last_part, tanh
from pesweep.kernels.matrices import clear, multiply
from pesweep.kernels.memory import View
from pesweep.kernels.tiles import whole
from pesweep.models.equivariant.architecture import SATURATION
from pesweep.models.equivariant.coupling import (
    couple,
    dot,
    dot_by_degree,
    pull_back_first,
    pull_back_second,
    scale_by_degree,
)
from pesweep.models.equivariant.linear import (
    ADD,
    SET,
    degree_of,
    linear_backward,
    silu,
    silu_slope,
)


@kernel
def _saturate(x: Lanes) -> Lanes:
    """A feature as the factor of a product: bounded, in the same direction."""
    return x * inverse_root(1 + SATURATION * dot(x, x))


@kernel
def _saturate_backward(x: Lanes, d_factor: Lanes) -> Lanes:
    shrink = inverse_root(1 + SATURATION * dot(x, x))
    return shrink * d_factor - x * (SATURATION * shrink * shrink * shrink * dot(x, d_factor))


@kernel
def summarise(w: View, t: View, atoms: int) -> None:
    """From `t.neighbourhood`: its two mixtures, a summary of its invariants, and `t.scalars`."""
    wide, degrees, vectors = whole(t.left), whole(t.dots), len(t.summary[0])
    for m in range(len(t.left)):
        multiply(t.neighbourhood[m], w.left[degree_of(m)].weight, t.left[m], atoms, SET)
        multiply(t.neighbourhood[m], w.right[degree_of(m)].weight, t.right[m], atoms, SET)
    for atom in range(atoms):
        for v in range(vectors):
            left, right = _saturate(t.left[wide, atom, v]), _saturate(t.right[wide, atom, v])
            t.dots[degrees, atom, v] = 0.5 * dot_by_degree(left, right)
            t.summary_input[atom, v] = w.mix_bias[v]
            t.scalars[atom, v] = t.features[0, atom, v]
    multiply(t.features[0], w.mix[0].weight, t.summary_input, atoms, ADD)
    multiply(t.neighbourhood[0], w.mix[1].weight, t.summary_input, atoms, ADD)
    for degree in range(len(t.dots)):
        multiply(t.dots[degree], w.mix[2 + degree].weight, t.summary_input, atoms, ADD)
    for atom in range(atoms):
        for v in range(vectors):
            t.summary[atom, v] = silu(t.summary_input[atom, v])
    multiply(t.summary, w.update.weight, t.scalars, atoms, ADD)


@kernel
def clear_cotangents(t: View, atoms: int) -> None:
    """Zero those that both `advance_backward` and `summarise_backward` add to."""
    for m in range(len(t.d_left)):
        clear(t.d_neighbourhood[m], atoms)
        clear(t.d_left_factor[m], atoms)
        clear(t.d_right_factor[m], atoms)
    for m in range(len(t.d_features)):
        clear(t.d_features[m], atoms)
    clear(t.d_summary, atoms)


@kernel
def summarise_backward(w: View, g: View, learn: bool, t: View, atoms: int) -> None:
    """From `t.d_scalars`, add to the cotangents of the features and the neighbourhood."""
    wide, degrees, vectors = whole(t.left), whole(t.dots), len(t.summary[0])
    linear_backward(w.update, g.update, learn, t.summary, t.d_scalars, t.d_summary, atoms, ADD)
    d_input = t.d_summary_input
    for atom in range(atoms):
        for v in range(vectors):
            t.d_features[0, atom, v] += t.d_scalars[atom, v]
            d_input[atom, v] = t.d_summary[atom, v] * silu_slope(t.summary_input[atom, v])
            if learn:
                g.mix_bias[v] += last_part(d_input[atom, v])
    linear_backward(w.mix[0], g.mix[0], learn, t.features[0], d_input, t.d_features[0], atoms, ADD)
    x, d_x = t.neighbourhood, t.d_neighbourhood
    linear_backward(w.mix[1], g.mix[1], learn, x[0], d_input, d_x[0], atoms, ADD)
    for n in range(len(t.dots)):
        linear_backward(
            w.mix[2 + n], g.mix[2 + n], learn, t.dots[n], d_input, t.d_dots[n], atoms, SET
        )
    for atom in range(atoms):
        for v in range(vectors):
            d_dots = 0.5 * t.d_dots[degrees, atom, v]
            left, right = t.left[wide, atom, v], t.right[wide, atom, v]
            d_left = t.d_left_factor[wide, atom, v] + scale_by_degree(d_dots, _saturate(right))
            t.d_left[wide, atom, v] = _saturate_backward(left, d_left)
            d_right = t.d_right_factor[wide, atom, v] + scale_by_degree(d_dots, _saturate(left))
            t.d_right[wide, atom, v] = _saturate_backward(right, d_right)
    for m in range(len(t.left)):
        n = degree_of(m)
        linear_backward(w.left[n], g.left[n], learn, x[m], t.d_left[m], d_x[m], atoms, ADD)
        linear_backward(w.right[n], g.right[n], learn, x[m], t.d_right[m], d_x[m], atoms, ADD)


@kernel
def advance(w: View, t: View, features: View, atoms: int) -> None:
    """After `summarise`, fill the next layer's `features`."""
    wide, narrow, degrees = whole(t.left), whole(features), whole(t.keep_gates)
    count = len(t.keep_gates)
    for n in range(count):
        multiply(t.summary, w.gates[n].weight, t.keep_gates[n], atoms, SET)
        multiply(t.summary, w.gates[count + n].weight, t.product_gates[n], atoms, SET)
    for atom in range(atoms):
        for v in range(len(t.summary[0])):
            weights = w.products[whole(w.products), v]
            left, right = _saturate(t.left[wide, atom, v]), _saturate(t.right[wide, atom, v])
            t.products[narrow, atom, v] = 0.0
            products = couple(t.products[narrow, atom, v], weights, left, right)
            t.products[narrow, atom, v] = products
            gates = 1 + tanh(t.product_gates[degrees, atom, v])
            t.gated[narrow, atom, v] = scale_by_degree(gates, t.products[narrow, atom, v])
            gates = 1 + tanh(t.keep_gates[degrees, atom, v])
            t.kept[narrow, atom, v] = scale_by_degree(gates, t.neighbourhood[narrow, atom, v])
            features[0, atom, v] = t.scalars[atom, v]
    for m in range(len(features)):
        multiply(t.kept[m], w.keep[degree_of(m)].weight, features[m], atoms, m == 0)
        multiply(t.gated[m], w.combine[degree_of(m)].weight, features[m], atoms, ADD)


@kernel
def advance_backward(w: View, g: View, learn: bool, t: View, d_features: View, atoms: int) -> None:
    """From the next layer's `d_features`, add to the cotangents of what `summarise` filled."""
    wide, narrow, degrees = whole(t.left), whole(d_features), whole(t.keep_gates)
    paths = whole(w.products)
    for m in range(len(d_features)):
        n, d_y = degree_of(m), d_features[m]
        linear_backward(w.keep[n], g.keep[n], learn, t.kept[m], d_y, t.d_kept[m], atoms, SET)
        linear_backward(
            w.combine[n], g.combine[n], learn, t.gated[m], d_y, t.d_gated[m], atoms, SET
        )
    for atom in range(atoms):
        for v in range(len(t.summary[0])):
            t.d_scalars[atom, v] += d_features[0, atom, v]
            d_kept = t.d_kept[narrow, atom, v]
            gates = tanh(t.keep_gates[degrees, atom, v])
            t.d_neighbourhood[narrow, atom, v] += scale_by_degree(1 + gates, d_kept)
            d_gates = dot_by_degree(d_kept, t.neighbourhood[narrow, atom, v])
            t.d_keep_gates[degrees, atom, v] = d_gates * (1 - gates * gates)

            d_gated = t.d_gated[narrow, atom, v]
            gates = tanh(t.product_gates[degrees, atom, v])
            d_products = scale_by_degree(1 + gates, d_gated)
            d_gates = dot_by_degree(d_gated, t.products[narrow, atom, v])
            t.d_product_gates[degrees, atom, v] = d_gates * (1 - gates * gates)

            weights = w.products[paths, v]
            left, right = _saturate(t.left[wide, atom, v]), _saturate(t.right[wide, atom, v])
            d_left, d_right = t.d_left_factor[wide, atom, v], t.d_right_factor[wide, atom, v]
            d_right, d_weights = pull_back_second(d_right, d_products, weights, left, right)
            t.d_right_factor[wide, atom, v] = d_right
            t.d_left_factor[wide, atom, v] = pull_back_first(d_left, d_products, weights, right)
            if learn:
                g.products[paths, v] += last_part(d_weights)
    count = len(t.keep_gates)
    for n in range(2 * count):
        d_y = t.d_keep_gates[n] if n < count else t.d_product_gates[n - count]
        linear_backward(w.gates[n], g.gates[n], learn, t.summary, d_y, t.d_summary, atoms, ADD)
