"""Geometries of one molecule with their labels, in bohr and eV."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pesweep.files import read_arrays, write_arrays
from pesweep.fingerprint import fingerprint

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Dataset:
    numbers: tuple[int, ...]
    positions: Floats  # (frames, atoms, 3)
    energies: Floats
    forces: Floats | None = None

    def __len__(self) -> int:
        return len(self.energies)

    def __getitem__(self, frames: NDArray[Any]) -> "Dataset":
        forces = None if self.forces is None else self.forces[frames]
        return Dataset(self.numbers, self.positions[frames], self.energies[frames], forces)

    def _arrays(self) -> dict[str, Floats]:
        arrays = {"positions_bohr": self.positions, "energies_ev": self.energies}
        return arrays if self.forces is None else arrays | {"forces_ev_bohr": self.forces}

    def digest(self) -> str:
        """A hash of the points themselves, however they were made."""
        hashes = [hashlib.sha256(x.tobytes()).hexdigest() for x in self._arrays().values()]
        return fingerprint(self.numbers, hashes)

    def save(self, path: Path, **record: Any) -> None:
        record |= {"numbers": self.numbers, "digest": self.digest()}
        write_arrays(path, record, self._arrays())

    @classmethod
    def load(cls, path: Path) -> Self:
        record, arrays = read_arrays(path)
        labels = arrays["energies_ev"], arrays.get("forces_ev_bohr")
        return cls(tuple(record["numbers"]), arrays["positions_bohr"], *labels)
