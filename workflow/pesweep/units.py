"""Conversions. Inside, surfaces are in eV and bohr, and the H2+ curve in atomic units."""

import unicodedata
from collections.abc import Mapping

EV_PER_HARTREE = 27.211386245988
CM_PER_HARTREE = 219474.6313632
ANGSTROM_PER_BOHR = 0.529177210903
KCAL_MOL_PER_EV = 23.060547830619

# The units that data may come in, each in eV or in bohr.
ENERGY_UNITS = {
    "eV": 1.0,
    "meV": 1e-3,
    "hartree": EV_PER_HARTREE,
    "millihartree": EV_PER_HARTREE / 1000,
    "rydberg": EV_PER_HARTREE / 2,
    "kcal/mol": 1 / KCAL_MOL_PER_EV,
    "kJ/mol": 1 / KCAL_MOL_PER_EV / 4.184,
    "cm-1": EV_PER_HARTREE / CM_PER_HARTREE,
}
LENGTH_UNITS = {
    "angstrom": 1 / ANGSTROM_PER_BOHR,
    "bohr": 1.0,
    "nm": 10 / ANGSTROM_PER_BOHR,
    "pm": 0.01 / ANGSTROM_PER_BOHR,
}
# Other spellings of each, in lower case and without punctuation.
ATOMIC_UNITS = "au", "atomic", "atomicunits"
SPELLINGS = {
    "eV": ("electronvolt", "electronvolts"),
    "hartree": ("ha", "eh", "hartrees", *ATOMIC_UNITS),
    "millihartree": ("mha", "meh", "mhartree"),
    "rydberg": ("ry", "ryd", "rydbergs"),
    "kcal/mol": ("kcal", "kcalmol1", "kcalmole", "kcalpermol", "kcalpermole"),
    "kJ/mol": ("kj", "kjmol1", "kjmole", "kjpermol", "kjpermole"),
    "cm-1": ("cm", "1cm", "invcm", "cminv", "percm", "wavenumber", "wavenumbers"),
    "angstrom": ("a", "å", "aa", "ang", "angs", "ångström", "ångstrom", "angstroms", "angstroem"),
    "bohr": ("a0", "bohrs", *ATOMIC_UNITS),
    "nm": ("nanometer", "nanometre", "nanometers", "nanometres"),
    "pm": ("picometer", "picometre", "picometers", "picometres"),
}


def _letters(text: str) -> str:
    # The normal form turns superscripts into digits, and the ångström sign into a letter.
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).lower()))


def _by_spelling(units: Mapping[str, float]) -> dict[str, str]:
    return {text: name for name in units for text in (_letters(name), *SPELLINGS.get(name, ()))}


_ENERGIES = _by_spelling(ENERGY_UNITS)
_LENGTHS = _by_spelling(LENGTH_UNITS)


def energy_unit(text: str) -> str | None:
    """The key of `ENERGY_UNITS` that `text` spells, in any case and punctuation, or None."""
    return _ENERGIES.get(_letters(text))


def length_unit(text: str) -> str | None:
    """The key of `LENGTH_UNITS` that `text` spells, in any case and punctuation, or None."""
    return _LENGTHS.get(_letters(text))


def force_unit(text: str) -> str | None:
    """The "energy/length" that `text` spells, as in `Ha/a0` or `kcal mol-1 Å-1`, or None."""
    letters = _letters(text)
    if letters in ATOMIC_UNITS:
        return "hartree/bohr"
    for spelling, energy in _ENERGIES.items():
        if letters.startswith(spelling):
            rest = letters.removeprefix(spelling).removeprefix("per").removesuffix("1")
            if rest in _LENGTHS:
                return f"{energy}/{_LENGTHS[rest]}"
    return None


def is_unit(text: str) -> bool:
    """Whether `text` spells a unit of energy, length or force."""
    return bool(energy_unit(text) or length_unit(text) or force_unit(text))


def ev_per_bohr(name: str) -> float:
    """The size of a unit that `force_unit` has named."""
    energy, _, length = name.rpartition("/")
    return ENERGY_UNITS[energy] / LENGTH_UNITS[length]
