"""Geometries of one molecule with their labels, in bohr and eV."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pesweep.files import read_arrays, write_arrays
from pesweep.fingerprint import fingerprint

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

FAR_EV = 20.0
# Each target's name, and the name of its array in a file, which gives its unit. A dataset slices,
# joins, hashes and stores whatever is listed here.
TARGETS = {
    "energy": "energies_ev",  # (frames,)
    "forces": "forces_ev_bohr",  # (frames, atoms, 3)
}


@dataclass(frozen=True)
class ElectronicState:
    """A molecule's total charge in e, and its spin multiplicity 2S + 1. None is "not stated"."""

    charge: int | None = None
    multiplicity: int | None = None

    def __str__(self) -> str:
        stated = [f"{name} {value}" for name, value in asdict(self).items() if value is not None]
        return ", ".join(stated) or "no stated charge or spin"

    def contradicts(self, other: "ElectronicState") -> bool:
        """Whether the two state different charges, or different multiplicities."""
        pairs = (self.charge, other.charge), (self.multiplicity, other.multiplicity)
        return any(None not in pair and pair[0] != pair[1] for pair in pairs)

    def completed_by(self, other: "ElectronicState") -> "ElectronicState":
        """This state, with whatever it leaves unstated taken from `other`."""
        stated = {name: value for name, value in asdict(self).items() if value is not None}
        return replace(other, **stated)


@dataclass(frozen=True)
class Dataset:
    """Frames of one molecule, with their atoms in one order.

    Attributes:
        numbers: The atomic numbers.
        positions: (frames, atoms, 3), in bohr.
        targets: The labels, by their names in `TARGETS`. Every dataset has an "energy".
        groups: (frames,). Frames with one number stay in one part of a partition.
        is_test: (frames,). The frames of a test set that the user gave, if there is one.
        state: The charge and spin that all the frames share.
    """

    numbers: tuple[int, ...]
    positions: Floats
    targets: Mapping[str, Floats]
    groups: Ints | None = None
    is_test: Bools | None = None
    state: ElectronicState = field(default_factory=ElectronicState)

    @property
    def energies(self) -> Floats:
        """(frames,), in eV."""
        return self.targets["energy"]

    @property
    def forces(self) -> Floats | None:
        """(frames, atoms, 3) in eV/bohr, or None if the data have no forces."""
        return self.targets.get("forces")

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, frames: NDArray[Any] | slice) -> "Dataset":
        """A copy of the frames that an array of indices, or a mask, selects."""
        return replace(
            self,
            positions=self.positions[frames],
            targets={name: values[frames] for name, values in self.targets.items()},
            groups=None if self.groups is None else self.groups[frames],
            is_test=None if self.is_test is None else self.is_test[frames],
        )

    def with_targets(self, **changes: Floats | None) -> Self:
        """The same frames with these targets replaced, or removed where they are None."""
        targets = {**self.targets, **changes}
        return replace(self, targets={name: x for name, x in targets.items() if x is not None})

    def bulk(self) -> Bools:
        """Which frames are not far from the rest in energy, as a failed calculation is."""
        low, high = np.quantile(self.energies, [0.05, 0.95])
        reach = FAR_EV + 3 * (high - low)
        return (low - reach <= self.energies) & (self.energies <= high + reach)

    def _arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"positions_bohr": self.positions}
        arrays |= {stored: self.targets.get(name) for name, stored in TARGETS.items()}
        arrays |= {"groups": self.groups, "is_test": self.is_test}
        return {name: values for name, values in arrays.items() if values is not None}

    def digest(self) -> str:
        """A hash of the points themselves, however they were made."""
        hashes = [hashlib.sha256(x.tobytes()).hexdigest() for x in self._arrays().values()]
        if self.state != ElectronicState():
            hashes.append(str(self.state))
        return fingerprint(self.numbers, hashes)

    def save(self, path: Path, **record: Any) -> None:
        """Write an `.npz` file, with `record` beside the dataset's own description."""
        record |= {"numbers": self.numbers, "digest": self.digest(), **asdict(self.state)}
        write_arrays(path, record, self._arrays())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        record, arrays = read_arrays(path)
        return cls(
            tuple(record["numbers"]),
            arrays["positions_bohr"],
            {name: arrays[stored] for name, stored in TARGETS.items() if stored in arrays},
            arrays.get("groups"),
            arrays.get("is_test"),
            ElectronicState(record.get("charge"), record.get("multiplicity")),
        )


def named_targets(energies: Floats, forces: Floats | None = None) -> dict[str, Floats]:
    """The `targets` of a dataset with energies in eV, and perhaps forces in eV/bohr."""
    if forces is None:
        return {"energy": energies}
    return {"energy": energies, "forces": forces}


def concatenate(parts: Sequence[Dataset]) -> Dataset:
    """The frames of datasets with the same atoms and targets, end to end and without groups."""
    first = parts[0]
    positions = np.concatenate([part.positions for part in parts])
    targets = {
        name: np.concatenate([part.targets[name] for part in parts]) for name in first.targets
    }
    return Dataset(first.numbers, positions, targets, state=first.state)
