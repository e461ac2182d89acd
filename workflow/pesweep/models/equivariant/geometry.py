"""From positions to what the network knows of each bond, and from its cotangents to forces."""

from typing import Any

from pesweep.kernels.across import sum_lanes, transpose
from pesweep.kernels.compiler import kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.maths import dual, inverse_root, tangent_of
from pesweep.kernels.memory import View, lanes_in, square_tile
from pesweep.kernels.tiles import whole
from pesweep.models.equivariant.coupling import dot, harmonics_like


@kernel
def count_groups(tape: View) -> int:
    """How many SIMD vectors the pairs fill."""
    return -(-tape.pairs[0] // lanes_in(tape.bonds))


@kernel
def _describe(work: View, geometry: View, group: int, bond: Lanes) -> None:
    """The harmonics and the radial basis of one group of bonds, from their x, y and z."""
    squared = dot(bond, bond)
    inside = 1 - squared * (1 / work.cutoff**2)
    place = whole(geometry.harmonics), group
    direction = bond * inverse_root(squared)
    envelope = inside * inside * inside
    geometry.harmonics[place] = harmonics_like(geometry.harmonics[place], direction, envelope)

    # Chebyshev polynomials of a variable that falls from 1, where two atoms meet, to -1.
    root = inverse_root(1 + squared * (1 / work.basis_length**2))
    variable = (root * root - work.basis_floor) * (2 / (1 - work.basis_floor)) - 1
    polynomial, following = 1.0, variable
    for k in range(len(geometry.group_basis)):
        geometry.group_basis[k] = work.basis_scales[k] * polynomial
        polynomial, following = following, 2 * variable * following - polynomial
    lanes, square = lanes_in(geometry), square_tile(geometry)
    for vector in range(len(geometry.basis[0])):
        by_function = geometry.group_basis[square + vector * lanes]
        geometry.basis[square + group * lanes, vector] = transpose(by_function)


@kernel
def measure(work: View, tape: View, positions: Any) -> None:
    """List the pairs of `positions` (atoms, 3) that are within the cutoff, and describe them."""
    lanes = lanes_in(tape.bonds)
    pairs = 0
    for i in range(work.atoms):
        for j in range(i + 1, work.atoms):
            squared = 0.0
            for axis in range(3):
                difference = positions[i, axis] - positions[j, axis]
                tape.bonds[axis, pairs // lanes, pairs % lanes] = difference
                squared += difference * difference
            if squared < work.cutoff**2:
                tape.first[pairs], tape.second[pairs] = i, j
                tape.kind[pairs] = work.kind[i, j]
                pairs += 1
    tape.pairs[0] = pairs
    for group in range(count_groups(tape)):
        _describe(work, tape.geometry, group, tape.bonds[whole(tape.bonds), group])


@kernel
def displace(work: View, dual_tape: View, displacements: Any) -> None:
    """After `measure`, give the description its tangent along `displacements` (atoms, 3)."""
    lanes, axes = lanes_in(work.moves), whole(work.moves)
    for pair in range(dual_tape.pairs[0]):
        i, j = dual_tape.first[pair], dual_tape.second[pair]
        for axis in range(3):
            move = displacements[i, axis] - displacements[j, axis]
            work.moves[axis, pair // lanes, pair % lanes] = move
    for group in range(count_groups(dual_tape)):
        bond = dual(dual_tape.bonds[axes, group], work.moves[axes, group])
        _describe(work, dual_tape.geometry, group, bond)


@kernel
def add_position_slopes(work: View, tape: View, slopes: Any) -> None:
    """Add ∂E/∂positions to `slopes` (atoms, 3), from `work.d_harmonics` and `work.d_basis`."""
    lanes, axes = lanes_in(tape.bonds), whole(tape.bonds)
    along = work.slopes
    components, functions = whole(along.harmonics), whole(along.basis[0])
    for axis in range(3):
        for group in range(count_groups(tape)):
            _describe(work, along, group, dual(tape.bonds[axes, group], work.axes[axis, axes]))
        for pair in range(tape.pairs[0]):
            harmonics = along.harmonics[components, pair // lanes, pair % lanes]
            angular = dot(work.d_harmonics[pair, components], tangent_of(harmonics))
            radial = dot(work.d_basis[pair, functions], tangent_of(along.basis[pair, functions]))
            slope = sum_lanes(angular + radial)
            slopes[tape.first[pair], axis] += slope
            slopes[tape.second[pair], axis] -= slope
