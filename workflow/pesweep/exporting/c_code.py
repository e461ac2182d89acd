"""Write a potential as C99, with a Fortran module over it. `templates/` holds the code."""

import re
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import ArrayLike

from pesweep import __version__
from pesweep.data.elements import formula, symbols
from pesweep.data.pairs import pair_atoms
from pesweep.errors import PesweepError
from pesweep.files import write_text
from pesweep.models.pip.polynomials import orbits
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsion import screened_terms
from pesweep.units import ANGSTROM_PER_BOHR, EV_PER_HARTREE

FILES = {
    "pes.c": "{}.c",
    "pes.h": "{}.h",
    "module.f90": "{}_module.f90",
    "example.c": "{}_example.c",
    "example.f90": "{}_example.f90",
}
MAX_STACK_NUMBERS = 16_384  # 128 kB, which any thread has


def _braces(values: Any) -> str:
    return "{" + ", ".join(map(_braces, values)) + "}" if isinstance(values, list) else repr(values)


def table(values: ArrayLike, name: str) -> str:
    """A constant array, with every digit."""
    array = np.asarray(values)
    kind, sizes = "int" if array.dtype.kind == "i" else "double", "][".join(map(str, array.shape))
    text = f"static const {kind} {name}[{sizes}] = {_braces(array.tolist())};"
    return fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)


def _stacked(potential: FittedPotential) -> dict[str, Any]:
    """Each weight, with a leading axis for the member."""
    names = potential.members[0].architecture.shapes()
    return {n: np.array([m.weights[n] for m in potential.members], float) for n in names}


def _pip(potential: FittedPotential) -> dict[str, Any]:
    """Each monomial is an earlier one times one variable. The mixing goes into the first layer."""
    net, weights = potential.members[0].architecture, _stacked(potential)
    powers, average = orbits(net.numbers, net.degree)
    factors = powers.argmax(1)
    places = {row.tobytes(): place for place, row in enumerate([0 * powers[0], *powers])}
    parents = [places[row.tobytes()] for row in powers - np.eye(powers.shape[1])[factors]]
    layers = [
        [weights[f"layer{index}_{part}"] for part in ("weight", "bias")]
        for index in range(len(net.layers) + 1)
    ]
    if net.mixing:
        layers[0][0] = np.reshape(net.mixing, (len(net.centres), -1)) @ layers[0][0]
    layers[0][0] = layers[0][0] / np.array(net.spreads)[:, None]
    return {
        "decay": float(net.decay_bohr),
        "parents": parents,
        "factors": factors,
        "orbits": average.indices,
        "shares": average.data,
        "centres": np.array(net.centres, float),
        "layers": layers,
    }


def _schnet(potential: FittedPotential) -> dict[str, Any]:
    from pesweep.models.schnet.storage import constants_of  # it imports Numba

    net, weights = potential.members[0].architecture, _stacked(potential)
    constants = constants_of(net, np.dtype(float))
    atoms, pairs = len(net.numbers), len(net.pairs)
    numbers = 2 * (atoms + pairs) * net.width * (net.blocks + 2)
    return constants | {
        "weights": weights,
        "blocks": int(net.blocks),
        "basis_size": int(net.basis_size),
        "on_stack": numbers <= MAX_STACK_NUMBERS,
    }


def export_c(potential: FittedPotential, folder: Path, name: str) -> list[Path]:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", name):
        raise PesweepError(
            f"the name {name!r} should be a letter, then up to 30 letters, digits or _"
        )
    first, numbers = potential.members[0], potential.numbers
    kind, describe = ("schnet", _schnet) if first.kind == "schnet" else ("pip", _pip)
    values = {
        "name": name,
        "version": __version__,
        "kind": kind,
        "net": describe(potential),
        "formula": formula(numbers),
        "symbols": symbols(numbers).split(),
        "pairs": pair_atoms(len(numbers)),
        "members": len(potential.members),
        "scale": float(first.scale_ev),
        "mean": float(first.mean_ev),
        "screened": screened_terms(potential.subtract, numbers),
        "wall": potential.wall_terms if potential.wall else None,
        "ranges": ANGSTROM_PER_BOHR * potential.domain.pair_range().T,
        "energies": potential.domain.energies_ev,
        "example": ANGSTROM_PER_BOHR * potential.domain.examples_bohr[0],
        "angstrom_per_bohr": ANGSTROM_PER_BOHR,
        "ev_per_hartree": EV_PER_HARTREE,
    }
    options = dict.fromkeys(["trim_blocks", "lstrip_blocks", "keep_trailing_newline"], True)
    templates = Environment(
        loader=PackageLoader("pesweep.exporting"),
        undefined=StrictUndefined,
        **options,  # type: ignore[arg-type]
    )
    templates.filters["table"] = table
    texts = {
        folder / target.format(name): templates.get_template(f"{source}.jinja").render(values)
        for source, target in FILES.items()
    }
    for path in texts:
        if path.exists() and b"Written by pesweep" not in path.read_bytes()[:300]:
            raise PesweepError(f"{path} is there already, and is not an export. See --name.")
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)
