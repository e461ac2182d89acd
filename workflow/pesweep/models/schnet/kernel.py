"""SchNet's energies, forces, loss gradient and Jacobian for one group of samples.

Forces need no second derivation. A plain pass gives E and ∂E/∂d for each pair distance d, and from
those a = ∂loss/∂E and t = ∂loss/∂(∂E/∂d). The same passes then run on dual numbers, with inputs
d + εt, and backward from the cotangent 1 + εa. The ε part of that gradient is the gradient of the
loss. The second forward pass finds its values in the tape, and computes only tangents.

Lengths are in bohr, and energies in eV about the training set's mean. `storage.py` makes the memory
that these functions share: `weights`, the workspace `work`, and the tapes. t is kept in
`work.distance_tangents`.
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
    """Copy one frame of an array of shape (frames, atoms, 3) into one lane."""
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
    """The energy at `work.distances`. The tape keeps what a backward pass needs."""
    expansion = work.expansion
    for pair in range(len(work.distances)):
        expand(work.net, weights.radial, expansion, pair, work.distances[pair])
        for b in range(len(tape.blocks)):
            hidden = tape.blocks[b].hidden[pair]
            for tile in tiles(hidden):
                hidden[tile] = value_of(expansion.by_feature[pair, tile + b * len(hidden)])
    return forward(work.net, weights, tape)


@kernel
def _d_energy_d_distance(work: View, tape: View, pair: int) -> Lanes:
    """∂E/∂d, after `_energy` and a backward pass."""
    by_feature = work.expansion.by_feature[pair]
    slope = 0.0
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
        slope = _d_energy_d_distance(work, tape, pair)
        for axis in range(3):
            work.forces[net.first[pair], axis] -= slope * work.directions[pair, axis]
            work.forces[net.second[pair], axis] += slope * work.directions[pair, axis]


@kernel
def _find_distance_tangents(work: View) -> None:
    """Each pair's t, from the force errors."""
    for pair in range(len(work.distance_tangents)):
        i, j = work.net.first[pair], work.net.second[pair]
        along = 0.0
        for axis in range(3):
            error_i = work.forces[i, axis] - work.labels[i, axis]
            error_j = work.forces[j, axis] - work.labels[j, axis]
            along += (error_j - error_i) * work.directions[pair, axis]
        work.distance_tangents[pair] = 2 / len(work.forces) * work.share[0] * along


@kernel
def _dual_forward(weights: View, work: View, dual_tape: View) -> None:
    """The pass at d + εt, after `_energy`. Its radial layer ran on d + ε, and is linear in ε."""
    by_feature = work.expansion.by_feature
    for pair in range(len(work.distance_tangents)):
        for b in range(len(dual_tape.blocks)):
            hidden = dual_tape.blocks[b].hidden[pair]
            for tile in tiles(hidden):
                z = by_feature[pair, tile + b * len(hidden)]
                hidden[tile] = dual(value_of(z), work.distance_tangents[pair] * tangent_of(z))
    forward(work.net, weights, dual_tape, again=True)


@kernel
def _scale_radial(work: View, d_radial: View) -> None:
    """The basis lacks the factor t. In the ε part of basis · d_radial, it can go on the partner."""
    for pair in range(len(d_radial)):
        for tile in tiles(d_radial):
            d_z = d_radial[pair, tile]
            d_radial[pair, tile] = dual(
                work.distance_tangents[pair] * value_of(d_z), tangent_of(d_z)
            )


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
    """Add the gradient of the mean of ρ · (energy error)² + |force errors|² / atoms on `batch`.

    Args:
        weights: The network, in `storage.weights_layout`.
        gradient: What to add to, in the same layout.
        work: The workspace.
        tapes: One tape, as the plain pass sees it and as the gradient's pass does. The two differ
            only with forces.
        positions: Of all training frames, in bohr, with shape (frames, atoms, 3).
        energies: Their labels in eV about the mean, with shape (frames,).
        forces: Their labels in eV/bohr, shaped as `positions`, or None to fit energies alone.
        batch: The numbers of the frames to use.
        rho: ρ, the weight of the energies in the loss.
    """
    tape, gradient_tape = tapes
    lanes = lanes_in(weights)
    for start in range(0, len(batch), lanes):
        for lane in range(lanes):
            # Lanes past the end of the batch repeat its last frame, and are masked out of the loss.
            frame = batch[min(start + lane, len(batch) - 1)]
            mask = start + lane < len(batch)
            work.share[0, lane] = mask / len(batch)
            work.energy[0, lane] = energies[frame]
            _load(work.positions, lane, positions, frame)
            if forces is not None:
                _load(work.labels, lane, forces, frame)
        _measure(work)
        cotangent = 2 * rho * work.share[0] * (_energy(weights, work, tape) - work.energy[0])
        if forces is not None:
            _forces(weights, work, tape)
            _find_distance_tangents(work)
            _dual_forward(weights, work, gradient_tape)
            cotangent = dual(1.0, cotangent)
        backward(work.net, weights, gradient_tape, cotangent, gradient)
        if forces is not None:
            _scale_radial(work, gradient_tape.d_radial)
        add_radial_gradient(gradient.radial, work.expansion, gradient_tape.d_radial)


@kernel
def _load_pairs(group: View, frames: Any, start: int) -> None:
    """Fill the lanes from rows of shape (frames, pairs). Lanes past the last frame repeat it."""
    for lane in range(lanes_in(group)):
        for pair in range(len(group)):
            group[pair, lane] = frames[min(start + lane, len(frames) - 1), pair]


@entry_point
def predict(
    weights: View,
    work: View,
    tape: View,
    distances: Any,
    energies: Any,
    d_energy_d_distance: Any | None,
) -> None:
    """Fill `energies`, and `d_energy_d_distance` if it is given.

    Args:
        weights: The network, in `storage.weights_layout`.
        work: The workspace, made for forces if the derivatives are wanted.
        tape: A plain tape.
        distances: In bohr, with shape (frames, pairs).
        energies: Receives eV about the mean, with shape (frames,).
        d_energy_d_distance: Receives eV/bohr, with shape (frames, pairs). None skips them.
    """
    lanes = lanes_in(weights)
    for start in range(0, len(distances), lanes):
        count = min(lanes, len(distances) - start)
        _load_pairs(work.distances, distances, start)
        work.energy[0] = _energy(weights, work, tape)
        for lane in range(count):
            energies[start + lane] = work.energy[0, lane]
        if d_energy_d_distance is not None:
            backward(work.net, weights, tape, 1.0, None)
            scratch = work.distance_tangents  # a single lane can be read only from memory
            for pair in range(len(scratch)):
                scratch[pair] = _d_energy_d_distance(work, tape, pair)
                for lane in range(count):
                    d_energy_d_distance[start + lane, pair] = scratch[pair, lane]


@entry_point
def differentiate(
    weights: View,
    rows: View,
    per_frame: bool,
    work: View,
    tapes: tuple[View, View],
    distances: Any,
    cotangents: Any,
    tangents: Any | None,
) -> None:
    """Add to `rows` the gradient, by the weights, of cotangent · E + Σ_pairs tangent · ∂E/∂d.

    Args:
        weights: The network, in `storage.weights_layout`.
        rows: What to add to: records in the same layout.
        per_frame: Whether each frame has its own row, as in a Jacobian. Otherwise all are summed
            into the first.
        work: The workspace.
        tapes: As for `add_gradient`.
        distances: In bohr, with shape (frames, pairs).
        cotangents: The factor on each frame's energy, with shape (frames,).
        tangents: The change of each frame's distances along which the energy's slope is taken,
            with shape (frames, pairs). None leaves that term out.
    """
    tape, gradient_tape = tapes
    lanes = lanes_in(weights)
    for start in range(0, len(distances), lanes):
        count = min(lanes, len(distances) - start)
        _load_pairs(work.distances, distances, start)
        _energy(weights, work, tape)
        if tangents is not None:
            _load_pairs(work.distance_tangents, tangents, start)
            _dual_forward(weights, work, gradient_tape)
        # A pass for each lane wastes the others, but is still cheap beside the row's share of JᵀJ.
        passes = count if per_frame else 1
        for turn in range(passes):
            for lane in range(lanes):
                mask = (lane == turn) if per_frame else (lane < count)
                work.share[0, lane] = mask
                work.energy[0, lane] = cotangents[start + min(lane, count - 1)]
            cotangent = work.share[0] * work.energy[0]
            if tangents is not None:
                cotangent = dual(work.share[0], cotangent)
            row_number = (start + turn) if per_frame else 0
            row = rows[row_number]
            backward(work.net, weights, gradient_tape, cotangent, row)
            if tangents is not None:
                _scale_radial(work, gradient_tape.d_radial)
            add_radial_gradient(row.radial, work.expansion, gradient_tape.d_radial)
