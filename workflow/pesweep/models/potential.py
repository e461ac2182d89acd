"""What a fit yields: the mean of its models, plus the repulsion that was subtracted."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.files import prefixed, read_arrays, under, write_arrays
from pesweep.models.model import Model, Prediction, architecture_type
from pesweep.models.repulsion import repulsion


@dataclass(frozen=True)
class Potential:
    members: tuple[Model, ...]  # they differ only in their weights
    subtract: str = "none"

    def predict(
        self, positions: Floats, forces: bool, predictor: Callable[..., Any] = Model.predictor
    ) -> Prediction:
        """Energies in eV of positions in bohr, and forces in eV/bohr if asked for."""
        energies, pulls = zip(*(predictor(m, forces)(positions) for m in self.members), strict=True)
        exact = repulsion(self.subtract, self.members[0].architecture.numbers, positions)
        return np.mean(energies, 0) + exact[0], np.mean(pulls, 0) + exact[1] if forces else None

    def uncertainty(self, positions: Floats) -> Floats:
        """The standard deviation of the members' energies in eV. A lone model has none: NaN."""
        if len(self.members) == 1:
            return np.full(len(positions), np.nan)
        return np.std([m.predictor(False)(positions)[0] for m in self.members], axis=0, ddof=1)

    def save(self, path: Path, record: dict[str, Any], arrays: dict[str, Any]) -> None:
        """Write it, with whatever else is known about its fit."""
        first = self.members[0]
        own = {
            "model": first.kind,
            "architecture": asdict(first.architecture),
            "scale_ev": first.scale_ev,
            "mean_ev": first.mean_ev,
            "members": len(self.members),
            "subtract": self.subtract,
        }
        for index, member in enumerate(self.members):
            arrays = arrays | prefixed(f"weights/{index}", member.weights)
        write_arrays(path, own | record, arrays)

    @classmethod
    def load(cls, path: Path, weights: str = "weights") -> Self:
        record, arrays = read_arrays(path)
        sizes = {
            k: tuple(x) if isinstance(x, list) else x for k, x in record["architecture"].items()
        }
        kind, scaling = record["model"], (record["scale_ev"], record["mean_ev"])
        net = architecture_type(kind)(**sizes)
        each = (under(f"{weights}/{index}", arrays) for index in range(record["members"]))
        return cls(tuple(Model(kind, net, member, *scaling) for member in each), record["subtract"])
