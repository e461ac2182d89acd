"""The optimisers' constants."""

from typing import Annotated, Any, Literal

from pydantic import Field

from pesweep.settings import Adam, Count, Fraction, NonNegative, Nullable, Positive, Several, Strict

SOAP_KEYS = "soap_batch", "soap_rate", "weight_decay"


class TrainingProtocol(Strict):
    """How an optimiser runs. The defaults for Adam are those of the SchNet study.

    Attributes:
        batch: Frames in each of Adam's steps.
        rate: Adam's first learning rate. It falls by the factor `decay` every `decay_steps`.
        validate_every: Adam's or SOAP's steps between validations.
        precision: That of the Numba and PyTorch engines. All else is in float64.
        weight_average: The decay of a running average of Adam's weights, which is then kept.
        rows_per_parameter: How many rows Levenberg-Marquardt draws for its normal matrix.
        soap_batch: Frames in each of SOAP's steps. None leaves it to `soap_frames`.
        soap_rate: SOAP's highest learning rate.
        weight_decay: Each of SOAP's steps shrinks the weights by this times its rate.
    """

    batch: Annotated[Count, Field(le=65_536)] = 32
    rate: Positive = 1e-3
    decay: Annotated[Positive, Field(le=1)] = 0.96
    decay_steps: Count = 100_000
    validate_every: Count = 1_000
    precision: Literal["float32", "float64"] = "float32"
    weight_average: Annotated[Fraction | None, Nullable] = None
    rows_per_parameter: Annotated[Annotated[Positive, Field(ge=2)] | None, Nullable] = 2.0
    adam: Adam = Adam()
    soap_batch: Annotated[Annotated[Several, Field(le=256)] | None, Nullable] = None
    soap_rate: Positive = 0.0065
    weight_decay: Annotated[NonNegative, Field(le=1)] = 0.0

    def soap_frames(self, forces: bool) -> int:
        """SOAP's batch. A frame without forces says less, so by default there are more of those."""
        return self.soap_batch or (4 if forces else 16)

    def used_by(self, optimizer: str) -> dict[str, Any]:
        """Those of these values that bear on "adam", "soap", "lm" or "direct"."""
        if optimizer == "adam":
            return self.model_dump(exclude={"rows_per_parameter", *SOAP_KEYS})
        if optimizer == "soap":
            return self.model_dump(include={"validate_every", "precision", *SOAP_KEYS})
        if optimizer == "lm":
            return self.model_dump(include={"rows_per_parameter"})
        return {}
