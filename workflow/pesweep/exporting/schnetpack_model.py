"""A single SchNet fit as SchNetPack's own kind of model, in eV and Å."""

from pathlib import Path

import numpy as np
import schnetpack as spk
import torch
from schnetpack import properties
from torch import Tensor, nn

from pesweep.data.pairs import pair_atoms
from pesweep.files import atomic
from pesweep.models.schnet.reference import TorchSchNet
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsion import screened_terms
from pesweep.units import ANGSTROM_PER_BOHR

FAR = 1e12  # a cosine cutoff this far away is 1 everywhere, to the last bit
ELEMENTS = 119


class Repulsions(nn.Module):
    """The subtracted repulsion and the wall, by the elements of each pair."""

    def __init__(self, potential: FittedPotential) -> None:
        super().__init__()
        first, second = np.array(potential.numbers)[pair_atoms(len(potential.numbers))]
        starts, self.height = potential.wall_terms
        sizes, rates = screened_terms(potential.subtract, potential.numbers)
        for name, by_pair in {"starts": starts, "sizes": sizes.T, "rates": rates.T}.items():
            table = np.zeros((max(potential.numbers) + 1,) * 2 + by_pair.shape[1:])
            table[first, second] = table[second, first] = by_pair
            self.register_buffer(name, torch.tensor(table))

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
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
    """Only a Bernstein basis or a repulsion leaves a class of pesweep's in the file."""
    (model,) = potential.members
    net, reference = model.architecture, TorchSchNet(model)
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
    repulsions = [Repulsions(potential)] * bool(potential.wall or potential.subtract != "none")
    outputs = [atomwise, *repulsions, spk.atomistic.Forces()]
    whole = spk.model.NeuralNetworkPotential(schnet, [reference.distances], outputs)
    with atomic(path) as temporary:
        torch.save(whole.double(), temporary)
