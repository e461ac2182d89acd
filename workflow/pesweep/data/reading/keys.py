"""What a key's name says that it holds."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from pesweep.units import energy_unit, force_unit

# A plain XYZ file names neither the numbers in its comments nor the columns after the positions.
UNNAMED_COLUMNS = "columns 5 to 7"
UNNAMED_NUMBER = re.compile(r"energy_\d+")

ENERGY = re.compile(r"(^|_)(total|potential)?energ(y|ies)(_|$)|^(e|v|u|e_?tot|e_?pot|pes)$")
FORCES = re.compile(r"(^|_)forces?(_|$)|^f$|^columns_")
GRADIENTS = re.compile(r"(^|_)grad(ients?)?(_|$)")
NOT_A_LABEL = re.compile(r"kinetic|weight|uncertainty|std|error|sigma|unit|per_atom|fermi")

_OWNER = r"((ref|dft|qm|total|tot|net|formal|system|mol|molecular)_?)*"
CHARGE = re.compile(rf"{_OWNER}(charge|chrg|chg)(_e|_total|_tot|_ref)?|q_?tot(al)?|total_q")
MULTIPLICITY = re.compile(rf"{_OWNER}(spin_?)?(multiplicity|multi?)|2s_1")
UNPAIRED = re.compile(r"uhf|nopen|(n|num)?_?unpaired(_electrons)?|2s")
SPIN = re.compile(rf"{_OWNER}spin(_state)?")
THEORY = re.compile(
    rf"{_OWNER}(method|(xc_)?functional|xc|theory(_level)?|level(_?of_?theory)?|lot"
    r"|model_chemistry|basis(_?set)?|orcasimpleinput)"
)
# These tell surfaces apart too, but their values are not names of methods.
SURFACE = re.compile(r"head|calculator|root|(electronic|excited)_state")

# The words around "unit" in `energy_unit`, `_property_unit_dict.energy` and the like.
UNIT = re.compile(r"(.*?)_?units?(?:_(.*))?")
UNIT_FILLERS = "property", "properties", "dict", "of", "info", "metadata"
UNIT_SUBJECTS = {
    "energy_unit": re.compile(r"e|((total|potential)_?)?energ(y|ies)"),
    "length_unit": re.compile(r"r|l|xyz|pos|geometry|(length|dist|distance|position|coord\w*)s?"),
    "force_unit": re.compile(r"f|(force|grad|gradient)s?"),
}
PER_ATOM = {
    "masses": "masses",
    "mass": "masses",
    "initial_charges": "initial_charges",
    "initial_magmoms": "initial_magmoms",
    "charge": "charges",
    "charges": "charges",
    "partial_charges": "charges",
}
BRACKETED = re.compile(r"(.+?)\s*[(\[{]([^()\[\]{}]*)[)\]}]")


def words(key: str) -> str:
    """A key in lower case, with an underscore between its words."""
    return re.sub(r"[\W_]+", "_", key.lower()).strip("_")


def split_unit(key: str, named: Callable[[str], object]) -> tuple[str, str | None]:
    """A key's name, and the unit that ends it if `named` knows that: `r12_bohr`, `E (eV)`."""
    for mark in re.finditer(r"[ _/,(\[{]+(in )?", key):
        if mark.start() and named(key[mark.end() :]):
            return key[: mark.start()], key[mark.end() :].rstrip(")]}")
    return key, None


def _is_label(pattern: re.Pattern[str], key: str, named: Callable[[str], object]) -> bool:
    name = split_unit(key, named)[0]
    if bracketed := BRACKETED.fullmatch(name):
        name = bracketed[1]
    if NOT_A_LABEL.search(words(key)):
        return False
    return bool(pattern.search(words(name)) or pattern.search(words(key)))


def is_energy(key: str) -> bool:
    """Whether the key is likely to hold potential energies."""
    return _is_label(ENERGY, key, energy_unit)


def is_gradient(key: str) -> bool:
    """Whether the key is likely to hold gradients."""
    return _is_label(GRADIENTS, key, force_unit)


def is_force(key: str) -> bool:
    """Whether the key is likely to hold forces or gradients."""
    return _is_label(FORCES, key, force_unit) or is_gradient(key)


def is_label(key: str) -> bool:
    """Whether the key is likely to hold energies, forces or gradients."""
    return is_energy(key) or is_force(key)


def matches(pattern: re.Pattern[str], key: str) -> bool:
    """Whether a key, or the innermost part of a nested one, is all of `pattern`."""
    outer, _, innermost = key.rpartition(".")
    # `units.charge` is the unit of a charge, and is not one.
    return bool(pattern.fullmatch(words(innermost))) and unit_subject(outer) is None


def unit_subject(key: str) -> str | None:
    """What a key such as `energy_unit` gives the unit of: "" if it does not say, else `words`."""
    if not (found := UNIT.fullmatch(words(key))):
        return None
    around = f"{found[1]}_{found[2] or ''}".split("_")
    return "_".join(word for word in around if word and word not in UNIT_FILLERS)


@lru_cache(maxsize=1024)
def describes_surface(key: str) -> bool:
    """Whether the key holds a charge, a spin or a level of theory."""
    patterns = CHARGE, MULTIPLICITY, UNPAIRED, SPIN, THEORY, SURFACE
    return any(matches(pattern, key) for pattern in patterns)


@lru_cache(maxsize=1024)
def is_statement(key: str) -> bool:
    """Whether the key holds a unit, a charge, a spin or a level of theory."""
    return describes_surface(key) or unit_subject(key) is not None


def statements_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """The entries whose keys are statements."""
    return {key: value for key, value in values.items() if is_statement(key)}


def per_atom_name(key: str) -> str | None:
    """Our name for a column of one number an atom, or None if it is of no use here."""
    return PER_ATOM.get(key.lower())


def named(key: str, available: Iterable[str]) -> str | None:
    """The key that the user means: that very one, or the only one like it in another case."""
    alike = [name for name in available if name.lower() == key.lower()]
    if key in alike:
        return key
    return alike[0] if len(alike) == 1 else None
