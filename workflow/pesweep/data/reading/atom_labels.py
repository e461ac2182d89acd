"""The element of each atom, from its label in an XYZ file."""

import re
from functools import lru_cache
from math import nan

from ase.data import atomic_numbers, chemical_symbols

ISOTOPE_MASSES = {"D": 2.01410177812, "T": 3.01604928132}  # in u
# A force field's label is one of these and a letter for the site, as in OW, HW1 and CB.
FORCE_FIELD_ELEMENTS = "HCNOSP"
MAX_ATOMIC_NUMBER = 103  # beyond it, SG and NH1 are labels, and not seaborgium and nihonium


class LabelError(ValueError):
    """A label that names no one element. `atom` is its place in the frame."""

    def __init__(self, atom: int, message: str) -> None:
        super().__init__(message)
        self.atom = atom


@lru_cache(maxsize=256)
def read_labels(labels: tuple[str, ...]) -> tuple[tuple[int, ...], tuple[float, ...] | None]:
    """A frame's atomic numbers, and its masses in u if it has D or T, with NaN for other atoms.

    A label is a symbol in any case, perhaps numbered (CL2), an atomic number, or a force field's.
    """
    letters = [re.sub(r"^([A-Za-z]*)([\d_'*+-][\w'*+-]*)?$", r"\1", label) for label in labels]
    numbers = [_element(label, name) for label, name in zip(labels, letters, strict=True)]
    from_force_field = 0 in numbers
    for atom, name in enumerate(letters):
        could_be_site = len(name) == 2 and name[0] in FORCE_FIELD_ELEMENTS
        if not numbers[atom] and not could_be_site:
            raise LabelError(atom, f"the label '{labels[atom][:20]}' names no element")
        if not numbers[atom]:
            numbers[atom] = atomic_numbers[name[0]]
    for atom, name in enumerate(letters):
        is_two_letters = len(chemical_symbols[numbers[atom]]) == 2
        in_capitals = is_two_letters and name.isupper() and name != "CL"  # chlorine in any of them
        if from_force_field and in_capitals and name[0] in FORCE_FIELD_ELEMENTS:
            raise LabelError(
                atom,
                f"among a force field's labels, '{labels[atom]}' could be {name[0]} or "
                f"{name.capitalize()}",
            )
    if not any(name.upper() in ISOTOPE_MASSES for name in letters):
        return tuple(numbers), None
    return tuple(numbers), tuple(ISOTOPE_MASSES.get(name.upper(), nan) for name in letters)


def _element(label: str, letters: str) -> int:
    """The atomic number that a label spells outright, or 0."""
    if label.isdecimal() and len(label) <= 3:
        number = int(label)
    elif letters.upper() in ISOTOPE_MASSES:
        number = 1
    else:
        number = atomic_numbers.get(letters.capitalize(), 0)
    return number if number <= MAX_ATOMIC_NUMBER else 0
