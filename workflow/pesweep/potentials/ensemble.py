"""The mean of one or more models, as a potential."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from typing_extensions import override

from pesweep.data.pairs import Outputs, Pairs
from pesweep.files import prefixed, under
from pesweep.models.interface import CTemplate, Predictor
from pesweep.models.model import Model, Weights
from pesweep.models.registry import settings_type
from pesweep.potentials.potential import Arrays, Record, Term


class Ensemble(Term):
    """The mean of its `members`, which differ only in their weights."""

    kind = "ensemble"

    def __init__(self, members: Sequence[Model]) -> None:
        self.members = tuple(members)
        self.architecture = self.members[0].architecture
        self._predictors: dict[bool, list[Predictor]] = {}
        for member in self.members:
            shapes = {name: values.shape for name, values in member.weights.items()}
            if shapes != self.architecture.shapes():
                raise ValueError("its weights do not fit its architecture")

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or another process, makes its own predictors: they hold raw addresses."""
        return type(self), (self.members,)

    @property
    @override
    def numbers(self) -> tuple[int, ...]:
        return self.architecture.numbers

    def with_weights(self, weights: Sequence[Weights]) -> Self:
        """An ensemble of the same architecture, with a member for each set of `weights`."""
        return type(self)([replace(self.members[0], weights=each) for each in weights])

    @override
    def evaluate(self, frames: Pairs, wanted: Collection[str]) -> Outputs:
        forces = "forces" in wanted
        if forces not in self._predictors:
            self._predictors[forces] = [member.predictor(forces) for member in self.members]
        encoding = self.architecture.encode(frames)
        results = [predictor.evaluate(encoding.values) for predictor in self._predictors[forces]]
        energies, derivatives = zip(*results, strict=True)
        count = len(self.members)
        mean = sum(energies[1:], energies[0]) / count
        outputs = {"energy": mean}
        if forces:
            outputs["forces"] = encoding.forces(sum(derivatives[1:], derivatives[0]) / count)
        if "variance" in wanted and count > 1:
            deviations = np.array(energies).T - mean[:, None]
            outputs["variance"] = np.vecdot(deviations, deviations) / (count - 1)
        return outputs

    @override
    def stored(self) -> tuple[Record, Arrays]:
        record = {
            "model": self.architecture.settings().kind,
            "architecture": asdict(self.architecture),  # type: ignore[call-overload]
            "scale_ev": self.members[0].scale_ev,
            "mean_ev": self.members[0].mean_ev,
            "members": len(self.members),
        }
        arrays: Arrays = {}
        for index, member in enumerate(self.members):
            arrays |= prefixed(f"weights/{index}", member.weights)
        return record, arrays

    @classmethod
    @override
    def restored(cls, numbers: tuple[int, ...], record: Record, arrays: Arrays) -> Self:
        fields = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in record["architecture"].items()
        }
        architecture = settings_type(record["model"]).architecture_type()(**fields)
        scaling = record["scale_ev"], record["mean_ev"]
        weights = (under(f"weights/{index}", arrays) for index in range(record["members"]))
        return cls([Model(architecture, each, *scaling) for each in weights])

    @override
    def c_template(self) -> CTemplate:
        weights = {
            name: np.array([member.weights[name] for member in self.members], float)
            for name in self.architecture.shapes()
        }
        networks = self.architecture.c_template(weights)
        around = Path(__file__).with_name("ensemble.c.jinja").read_text()
        values = {
            "members": len(self.members),
            "scale": float(self.members[0].scale_ev),
            "mean": float(self.members[0].mean_ev),
        }
        source = around.replace("{# the model's own template #}\n", networks.source)
        return CTemplate(source, networks.values | values)
