"""A fitted SchNet as plain data."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pesweep.files import prefixed, read_arrays, under, write_arrays
from pesweep.models.schnet.architecture import Architecture, Weights


@dataclass(frozen=True)
class SchNet:
    """E = mean + scale · (the sum of the atoms' outputs), in eV, of positions in bohr."""

    architecture: Architecture
    weights: Weights
    scale_ev: float
    mean_ev: float

    def save(self, path: Path, record: dict[str, Any], arrays: dict[str, Any]) -> None:
        """Write the model, with whatever else is known about its fit."""
        own = {
            "model": "schnet",
            "architecture": asdict(self.architecture),
            "scale_ev": self.scale_ev,
            "mean_ev": self.mean_ev,
        }
        write_arrays(path, own | record, prefixed("weights", self.weights) | arrays)

    @classmethod
    def load(cls, path: Path, weights: str = "weights") -> Self:
        record, arrays = read_arrays(path)
        sizes = record["architecture"] | {"numbers": tuple(record["architecture"]["numbers"])}
        return cls(
            Architecture(**sizes), under(weights, arrays), record["scale_ev"], record["mean_ev"]
        )
