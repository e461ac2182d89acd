"""What a fit yields: the mean of its models, plus the repulsions beside them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction, from_distances
from pesweep.errors import PesweepError
from pesweep.files import DamagedFileError, prefixed, read_arrays, under, write_arrays
from pesweep.models.model import Model, architecture_type
from pesweep.models.predictor import Predictor
from pesweep.potentials.domain import Domain
from pesweep.potentials.repulsion import WALL_STIFFNESS, repulsion, wall

STORED = "distances_bohr", "energies_ev", "examples_bohr", "example_energies_ev"


@dataclass(frozen=True)
class FittedPotential:
    members: tuple[Model, ...]  # they differ only in their weights
    subtract: str
    domain: Domain
    wall: float | None = None  # where it starts, as a share of the shortest training distances

    def __getstate__(self) -> dict[str, Any]:
        """A copy, or another process, makes its own predictors: they hold raw addresses."""
        return {name: x for name, x in vars(self).items() if name != "_predictors"}

    @property
    def numbers(self) -> tuple[int, ...]:
        return self.domain.numbers

    @cached_property
    def _predictors(self) -> Callable[[bool], list[Predictor]]:
        return cache(lambda forces: [member.predictor(forces) for member in self.members])

    @cached_property
    def wall_terms(self) -> tuple[Floats, float]:
        """Each pair's start, and the height."""
        starts = (self.wall or 0) * self.domain.pair_range()[0]
        return starts, WALL_STIFFNESS * float(np.ptp(self.domain.energies_ev))

    def baseline(self, distances: Floats) -> tuple[Floats, Floats]:
        """The energies and slopes that are added to every member's."""
        energies, slopes = wall(*self.wall_terms, distances)
        if self.subtract == "none":
            return energies, slopes
        exact = repulsion(self.subtract, self.numbers, distances)
        return energies + exact[0], slopes + exact[1]

    def by_member(self, distances: Floats, forces: bool) -> Prediction:
        """Each member's energies, and with `forces` the slopes of their mean."""
        encoded = self.members[0].architecture.encode(distances)
        each, pulls = zip(
            *(p.evaluate(encoded.values) for p in self._predictors(forces)), strict=True
        )
        energies, added = self.baseline(distances)
        slopes = added + encoded.backward(sum(pulls) / len(pulls)) if forces else None
        return np.array(each) + energies, slopes

    def at_distances(self, distances: Floats, forces: bool) -> Prediction:
        each, slopes = self.by_member(distances, forces)
        return each.mean(0), slopes

    def predict(self, positions: Floats, forces: bool) -> Prediction:
        """Energies in eV of positions in bohr, and forces in eV/bohr if asked for."""
        surface = partial(self.at_distances, forces=forces)
        return from_distances(surface, len(self.numbers), positions, forces)

    def uncertainty(self, positions: Floats) -> Floats:
        """The standard deviation of the members' energies in eV. A lone model has none: NaN."""
        if len(self.members) == 1:
            return np.full(len(positions), np.nan)

        def spread(distances: Floats) -> Prediction:
            return self.by_member(distances, False)[0].std(0, ddof=1), None

        return from_distances(spread, len(self.numbers), positions, False)[0]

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
            "wall": self.wall,
        }
        arrays = arrays | prefixed("domain", {name: getattr(self.domain, name) for name in STORED})
        for index, member in enumerate(self.members):
            arrays = arrays | prefixed(f"weights/{index}", member.weights)
        write_arrays(path, own | record, arrays)

    @classmethod
    def load(cls, path: Path, weights: str = "weights") -> Self:
        try:
            return cls._from(*read_arrays(path), weights)
        except OSError as error:
            raise PesweepError(f"{path}: {error.strerror}") from None
        except (DamagedFileError, LookupError, TypeError, ValueError, AttributeError) as error:
            cause = error.__cause__ or error
            raise PesweepError(f"{path} is not a pesweep model, or is damaged: {cause!r}") from None

    @classmethod
    def _from(cls, record: dict[str, Any], arrays: dict[str, Any], weights: str) -> Self:
        sizes = {
            k: tuple(x) if isinstance(x, list) else x for k, x in record["architecture"].items()
        }
        kind, scaling = record["model"], (record["scale_ev"], record["mean_ev"])
        net = architecture_type(kind)(**sizes)
        each = (under(f"{weights}/{index}", arrays) for index in range(record["members"]))
        members = tuple(Model(kind, net, member, *scaling) for member in each)
        for member in members:
            if {name: x.shape for name, x in member.weights.items()} != net.shapes():
                raise ValueError("its weights do not fit its architecture")
        domain = Domain(net.numbers, **under("domain", arrays))
        return cls(members, record["subtract"], domain, record["wall"])
