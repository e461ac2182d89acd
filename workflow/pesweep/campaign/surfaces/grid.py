"""One typed description of a fit. Its path, its table columns and its fingerprint all follow."""

from dataclasses import dataclass, fields

from pesweep.campaign.tasks import axes_path, number_label
from pesweep.training.budget import MAX_SPLIT

MODEL_NAMES = {"schnet": "SchNet", "pipnn": "PIP-NN", "pip": "PIP"}


@dataclass(frozen=True, kw_only=True)
class Fit:
    """An axis stays out of the path at its default here, so a new one moves no existing result.

    It is None where it does not apply.
    """

    system: str
    model: str = "schnet"
    optimizer: str = "adam"
    activation: str | None = None
    blocks: int | None = None
    width: int | None = 8
    basis: str | None = "gaussian"
    basis_size: int | None = None
    degree: int | None = None
    layers: str | None = None
    decay_bohr: float | None = None
    subtract: str = "none"
    wall: float | None = None
    train_size: int | None = None
    members: int | None = 1
    least_gain: float | None = None
    ridge: float | None = 0.0
    huber: float | None = None
    emphasis_ev: float | None = None
    rho: float
    partition: int

    @property
    def name(self) -> str:
        values = {axis: getattr(self, axis.name) for axis in fields(self)[1:]}
        shown = {axis.name: x for axis, x in values.items() if x not in (None, axis.default)}
        return axes_path({axis: number_label(value) for axis, value in shown.items()})

    @property
    def setting(self) -> str:
        """What it has in common with its fellows on the other partitions."""
        return self.name.rpartition("/")[0]

    @property
    def most_members(self) -> int:
        return (self.members or 1) * (MAX_SPLIT if self.least_gain else 1)

    @property
    def method(self) -> str:
        suffix = {"lm": " (LM)", "adam": " (Adam)" * (self.model != "schnet")}
        return MODEL_NAMES[self.model] + suffix.get(self.optimizer, "")
