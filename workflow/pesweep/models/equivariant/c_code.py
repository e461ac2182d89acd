"""The tables that fill the equivariant network's C template."""

from math import isqrt
from pathlib import Path

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.models.equivariant import architecture, harmonics
from pesweep.models.interface import CTemplate


def _coupling(paths: tuple[harmonics.Path, ...]) -> tuple[list[list[int]], list[float]]:
    """Each term's path and three components, and its coefficient."""
    terms = [(index, *term) for index, path in enumerate(paths) for term in path.terms()]
    return [list(term[:4]) for term in terms], [term[4] for term in terms]


def c_template(net: architecture.EquivariantArchitecture, weights: dict[str, Floats]) -> CTemplate:
    """C for an ensemble of this architecture. Its `weights` have a leading axis for the member."""
    wide, narrow = net.components
    monomials = [
        ([component, *map(axes.count, "xyz")], float(scale * coefficient))
        for component, (scale, polynomial) in enumerate(harmonics.POLYNOMIALS[:wide])
        for axes, coefficient in polynomial.items()
    ]
    values = {
        "layers": int(net.interactions),
        "channels": int(net.channels),
        "width": int(net.filter_width),
        "longest": int(max(net.channels, net.filter_width, architecture.BASIS_SIZE)),
        "wide": wide,
        "narrow": narrow,
        "degrees": isqrt(wide),
        "gates": isqrt(narrow),
        "first_paths": len(net.message_paths(0)),
        "paths": len(net.message_paths(1)),
        "cutoff": float(net.cutoff_bohr),
        "saturation": architecture.SATURATION,
        "basis_length": architecture.BASIS_LENGTH_BOHR,
        "basis_floor": float(net.basis_floor),
        "basis_scales": net.basis_scales(),
        "element": net.elements,
        "kind": net.pair_kinds,
        "degree": np.array([isqrt(component) for component in range(wide)]),
        "monomials": [powers for powers, _ in monomials],
        "monomial_factors": [factor for _, factor in monomials],
        "couplings": {
            "FIRST": _coupling(net.message_paths(0)),
            "LATER": _coupling(net.message_paths(1)),
            "PRODUCT": _coupling(net.product_paths()),
        },
        "weights": weights,
    }
    return CTemplate(Path(__file__).with_name("equivariant.c.jinja").read_text(), {"net": values})
