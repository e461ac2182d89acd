"""Conversions. Inside, surfaces are in eV and bohr, and the H2+ curve in atomic units."""

EV_PER_HARTREE = 27.211386245988
CM_PER_HARTREE = 219474.6313632
ANGSTROM_PER_BOHR = 0.529177210903
KCAL_MOL_PER_EV = 23.060547830619
