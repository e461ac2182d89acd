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
Ints = NDArray[np.int64]
FAR_EV = 20.0
ARRAYS = "positions_bohr", "energies_ev", "forces_ev_bohr", "groups"


@dataclass(frozen=True)
class Dataset:
    numbers: tuple[int, ...]
    positions: Floats  # (frames, atoms, 3)
    energies: Floats
    forces: Floats | None = None
    groups: Ints | None = None  # frames with one number stay together in a partition

    def __len__(self) -> int:
        return len(self.energies)

    def __getitem__(self, frames: NDArray[Any]) -> "Dataset":
        arrays = self.positions, self.energies, self.forces, self.groups
        return Dataset(self.numbers, *(x if x is None else x[frames] for x in arrays))  # type: ignore[arg-type]

    def bulk(self) -> NDArray[np.bool_]:
        """Which frames are not far from the rest in energy, as a failed calculation is."""
        low, high = np.quantile(self.energies, [0.05, 0.95])
        reach = FAR_EV + 3 * (high - low)
        return (low - reach <= self.energies) & (self.energies <= high + reach)

    def _arrays(self) -> dict[str, Any]:
        arrays = self.positions, self.energies, self.forces, self.groups
        return {name: x for name, x in zip(ARRAYS, arrays, strict=True) if x is not None}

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
        return cls(tuple(record["numbers"]), *map(arrays.get, ARRAYS))  # type: ignore[arg-type]
