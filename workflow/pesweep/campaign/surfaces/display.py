"""The unit that energies are shown in. Stored scores are always in meV."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pesweep.units import CM_PER_HARTREE, EV_PER_HARTREE, KCAL_MOL_PER_EV

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Unit:
    """An energy unit: its `label` in text, its `suffix` in a column's name, and its size."""

    label: str
    suffix: str
    per_mev: float

    def convert(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rescale and rename each column whose name says meV."""
        names = {name: name.replace("_mev", f"_{self.suffix}") for name in rows if "_mev" in name}
        return rows.assign(**{n: rows[n] * self.per_mev for n in names}).rename(columns=names)


UNITS = {
    "meV": Unit("meV", "mev", 1.0),
    "cm-1": Unit("cm⁻¹", "cm", CM_PER_HARTREE / EV_PER_HARTREE / 1000),
    "kcal/mol": Unit("kcal/mol", "kcal_mol", KCAL_MOL_PER_EV / 1000),
}
