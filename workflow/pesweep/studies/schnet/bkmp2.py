"""The BKMP2 surface of H3, compiled from its Fortran and called through ctypes.

Boothroyd, Keogh, Martin and Peterson, J. Chem. Phys. 104, 7139 (1996).
"""

from __future__ import annotations

import ctypes
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from pesweep.data.geometry import cartesian, relax_angle
from pesweep.data.pairs import Pairs
from pesweep.errors import PesweepError
from pesweep.files import atomic
from pesweep.fingerprint import file_sha256
from pesweep.learning.sampling import draw
from pesweep.studies.schnet.triatomic import FORCE_COLUMNS
from pesweep.units import EV_PER_HARTREE

if TYPE_CHECKING:
    from pesweep.data.dataset import Floats
    from pesweep.studies.schnet.systems import Triatomic

PACKAGE, SOURCE = "chempotpy==1.0.7", "chempotpy/H3/H3_GEN_BKMP3_1996.f90"
SHA256 = "e25a446acc703278bd57ef2be86a7f691e731e6d8716d7f6b29e743b2414eac6"
CONTOUR_BONDS = np.arange(90, 601, 5) / 100
COORDINATES = ["r1_bohr", "r2_bohr", "theta_rad"]


class Bkmp2:
    """Energies in eV above H + H2 at its equilibrium length."""

    def __init__(self) -> None:
        if shutil.which("gfortran") is None:
            raise PesweepError("compiling BKMP2 needs gfortran, as in envs/fortran.yaml")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            subprocess.run([*pip, "--target", folder, PACKAGE], check=True)
            if (found := file_sha256(folder / SOURCE)) != SHA256:
                raise PesweepError(f"{SOURCE} in {PACKAGE} has sha256 {found}, not {SHA256}")
            compiler = ["gfortran", "-std=legacy", "-w", "-shared", "-fPIC"]
            subprocess.run([*compiler, SOURCE, "-o", "bkmp2.so"], cwd=folder, check=True)
            self._routine = ctypes.CDLL(str(folder / "bkmp2.so")).bkmp2_
        self._zero = 0.0
        self._zero = minimize_scalar(
            lambda r: self._at([r, 100, 100 + r])[0], bracket=(1.3, 1.4, 1.5), tol=1e-10
        ).fun

    def _at(self, distances: list[float]) -> tuple[float, list[float]]:
        triple, energy = ctypes.c_double * 3, ctypes.c_double()
        slopes = triple()
        self._routine(
            triple(*distances), ctypes.byref(energy), slopes, ctypes.byref(ctypes.c_int(1))
        )
        return energy.value * EV_PER_HARTREE - self._zero, [s * EV_PER_HARTREE for s in slopes]

    def __call__(self, positions: Floats) -> tuple[Floats, Floats]:
        """Energies in eV and forces in eV/bohr, of positions (frames, 3, 3) in bohr."""
        pairs = Pairs(positions)
        energies, slopes = zip(*map(self._at, pairs.distances.tolist()), strict=True)
        return np.array(energies), pairs.forces(np.array(slopes))


def write_tables(system: Triatomic, sobol: Path, relaxed_angle: Path) -> None:
    """Label every drawn point, and tabulate the surface with its angle relaxed."""
    surface = Bkmp2()
    regions, coordinates = draw(system.regions)
    energies, forces = surface(cartesian(coordinates))
    values = np.column_stack([coordinates, energies, forces.reshape(-1, 9) + 0.0])
    table = pd.DataFrame(values, columns=[*COORDINATES, "energy_ev", *FORCE_COLUMNS])
    table.insert(0, "region", [system.regions[index].name for index in regions])
    _write(table, sobol)

    bonds = np.array(list(product(CONTOUR_BONDS, repeat=2)))
    allowed = system.shortest_third_bohr, np.inf
    lowest = np.column_stack([bonds, *relax_angle(lambda x: surface(x)[0], bonds, allowed)])
    _write(pd.DataFrame(lowest, columns=[*COORDINATES, "energy_ev"]), relaxed_angle)


def _write(table: pd.DataFrame, path: Path) -> None:
    with atomic(path) as temporary, temporary.open("wb") as file:
        compression = {"method": "gzip", "mtime": 0, "filename": ""}  # the same bytes every time
        table.to_csv(file, index=False, float_format="%.12g", compression=compression)
