"""One fit of a campaign. Its path and its table columns follow from its spec."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pesweep.campaign.paths import axes_path, number_label
from pesweep.campaign.surfaces.axes import AXES
from pesweep.fitting.spec import FitSpec
from pesweep.training.budget import MAX_SPLIT

# An axis stays out of the path at this value, so that adding it moves no existing result.
UNSAID = {
    "model": "schnet",
    "optimizer": "adam",
    "width": 8,
    "basis": "gaussian",
    "subtract": "none",
    "members": 1,
    "ridge": 0.0,
}


@dataclass(frozen=True)
class Fit:
    """A `spec`, for the system of this name."""

    system: str
    spec: FitSpec

    @cached_property
    def axes(self) -> dict[str, Any]:
        """The value of every axis, or None where it does not apply."""
        settings = self.spec.in_effect() | {"optimizer": self.spec.solver}
        return {axis: settings.get(axis) for axis in AXES}

    @cached_property
    def setting(self) -> str:
        """What its path has in common with those of its fellows on the other partitions."""
        shown = {axis: x for axis, x in self.axes.items() if x not in (None, UNSAID.get(axis))}
        return axes_path({axis: number_label(value) for axis, value in shown.items()})

    @property
    def name(self) -> str:
        """Its folder, under the system's fits."""
        return f"{self.setting}/partition={self.spec.partition}"

    @property
    def method(self) -> str:
        """Its model and optimiser in words, such as "PIP-NN (LM)"."""
        title = self.spec.model.title
        if self.spec.solver == "lm":
            return f"{title} (LM)"
        if self.spec.solver == "soap" and self.spec.model.solver_for("adam") != "soap":
            return f"{title} (SOAP)"
        if self.spec.solver == "adam" and self.spec.model.kind != UNSAID["model"]:
            return f"{title} (Adam)"
        return title

    @property
    def steps(self) -> int:
        """The most steps or iterations that each member may take."""
        return self.spec.iterations[0] if self.spec.iterations else 1

    @property
    def max_members(self) -> int:
        """The most members that its ensemble may come to have."""
        return MAX_SPLIT * self.spec.members if self.spec.least_gain else self.spec.members
