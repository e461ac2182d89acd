"""Atoms in words, and their usual bond lengths. ASE has the tables, but is slow to import."""

from collections.abc import Iterable

import numpy as np

from pesweep.data.dataset import Floats, Ints
from pesweep.data.pairs import pair_atoms
from pesweep.units import ANGSTROM_PER_BOHR

HYDROGEN_ANGSTROM = 0.37  # half of H2. The tabulated radius is for bonds to heavier atoms
CLOSED_SHELLS = 2, 4, 10, 12, 18, 30, 36, 48, 54, 80, 86  # they may be bound by dispersion alone


def symbols(numbers: Iterable[int]) -> str:
    """The chemical symbols of atomic numbers, in their order: "O H H"."""
    from ase.data import chemical_symbols

    return " ".join(chemical_symbols[z] for z in numbers)


def formula(numbers: Iterable[int]) -> str:
    """The Hill formula of atomic numbers: "H2O"."""
    from ase.formula import Formula

    return Formula.from_list(symbols(numbers).split()).format("hill")


def standard_masses(numbers: Ints) -> Floats:
    """The standard atomic weight in u for each atomic number, as ASE has it."""
    from ase.data import atomic_masses

    return atomic_masses[numbers]


def bond_lengths(numbers: tuple[int, ...], loose: bool = False) -> Floats:
    """For each pair, in bohr. A `loose` bond of a closed-shell atom is a van der Waals contact."""
    from ase.data import covalent_radii, vdw_radii

    radii = [HYDROGEN_ANGSTROM if z == 1 else covalent_radii[z] for z in numbers]
    contacts = [vdw_radii[z] if loose and z in CLOSED_SHELLS else 0 for z in numbers]
    return np.fmax(radii, contacts)[pair_atoms(len(numbers))].sum(0) / ANGSTROM_PER_BOHR
