"""All that decides a fit, besides its data."""

from collections.abc import Mapping
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from pesweep.errors import PesweepError
from pesweep.models.interface import ModelSettings
from pesweep.models.registry import MODELS, settings_type
from pesweep.settings import (
    Count,
    Index,
    NonNegative,
    Nullable,
    Numeric,
    Positive,
    Several,
    Size,
    Strict,
    listed,
    plain_errors,
    unknown_key,
)
from pesweep.training.protocol import TrainingProtocol

MAX_MEMBERS = 100
EngineChoice = Literal["auto", "numba", "torch", "schnetpack"]
Device = Literal["cpu", "cuda"]
# The settings that only some optimisers use. A linear model's optimiser is "direct".
OPTIMIZER_SETTINGS = {
    "members": ("adam", "soap", "lm"),
    "least_gain": ("lm",),
    "ridge": ("lm", "direct"),
    "huber": ("lm",),
    "emphasis_ev": ("soap", "lm", "direct"),
    "iterations": ("adam", "soap", "lm"),
    "teraflops": ("lm",),
    "minutes": ("adam", "soap", "lm"),
    "engine": ("adam", "soap"),
    "device": ("adam", "soap"),
}


class FitOptions(Strict):
    """The settings that any kind of model shares, and that a campaign can sweep.

    Attributes:
        optimizer: Adam, SOAP or Levenberg-Marquardt. A linear model is solved directly instead, and
            an equivariant network always takes SOAP.
        subtract: The nuclear repulsion that is taken out before the fit, and added back after.
        wall: A repulsive core starts at this share of the shortest training distances.
        train_size: Use only this many of the training frames.
        members: The size of the ensemble.
        least_gain: Early stopping: a member ends once doubling its iterations lowers its
            validation error by less than this share, and further members get what it leaves.
        ridge: The weight of the squared parameters in the loss.
        huber: Errors past this many times the median one count linearly.
        emphasis_ev: A frame this far above the lowest counts a quarter in the loss.
        rho: The weight of the energies against the forces. Infinity fits energies alone.
    """

    optimizer: Literal["adam", "soap", "lm"] = "adam"
    subtract: Literal["none", "coulomb", "zbl"] = "none"
    wall: Annotated[Annotated[Positive, Field(le=1)] | None, Nullable] = None
    train_size: Annotated[Several | None, Nullable] = None
    members: Annotated[Count, Field(le=MAX_MEMBERS)] = 1
    least_gain: Annotated[Annotated[Positive, Field(lt=1)] | None, Nullable] = None
    ridge: NonNegative = 0.0
    huber: Annotated[Positive | None, Nullable] = None
    emphasis_ev: Annotated[Positive | None, Nullable] = None
    rho: Annotated[float, Field(gt=0), Numeric] = inf


class FitSpec(FitOptions):
    """A whole fit. With the same data it gives the same model, unless it counts `minutes`.

    Attributes:
        model: The kind of model, and its own settings.
        train: Training frames, or below 1 their share. None takes all that are not held out.
        validation: Likewise. None takes a tenth, up to 5,000, and so does the test set.
        seed: Of the partition, the starting weights and the batches.
        partition: Which of that seed's partitions.
        iterations: Iterations or steps: one number for all members, or one for each, where 0 skips
            that member. None leaves them to the other limits, or else to the size of the data.
        teraflops: A FLOP budget for Levenberg-Marquardt, in 10¹² operations.
        minutes: A limit on the training time.
        refit: After scoring, train a quarter as long again, on the held-out frames too.
        engine: What trains a SchNet with Adam, or an equivariant network: the model's Numba kernel,
            or PyTorch.
        device: Where PyTorch computes. "auto" is a GPU if there is one.
        protocol: The optimisers' constants.
    """

    model: SerializeAsAny[ModelSettings]
    train: Annotated[Size | None, Nullable] = None
    validation: Annotated[Size | None, Nullable] = None
    seed: Index = 0
    partition: Index = 0
    iterations: Annotated[
        tuple[Index, ...] | None, BeforeValidator(lambda x: None if x is None else listed(x))
    ] = None
    teraflops: Annotated[Positive | None, Nullable] = None
    minutes: Annotated[Positive | None, Nullable] = None
    refit: bool = False
    engine: EngineChoice = "auto"
    device: Device | Literal["auto"] = "cpu"
    protocol: TrainingProtocol = TrainingProtocol()

    @model_validator(mode="after")
    def _check_iterations(self) -> Self:
        if self.iterations is None:
            return self
        if not any(self.iterations):
            raise ValueError("iterations: should be 1 or more")
        if len(self.iterations) not in (1, self.members):
            raise ValueError(
                f"iterations: has {len(self.iterations)} numbers, for {self.members} member(s)"
            )
        if len(self.iterations) > 1 and self.least_gain is not None:
            raise ValueError("least_gain: needs one number of iterations for all members")
        return self

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """The spec of flat settings as users write them: {"model": "pip", "degree": 4, ...}."""
        model_type = settings_type(settings["model"])
        owners: tuple[type[Strict], ...] = model_type, TrainingProtocol, cls
        known = [key for owner in owners for key in owner.model_fields if key != "protocol"]
        for key in settings:
            if key not in known:
                raise PesweepError(f"Cannot use these settings:\n  {key}: {_unknown(key, known)}")
        model, protocol, rest = (
            {key: value for key, value in settings.items() if key in owner.model_fields}
            for owner in owners
        )
        with plain_errors("these settings"):
            rest["model"] = model_type.model_validate(model)
            rest["protocol"] = TrainingProtocol.model_validate(protocol)
            return cls.model_validate(rest)

    @property
    def solver(self) -> str:
        """The optimiser that runs: "adam", "soap", "lm", or for a linear model "direct"."""
        return self.model.solver_for(self.optimizer)

    def in_effect(self) -> dict[str, Any]:
        """The flat settings that bear on this fit. `FitSpec.of` gives the same fit from them."""
        unused = {key for key, users in OPTIMIZER_SETTINGS.items() if self.solver not in users}
        if self.model.is_linear:
            unused.add("optimizer")
        settings = (
            {"model": self.model.kind}
            | self.model.model_dump(exclude=self.model.unused())
            | self.model_dump(exclude={"model", "protocol", *unused})
            | self.protocol.used_by(self.solver)
        )
        if "optimizer" in settings:
            settings["optimizer"] = self.solver
        return settings

    def normalised(self) -> Self:
        """The same fit, with the default in place of each setting that does not bear on it."""
        return self.of(self.in_effect())


def _unknown(key: str, known: list[str]) -> str:
    owners = [kind for kind, settings in MODELS.items() if key in settings.model_fields]
    if owners:
        return f"is a setting of {' and '.join(owners)}, and not of this model"
    return unknown_key(key, known)
