"""A potential as C99, with a Fortran module over it. Each term brings its own template."""

import re
from textwrap import fill
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import ArrayLike

from pesweep.data.elements import formula, symbols
from pesweep.data.pairs import pair_atoms
from pesweep.errors import PesweepError
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.potential import Term
from pesweep.units import ANGSTROM_PER_BOHR, EV_PER_HARTREE
from pesweep.version import __version__

FILES = {
    "pes.c": "{}.c",
    "pes.h": "{}.h",
    "module.f90": "{}_module.f90",
    "example.c": "{}_example.c",
    "example.f90": "{}_example.f90",
}


def _braces(values: Any) -> str:
    if isinstance(values, list):
        return "{" + ", ".join(map(_braces, values)) + "}"
    return repr(values)


def table(values: ArrayLike, name: str) -> str:
    """The definition of a constant C array, with every digit."""
    array = np.asarray(values)
    kind = "int" if array.dtype.kind == "i" else "double"
    sizes = "][".join(map(str, array.shape))
    text = f"static const {kind} {name}[{sizes}] = {_braces(array.tolist())};"
    return fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pesweep.exporting"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["table"] = table
    environment.globals["product"] = vars(environment.get_template("macros.c.jinja").module)[
        "product"
    ]
    return environment


def _with_suffix(code: str, suffix: str) -> str:
    """Rename all that `code` defines at file scope. C has no namespaces, and terms may be alike."""
    names = re.findall(r"^static [\w ]+ \**(\w+)(?:[\[(]| =)", code, re.M)
    names += re.findall(r"^(?:#define|typedef double) (\w+)", code, re.M)
    names += re.findall(r"^\} (\w+);", code, re.M)
    for constants in re.findall(r"^enum \{(.*)\};", code, re.M):
        names += re.findall(r"(\w+) =", constants)
    return re.sub(rf"\b({'|'.join(names)})\b", rf"\1{suffix}", code)


def _term_code(environment: Environment, term: Term, index: int) -> dict[str, str]:
    template = term.c_template()
    code = environment.from_string(template.source).render(template.values)
    if index == 0:
        return {"code": code, "function": "term_energy"}
    return {"code": _with_suffix(code, f"_{index}"), "function": f"term_energy_{index}"}


def c_sources(potential: FittedPotential, name: str) -> dict[str, str]:
    """The text of each file of the export, by the file's name. `name` starts every public name."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", name):
        raise PesweepError(
            f"the name {name!r} should be a letter, then up to 30 letters, digits or _"
        )
    environment = _environment()
    values = {
        "name": name,
        "version": __version__,
        "terms": [_term_code(environment, x, index) for index, x in enumerate(potential.terms)],
        "formula": formula(potential.numbers),
        "symbols": symbols(potential.numbers).split(),
        "state": potential.state,
        "pairs": pair_atoms(len(potential.numbers)),
        "ranges": ANGSTROM_PER_BOHR * potential.domain.pair_range().T,
        "energies": potential.domain.energies_ev,
        "example": ANGSTROM_PER_BOHR * potential.domain.examples_bohr[0],
        "angstrom_per_bohr": ANGSTROM_PER_BOHR,
        "ev_per_hartree": EV_PER_HARTREE,
    }
    return {
        target.format(name): environment.get_template(f"{source}.jinja").render(values)
        for source, target in FILES.items()
    }
