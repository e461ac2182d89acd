"""Read the cells' files back."""

from collections.abc import Sequence
from typing import Any

from pesweep.files import read_json
from pesweep.studies.h2plus.cell import Cell
from pesweep.studies.h2plus.plan import H2PlusPlan

Records = dict[Cell, dict[str, Any]]


def read_cells(plan: H2PlusPlan, cells: Sequence[Cell]) -> Records:
    """The stored record of each cell. It raises if one is not current: part of a grid is no use."""
    return {cell: read_json(plan.task(cell).require()) for cell in cells}
