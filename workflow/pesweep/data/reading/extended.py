"""The comment line of extended XYZ. ASE parses it, once it is in a form that ASE knows."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pesweep.data.reading import keys
from pesweep.data.reading.cells import CELL_KEYS, Box, box_of
from pesweep.data.reading.collector import scalars_in
from pesweep.units import is_unit

EXTENDED = re.compile(r"\b(properties|lattice)\s*=", re.I)
PROPERTIES = re.compile(r"""(?<!\S)properties\s*=\s*["']?([^\s"']+)["']?""", re.I)
MATRIX = re.compile(r"=\s*\[\s*(\[[^=]*?\])\s*\]")
# ASE takes what follows an empty value for that value.
EMPTY = re.compile(r"""(?<!\S)[^\s="]+=(""|'')(?!\S)""")
# ASE insists on nine numbers under these names. They are of no use here.
TENSOR = re.compile(r"\b(?=(virial|stress)\s*=)")


class Layout(NamedTuple):
    """The columns of an atom's line.

    Attributes:
        width: How many there are.
        element: Which holds the element.
        vectors: The three columns of each key, with the positions under "pos".
        per_atom: The column of each name of `keys.per_atom_name`.
    """

    width: int
    element: int
    vectors: dict[str, slice]
    per_atom: dict[str, int]


def read_extended(comment: str) -> tuple[dict[str, Any], Box | None, Layout]:
    """An extended comment's single values, its box if that is periodic, and the atoms' columns.

    Raises:
        ValueError, LookupError, AttributeError or TypeError: It is malformed.
    """
    from ase.io.extxyz import key_val_str_to_dict  # `ase.io` takes long to import

    properties = "species:S:1:pos:R:3"
    if found := PROPERTIES.search(comment):
        properties = found[1]
        comment = comment[: found.start()] + comment[found.end() :]
    if "[" in comment:
        comment = MATRIX.sub(_flattened, comment)
    if '""' in comment or "''" in comment:
        comment = EMPTY.sub("", comment)
    if "virial" in comment or "stress" in comment:
        comment = TENSOR.sub("unused_", comment)
    info = key_val_str_to_dict(comment) if comment.strip() else {}

    cell = pbc = None
    for key in list(info):
        if key.lower() == "pbc":
            pbc = info.pop(key)
        elif key == "Lattice":
            cell = info.pop(key).T  # ASE gives its vectors as columns
        elif key.lower() in CELL_KEYS and cell is None and np.ndim(info[key]) > 0:
            cell = info.pop(key)
    # In `energy=-6.1 eV`, ASE sees a flag that is named eV.
    for key, following in pairwise(list(info)):
        if info[following] is True and is_unit(following):
            info[key] = f"{info[key]} {following}"
    return scalars_in(info), box_of(cell, pbc), _layout(properties)


def _flattened(matrix: re.Match[str]) -> str:
    return '="{}"'.format(re.sub(r'[\[\]"]', " ", matrix[1]))


@lru_cache(maxsize=64)
def _layout(properties: str) -> Layout:
    from ase.io.extxyz import parse_properties

    width = 0
    starts, vectors, per_atom = {}, {}, {}
    for name, (_, size) in parse_properties(properties)[0].items():
        key = "pos" if name.lower() in ("pos", "positions") else name
        starts[key.lower()] = width
        if size == 3:
            vectors[key] = slice(width, width + 3)
        elif re.search("force|grad", name, re.I) and "weight" not in name:
            raise ValueError(f"{name} has {size} columns, not 3")
        elif size == 1 and (known := keys.per_atom_name(name)):
            per_atom[known] = width
        width += size
    if "pos" not in vectors or not starts.keys() & {"species", "z"}:
        raise ValueError("Properties should have species and pos")
    return Layout(width, starts.get("species", starts.get("z", 0)), vectors, per_atom)
