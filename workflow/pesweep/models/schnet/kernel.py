"""SchNet's energies, forces, loss gradient and Jacobian for one group of samples.

Forces need no second derivation. A plain pass gives E and ∂E/∂d for each pair distance d, and from
those a = ∂loss/∂E and t = ∂loss/∂(∂E/∂d). The same passes then run on dual numbers, with inputs
d + εt and the backward seed 1 + εa. The ε part of that gradient is the gradient of the loss.
The second forward pass finds its values in the tape, and computes only tangents.
"""

from typing import Any

from pesweep.kernels.compiler import entry_point, kernel
from pesweep.kernels.lanes import Lanes
from pesweep.kernels.maths import dual, root, tangent_of, value_of
from pesweep.kernels.memory import View, lanes_in
from pesweep.kernels.tiles import tiles
from pesweep.models.schnet.network import backward, forward
from pesweep.models.schnet.radial import add_radial_gradient, expand


@kernel
def _load(group: View, lane: int, frames: Any, frame: int) -> None:
    for atom in range(len(group)):
        for axis in range(3):
            group[atom, axis, lane] = frames[frame, atom, axis]


@kernel
def _measure(work: View) -> None:
    """Each pair's distance, and the direction from its second atom to its first."""
    for pair in range(len(work.distances)):
        i, j = work.net.first[pair], work.net.second[pair]
        squared = 0.0
        for axis in range(3):
            difference = work.positions[i, axis] - work.positions[j, axis]
            work.directions[pair, axis] = difference
            squared += difference * difference
        work.distances[pair] = root(squared)
        for axis in range(3):
            work.directions[pair, axis] /= work.distances[pair]


@kernel
def _energy(weights: View, work: View, tape: View) -> Lanes:
    expansion = work.expansion
    for pair in range(len(work.distances)):
        expand(work.net, weights.radial, expansion, pair, work.distances[pair])
        for b in range(len(tape.blocks)):
            hidden = tape.blocks[b].hidden[pair]
            for tile in tiles(hidden):
                hidden[tile] = value_of(expansion.by_feature[pair, tile + b * len(hidden)])
    return forward(work.net, weights, tape)


@kernel
def _slope(work: View, tape: View, pair: int) -> Lanes:
    """∂E/∂d, after `_energy` and a backward pass."""
    by_feature, slope = work.expansion.by_feature[pair], 0.0
    for column in range(len(by_feature)):
        slope += tape.d_radial[pair, column] * tangent_of(by_feature[column])
    return slope  # type: ignore[return-value]


@kernel
def _forces(weights: View, work: View, tape: View) -> None:
    """Fill `work.forces`, after `_energy`."""
    net = work.net
    backward(net, weights, tape, 1.0, None)
    for atom in range(len(work.forces)):
        for axis in range(3):
            work.forces[atom, axis] = 0.0
    for pair in range(len(work.distances)):
        slope = _slope(work, tape, pair)
        for axis in range(3):
            work.forces[net.first[pair], axis] -= slope * work.directions[pair, axis]
            work.forces[net.second[pair], axis] += slope * work.directions[pair, axis]


@kernel
def _find_pulls(work: View) -> None:
    """Each pair's t, from the force errors."""
    for pair in range(len(work.pulls)):
        i, j = work.net.first[pair], work.net.second[pair]
        along = 0.0
        for axis in range(3):
            error_i = work.forces[i, axis] - work.labels[i, axis]
            error_j = work.forces[j, axis] - work.labels[j, axis]
            along += (error_j - error_i) * work.directions[pair, axis]
        work.pulls[pair] = 2 / len(work.forces) * work.share[0] * along


@kernel
def _dual_forward(weights: View, work: View, dual_tape: View) -> None:
    """The pass at d + εt, after `_energy`. Its radial layer ran on d + ε, and is linear in ε."""
    by_feature = work.expansion.by_feature
    for pair in range(len(work.pulls)):
        for b in range(len(dual_tape.blocks)):
            hidden = dual_tape.blocks[b].hidden[pair]
            for tile in tiles(hidden):
                z = by_feature[pair, tile + b * len(hidden)]
                hidden[tile] = dual(value_of(z), work.pulls[pair] * tangent_of(z))
    forward(work.net, weights, dual_tape, again=True)


@kernel
def _pull_radial(work: View, d_radial: View) -> None:
    """The basis lacks the factor t. In the ε part of basis · d_radial, it can go on the partner."""
    for pair in range(len(d_radial)):
        for tile in tiles(d_radial):
            d_z = d_radial[pair, tile]
            d_radial[pair, tile] = dual(work.pulls[pair] * value_of(d_z), tangent_of(d_z))


@kernel
def add_gradient(
    weights: View,
    gradient: View,
    work: View,
    tapes: tuple[View, View],
    positions: Any,
    energies: Any,
    forces: Any | None,
    batch: Any,
    rho: float,
) -> None:
    """Add the gradient of the mean of ρ · (energy error)² + |force errors|² / atoms on `batch`."""
    tape, gradient_tape = tapes  # one tape, which with forces is seen in two ways
    lanes = lanes_in(weights)
    for start in range(0, len(batch), lanes):
        for lane in range(lanes):
            frame = batch[min(start + lane, len(batch) - 1)]
            work.share[0, lane] = (start + lane < len(batch)) / len(batch)
            work.energy[0, lane] = energies[frame]
            _load(work.positions, lane, positions, frame)
            if forces is not None:
                _load(work.labels, lane, forces, frame)
        _measure(work)
        seed = 2 * rho * work.share[0] * (_energy(weights, work, tape) - work.energy[0])
        if forces is not None:
            _forces(weights, work, tape)
            _find_pulls(work)
            _dual_forward(weights, work, gradient_tape)
            seed = dual(1.0, seed)
        backward(work.net, weights, gradient_tape, seed, gradient)
        if forces is not None:
            _pull_radial(work, gradient_tape.d_radial)
        add_radial_gradient(gradient.radial, work.expansion, gradient_tape.d_radial)


@kernel
def _load_pairs(group: View, frames: Any, start: int) -> None:
    """Lanes past the last frame repeat it."""
    for lane in range(lanes_in(group)):
        for pair in range(len(group)):
            group[pair, lane] = frames[min(start + lane, len(frames) - 1), pair]


@entry_point
def predict(
    weights: View, work: View, tape: View, distances: Any, energies: Any, slopes: Any | None
) -> None:
    """Fill `energies`, about their mean, and `slopes` if given."""
    lanes = lanes_in(weights)
    for start in range(0, len(distances), lanes):
        count = min(lanes, len(distances) - start)
        _load_pairs(work.distances, distances, start)
        work.energy[0] = _energy(weights, work, tape)
        for lane in range(count):
            energies[start + lane] = work.energy[0, lane]
        if slopes is not None:
            backward(work.net, weights, tape, 1.0, None)
            for pair in range(len(work.pulls)):
                work.pulls[pair] = _slope(work, tape, pair)
                for lane in range(count):
                    slopes[start + lane, pair] = work.pulls[pair, lane]


@entry_point
def differentiate(
    weights: View,
    rows: View,
    apart: bool,
    work: View,
    tapes: tuple[View, View],
    distances: Any,
    seeds: Any,
    stretches: Any | None,
) -> None:
    """Add the gradient of each frame's seed · energy + slope along `stretches` to `rows`.

    Each frame has its own row if they are kept `apart`; otherwise all go into the first.
    """
    tape, gradient_tape = tapes
    lanes = lanes_in(weights)
    for start in range(0, len(distances), lanes):
        count = min(lanes, len(distances) - start)
        _load_pairs(work.distances, distances, start)
        _energy(weights, work, tape)
        if stretches is not None:
            _load_pairs(work.pulls, stretches, start)
            _dual_forward(weights, work, gradient_tape)
        # A pass for each lane wastes the others, but is still cheap beside the row's share of JᵀJ.
        for turn in range(count if apart else 1):
            for lane in range(lanes):
                work.share[0, lane] = lane == turn if apart else lane < count
                work.energy[0, lane] = seeds[start + min(lane, count - 1)]
            seed = work.share[0] * work.energy[0]
            if stretches is not None:
                seed = dual(work.share[0], seed)
            row = rows[start + turn if apart else 0]
            backward(work.net, weights, gradient_tape, seed, row)
            if stretches is not None:
                _pull_radial(work, gradient_tape.d_radial)
            add_radial_gradient(row.radial, work.expansion, gradient_tape.d_radial)
