"""Conversions. Inside, surfaces are in eV and bohr, and the H2+ curve in atomic units."""

EV_PER_HARTREE = 27.211386245988
CM_PER_HARTREE = 219474.6313632
ANGSTROM_PER_BOHR = 0.529177210903
KCAL_MOL_PER_EV = 23.060547830619

# The units that data may come in, each in eV or in bohr.
ENERGY_UNITS = {
    "eV": 1.0,
    "meV": 1e-3,
    "hartree": EV_PER_HARTREE,
    "rydberg": EV_PER_HARTREE / 2,
    "kcal/mol": 1 / KCAL_MOL_PER_EV,
    "kJ/mol": 1 / KCAL_MOL_PER_EV / 4.184,
    "cm-1": EV_PER_HARTREE / CM_PER_HARTREE,
}
LENGTH_UNITS = {"angstrom": 1 / ANGSTROM_PER_BOHR, "bohr": 1.0}
SPELLINGS = {
    "hartree": ("ha", "eh", "au", "hartrees"),
    "rydberg": ("ry",),
    "cm-1": ("cm⁻¹", "wavenumber", "wavenumbers"),
    "angstrom": ("a", "å", "ang", "angs", "ångström", "angstroms"),
    "bohr": ("a0", "au"),
}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def unit_named(text: str, units: dict[str, float]) -> str | None:
    """The key of `units` that `text` spells, in any case and punctuation."""
    spelt = (n for n in units if _letters(text) in map(_letters, (n, *SPELLINGS.get(n, ()))))
    return next(spelt, None)


def force_unit(text: str) -> str | None:
    energy, _, length = text.rpartition("/")
    names = unit_named(energy, ENERGY_UNITS), unit_named(length, LENGTH_UNITS)
    return None if None in names else "{}/{}".format(*names)


def ev_per_bohr(name: str) -> float:
    """The size of a unit that `force_unit` has named."""
    energy, _, length = name.rpartition("/")
    return ENERGY_UNITS[energy] / LENGTH_UNITS[length]
