"""Small analytic surfaces, and a model of every kind."""

import numpy as np
from ase.build import molecule

from pesweep.data.dataset import Dataset, named_targets
from pesweep.data.pairs import Pairs
from pesweep.fitting.fit import untrained
from pesweep.fitting.spec import FitSpec
from pesweep.potentials.domain import Domain
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsions import NuclearRepulsion, Wall

BOHR, HARTREE = 0.529177210903, 27.211386245988
SCHNET = {"model": "schnet", "activation": "swish", "blocks": 2, "width": 4}
EQUIVARIANT = {"model": "equivariant", "channels": 3, "interactions": 2, "filter_width": 2}
KINDS = {
    "equivariant": EQUIVARIANT,
    "schnet": SCHNET,
    "bernstein": SCHNET
    | {"basis": "bernstein", "basis_size": 6, "decay_bohr": 2.0, "activation": "softplus"},
    "pipnn": {"model": "pipnn", "degree": 2, "layers": "5x4x3", "decay_bohr": 2.0},
    "pip": {"model": "pip", "degree": 3, "decay_bohr": 2.0},
}
NUMBERS = (1, 6, 1, 8)


def morse_data(count=90):
    positions = np.random.default_rng(0).normal(0, 0.3, (count, 4, 3)) + 1.5 * np.eye(4, 3)
    pairs = Pairs(positions)
    y = np.exp(1 - pairs.distances / 2)
    return Dataset(
        NUMBERS, positions, named_targets((y * y - 2 * y).sum(1) - 3111, pairs.forces(y - y * y))
    )


def model_of(kind, seed=0):
    """`kind` is a name in `KINDS`, or flat settings."""
    model = untrained(FitSpec.of(KINDS[kind] if isinstance(kind, str) else kind), morse_data())
    noise = np.random.default_rng(seed).normal(0, 0.2, len(model.parameters()))
    return model.with_parameters(model.parameters() + noise)


def potential_of(kind, members=1, subtract="none", wall=None):
    ensemble = Ensemble([model_of(kind, seed) for seed in range(members)])
    potential = FittedPotential((ensemble,), Domain.of(morse_data()))
    if subtract != "none":
        potential += NuclearRepulsion(NUMBERS, subtract)
    if wall:
        potential += Wall.around(potential.domain, wall)
    return potential


def water_surface(positions):
    """Morse springs between all three atoms, on a total of 76 hartree. In bohr and eV."""
    pairs, depths, lengths = Pairs(positions), np.array([5, 5, 1.5]), np.array([1.81, 1.81, 2.86])
    y = np.exp(-1.1 * (pairs.distances - lengths))
    return (depths * (1 - y) ** 2).sum(1) - 2079.5, pairs.forces(2.2 * depths * y * (1 - y))


def water(count=60, seed=0, shake=0.12):
    rest = np.array([[0, 0, 0], [1.43, 1.11, 0], [-1.43, 1.11, 0]])
    positions = rest + np.random.default_rng(seed).normal(0, shake, (count, 3, 3))
    return Dataset((8, 1, 1), positions, named_targets(*water_surface(positions)))


def on_springs(name, count):
    """A molecule of ASE's, shaken, with a spring between every two atoms."""
    atoms = molecule(name)
    rest = Pairs(atoms.positions[None] / BOHR).distances
    shakes = np.random.default_rng(0).normal(0, 0.08, (count, len(atoms), 3))
    pairs, stiffness = Pairs(atoms.positions / BOHR + shakes), 10 * (2 / rest) ** 4
    stretch = pairs.distances - rest
    labels = (stiffness * stretch**2).sum(1) / 2, pairs.forces(stiffness * stretch)
    return Dataset(tuple(atoms.numbers.tolist()), pairs.positions, named_targets(*labels))


def extended_xyz(data, energy="energy", forces="forces", extra=lambda frame: ""):
    from ase.data import chemical_symbols

    lines, with_forces = [], forces and data.forces is not None
    for frame, x in enumerate(data.positions * BOHR):
        rows = np.hstack([x, data.forces[frame] / BOHR]) if with_forces else x
        properties = "species:S:1:pos:R:3" + (f":{forces}:R:3" if with_forces else "")
        comment = f"Properties={properties} {energy}={data.energies[frame]:.12f} {extra(frame)}"
        lines += [str(len(x)), comment]
        for z, row in zip(data.numbers, rows, strict=True):
            lines.append(chemical_symbols[z] + "".join(f" {value:.12f}" for value in row))
    return "\n".join(lines) + "\n"
