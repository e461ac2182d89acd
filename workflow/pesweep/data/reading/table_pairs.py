"""Which of a table's columns holds the distance of which pair of atoms."""

import re
from collections.abc import Mapping
from itertools import combinations
from math import comb

from ase.data import atomic_numbers

from pesweep.data.pairs import pair_atoms
from pesweep.data.reading import keys
from pesweep.data.reading.frames import DataError, check_atom_count
from pesweep.data.reading.options import MAX_ATOMS
from pesweep.units import energy_unit, length_unit

# r12, R_1_2 or d(1,2).
NUMBERED_PAIR = re.compile(r"(?:r|d|dist|distance)[ _(]*(\d+)[ _,-]*(\d+)\)?", re.I)
# r_H1_Cl3 or H1-Cl3.
NAMED_PAIR = re.compile(r"(?:[rRdD][ _(]+)?([A-Z][a-z]?)(\d+)[ _,–-]*([A-Z][a-z]?)(\d+)\)?", re.I)
DISTANCE = re.compile(
    r"(r|dist|sep|(bond_?|inter\w+_)?(length|distance|separation)|bond)(_?\d+|_[a-z]{2}|_[a-z]_[a-z])?"
)
# Each of these may be something else, so it counts only if the table has nothing else.
PERHAPS_DISTANCE = re.compile(r"r\w*|x|d(\d*|_\w+|[a-z]{2})|(bond|dist)\w*")


def distance_columns(
    units: Mapping[str, str], given: tuple[int, ...] | None
) -> tuple[list[str], tuple[int, ...]]:
    """The names of the distances, in the order of `pair_atoms`, and the atomic numbers.

    Args:
        units: Each column's name, and its unit or "".
        given: The atomic numbers that the user gave. Those in the names come first, and with
            neither they are zeros.
    """
    pairs, elements = _named_pairs(list(units))
    numbers = elements or given
    # Without the atoms, their count still lets every other question be asked at once.
    candidates = [numbers] if numbers else [(0,) * n for n in range(MAX_ATOMS, 1, -1)]
    for atoms in candidates:
        check_atom_count(len(atoms))
        names = _in_lower_triangle(list(units), len(atoms)) or _by_pair(pairs, len(atoms))
        if names := names or _in_any_order(units, atoms):
            return names, atoms
    rest = [name for name in units if not keys.is_label(name)]
    if "in_range" in rest:
        raise DataError(
            "it is a table of predictions, which holds no geometries. Have `predict` write "
            ".extxyz or .npz."
        )
    count = len(numbers) if numbers else 3
    example = ", ".join(f"r{i + 1}_{j + 1}" for i, j in pair_atoms(count).T[:6])
    raise DataError(
        f"cannot tell which pair each of the columns {rest} is. {count} atoms need "
        f"{comb(count, 2)} distance(s), named by their atoms: {example}"
    )


def _named_pairs(names: list[str]) -> tuple[dict[tuple[int, int], str], tuple[int, ...] | None]:
    """The column of each pair that the names give, and the atoms if they give all of those."""
    pairs: dict[tuple[int, int], str] = {}
    elements: dict[int, int] = {}
    for name in names:
        if found := NUMBERED_PAIR.fullmatch(name):
            first, second = int(found[1]), int(found[2])
        elif (found := NAMED_PAIR.fullmatch(name)) and all(map(_element, found.group(1, 3))):
            first, second = int(found[2]), int(found[4])
            for atom, symbol in (first, found[1]), (second, found[3]):
                if elements.setdefault(atom, _element(symbol)) != _element(symbol):
                    raise DataError(f"{name} and an earlier column differ in what atom {atom} is")
        else:
            continue
        pair = min(first, second), max(first, second)
        if pair in pairs:
            raise DataError(f"the columns {pairs[pair]} and {name} are of one pair of atoms")
        pairs[pair] = name
    if not elements or elements.keys() != {atom for pair in pairs for atom in pair}:
        return pairs, None
    return pairs, tuple(elements[atom] for atom in sorted(elements))


def _element(symbol: str) -> int:
    return 1 if symbol in ("D", "T") else atomic_numbers.get(symbol.capitalize(), 0)


def _by_pair(pairs: Mapping[tuple[int, int], str], atoms: int) -> list[str]:
    start = 0 if any(0 in pair for pair in pairs) else 1
    wanted = list(combinations(range(start, start + atoms), 2))
    return [pairs[pair] for pair in wanted] if set(pairs) == set(wanted) else []


def _in_lower_triangle(names: list[str], atoms: int) -> list[str]:
    """PES-Learn's r0, r1, r2, r3, ... are the pairs (1, 0), (2, 0), (2, 1), (3, 0), ..."""
    numbered = {name.lower(): name for name in names if re.fullmatch(r"[rR]\d+", name)}
    if numbered.keys() != {f"r{index}" for index in range(comb(atoms, 2))}:
        return []
    return [numbered[f"r{comb(later, 2) + earlier}"] for earlier, later in pair_atoms(atoms).T]


def _in_any_order(units: Mapping[str, str], numbers: tuple[int, ...]) -> list[str]:
    """The distances of two atoms, or of three like ones, whose order cannot matter."""
    if len(numbers) > 3 or (len(numbers) == 3 and len(set(numbers)) > 1):
        return []
    rest = [name for name in units if not keys.is_label(name) and not keys.is_statement(name)]
    # Atomic units are those of an energy or a dipole too.
    lengths = [name for name in rest if length_unit(units[name]) and not energy_unit(units[name])]
    named = [name for name in rest if DISTANCE.fullmatch(keys.words(name))]
    if all(PERHAPS_DISTANCE.fullmatch(keys.words(name)) for name in rest):
        named = named or rest
    for names in lengths, named:
        if len(names) == comb(len(numbers), 2):
            return names
    return []
