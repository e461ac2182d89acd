"""A triatomic's fit over two bonds, with the angle between them relaxed."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from ase.data import chemical_symbols

from pesweep.campaign.table import read_csv
from pesweep.data.dataset import Dataset, Floats
from pesweep.data.geometry import cartesian, relax_angle
from pesweep.data.pairs import Pairs
from pesweep.potentials.fitted import FittedPotential

GRID_POINTS, WIDEST_BOHR = 61, 5.0


def beside_reference(
    potential: FittedPotential, data: Dataset, shortest_third_bohr: float, table: Path
) -> pd.DataFrame:
    """Each of the two has the angle relaxed on its own surface."""
    reference = read_csv(table).to_numpy()
    allowed = shortest_third_bohr, Pairs(data.positions).distances[:, 2].max()
    _, fitted = relax_angle(lambda x: potential.predict(x, False)[0], reference[:, :2], allowed)
    return _table(potential.numbers, reference[:, :2], reference[:, 3], fitted)


def alone(potential: FittedPotential, data: Dataset) -> pd.DataFrame:
    """Above the lowest point of the data, and blank where no angle is within the fit's range."""
    vertex = np.bincount(2 - Pairs(data.positions).distances.argmax(1)).argmax()
    order = [vertex, *np.delete(np.arange(3), vertex)]
    # The pair opposite atom k is pair 2 - k.
    spans = potential.domain.pair_range().T[[2 - atom for atom in order[::-1]]]
    grids = (np.linspace(low, min(high, low + WIDEST_BOHR), GRID_POINTS) for low, high in spans[:2])
    bonds = np.array(list(product(*grids)))

    def energy(positions: Floats) -> Floats:
        frames = Pairs(positions[:, np.argsort(order)])
        energies = potential.evaluate(frames, [])["energy"]
        return np.where(potential.domain.holds(frames.distances, energies), energies, np.inf)

    angles, _ = relax_angle(energy, bonds, tuple(spans[2]))
    fitted = energy(cartesian(np.column_stack([bonds, angles]))) - data.energies.min()
    numbers = tuple(potential.numbers[atom] for atom in order)
    return _table(numbers, bonds, np.nan, np.where(np.isfinite(fitted), fitted, np.nan))


def _table(
    numbers: tuple[int, ...], bonds: Floats, reference: Floats | float, fitted: Floats
) -> pd.DataFrame:
    vertex, first, second = (
        chemical_symbols[z] + ("", "′", "″")[numbers[:atom].count(z)]
        for atom, z in enumerate(numbers)
    )
    columns = {"first_bohr": bonds[:, 0], "second_bohr": bonds[:, 1]}
    names = {"first_bond": f"{vertex}–{first}", "second_bond": f"{vertex}–{second}"}
    return pd.DataFrame(columns | {"reference_ev": reference, "fit_ev": fitted} | names)
