"""A single SchNet fit as SchNetPack's own kind of model, in eV and Å."""

from math import comb
from pathlib import Path

import numpy as np
import schnetpack as spk
import torch
from schnetpack import properties
from torch import Tensor, nn

from pesweep.data.dataset import Floats
from pesweep.data.pairs import pair_atoms
from pesweep.files import atomic
from pesweep.models.schnet.architecture import architecture_of
from pesweep.models.schnet.reference import TorchSchNet
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsions import NuclearRepulsion, Wall
from pesweep.units import ANGSTROM_PER_BOHR

FAR = 1e12  # a cosine cutoff this far away is 1 everywhere, to the last bit
ELEMENTS = 119


def _by_elements(numbers: tuple[int, ...], by_pair: Floats) -> Tensor:
    """A table that two atomic numbers index, from values with a leading axis for the pair."""
    first, second = np.array(numbers)[pair_atoms(len(numbers))]
    size = max(numbers) + 1
    table = np.zeros((size, size, *by_pair.shape[1:]))
    table[first, second] = by_pair
    table[second, first] = by_pair
    return torch.tensor(table)


class Repulsions(nn.Module):
    """A nuclear repulsion or a wall, by the elements of each pair. Exports name this class."""

    def __init__(self, term: NuclearRepulsion | Wall) -> None:
        super().__init__()
        pairs = comb(len(term.numbers), 2)
        starts, sizes, rates = np.zeros(pairs), np.zeros((pairs, 0)), np.zeros((pairs, 0))
        self.height = 0.0
        if isinstance(term, Wall):
            starts, self.height = term.starts_bohr, term.height_ev
        else:
            sizes, rates = term.sizes.T, term.rates.T
        for name, by_pair in {"starts": starts, "sizes": sizes, "rates": rates}.items():
            self.register_buffer(name, _by_elements(term.numbers, by_pair))

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Add the term to the energy of SchNetPack's batch."""
        i, j = inputs[properties.idx_i], inputs[properties.idx_j]
        kind = inputs[properties.Z][i], inputs[properties.Z][j]
        starts, sizes, rates = (self.get_buffer(n)[kind] for n in ("starts", "sizes", "rates"))
        r = inputs[properties.Rij].norm(dim=1) / ANGSTROM_PER_BOHR
        each = (sizes * torch.exp(-rates * r[:, None])).sum(1) / r
        each = each + self.height * (starts / r - 1).clamp(min=0) ** 3
        # SchNetPack lists each pair in both directions.
        total = inputs[properties.energy].index_add(0, inputs[properties.idx_m][i], each / 2)
        return inputs | {properties.energy: total}


def export_schnetpack(potential: FittedPotential, path: Path) -> None:
    """Write the pickle. Only a Bernstein basis or a repulsion leaves a class of ours in it."""
    (model,) = potential.ensemble.members
    net = architecture_of(model)
    reference = TorchSchNet(model)
    schnet, atomwise = reference.representation, reference.atomwise
    schnet.cutoff_fn, schnet.cutoff = spk.nn.CosineCutoff(FAR), FAR
    if net.decay_bohr:
        schnet.radial_basis.decay *= ANGSTROM_PER_BOHR
    else:
        schnet.radial_basis.offsets *= ANGSTROM_PER_BOHR
        schnet.radial_basis.widths *= ANGSTROM_PER_BOHR
    by_element = torch.full((ELEMENTS, net.width), torch.nan, dtype=torch.float64)
    by_element[net.elements] = schnet.embedding.weight.data
    schnet.embedding = nn.Embedding.from_pretrained(by_element, freeze=False)
    last = atomwise.outnet[-1]
    last.weight.data *= model.scale_ev
    last.bias.data = model.scale_ev * last.bias.data + model.mean_ev / len(net.numbers)
    repulsions = [Repulsions(x) for x in potential.added if isinstance(x, NuclearRepulsion | Wall)]
    outputs = [atomwise, *repulsions, spk.atomistic.Forces()]
    whole = spk.model.NeuralNetworkPotential(schnet, [reference.distances], outputs)
    with atomic(path) as temporary:
        torch.save(whole.double(), temporary)
