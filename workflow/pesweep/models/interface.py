"""What a kind of model provides. With these it can be trained, stored, checked and exported.

    settings --create--> architecture --encode--> inputs --predictor--> energy

All lengths are in bohr, and all energies in eV.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pesweep.data.dataset import Dataset, Floats
from pesweep.data.pairs import Outputs, Pairs, Prediction, evaluate_in_parts
from pesweep.errors import PesweepError
from pesweep.settings import Strict

if TYPE_CHECKING:
    from pesweep.models.model import Model, Weights

MAX_STACK_NUMBERS = 8192  # of a model's work space in C: half the 128 kB that any thread has


class ModelSize(NamedTuple):
    """Rough sizes, known before any data are, from which time and memory are estimated."""

    parameters: int
    inputs: int  # numbers that describe one frame
    frame_seconds: float  # to evaluate one frame's energy on one core


class CTemplate(NamedTuple):
    """Jinja source for some C99, and the values to fill it with."""

    source: str
    values: dict[str, Any]


class ModelSettings(Strict):
    """A kind of model, and what a user may set for it.

    Each field is a key of `pesweep fit --set`, and an axis of a campaign. The module that holds
    a subclass must import quickly, since every config is composed from it.
    """

    kind: ClassVar[str]  # its name in configs, paths and model files
    title: ClassVar[str]  # its name in tables and figures
    is_linear: ClassVar[bool] = False  # in its parameters, so that one solve fits it
    dives_steeply: ClassVar[bool] = False  # where atoms meet, so that its wall needs an inner one
    protocol_keys: ClassVar[tuple[str, ...]] = ()  # fields that a campaign fixes, and never sweeps

    @classmethod
    @abstractmethod
    def architecture_type(cls) -> type[Architecture]:
        """The class that these settings build."""

    @abstractmethod
    def size(self, atoms: int) -> ModelSize:
        """About how large the model is for a molecule of this many atoms."""

    @classmethod
    def recipe(cls, numbers: tuple[int, ...], labels: int) -> dict[str, Any]:
        """The settings that suit these atoms and this many training labels, if not the defaults."""
        return {}

    def unused(self) -> set[str]:
        """The fields that have no effect, given the others."""
        return set()

    def check_molecule(self, name: str, atoms: int) -> None:
        """Raise a ValueError if the model would be too large for the molecule called `name`."""

    @classmethod
    def solver_for(cls, optimizer: str) -> str:
        """The optimiser that runs where the user asked for `optimizer`."""
        return "direct" if cls.is_linear else optimizer

    def engine_for(self, solver: str, atoms: int, wanted: str) -> str:
        """Which engine runs `solver`, where the user asked for `wanted`. All run on "blas"."""
        return "blas"


class Encoding(Protocol):
    """A model's inputs at some frames. They have no parameters, so a fit makes them once."""

    values: Floats  # (frames, inputs)

    def along(self, displacements: Floats) -> Floats:
        """How displacements (frames, motions, atoms × 3) change them: (motions, frames, inputs)."""

    def forces(self, d_energy_d_values: Floats) -> Floats:
        """Forces (frames, atoms, 3), from the energy's derivatives (frames, inputs)."""


class Architecture(ABC):
    """All of a model but its weights. It is a frozen dataclass of values that JSON can hold."""

    numbers: tuple[int, ...]  # the atomic numbers, in order

    @classmethod
    @abstractmethod
    def create(cls, settings: ModelSettings, training: Dataset) -> Self:
        """Build it from its own kind of settings. It may take its scales from the training set."""

    @abstractmethod
    def settings(self) -> ModelSettings:
        """The settings that it was built from."""

    @abstractmethod
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of each array of weights, in the order of the parameters."""

    @abstractmethod
    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Weights to start training from."""

    @abstractmethod
    def encode(self, frames: Pairs) -> Encoding:
        """The inputs of some frames, from their positions or their distances."""

    @abstractmethod
    def predictor(self, model: Model, forces: bool) -> Predictor:
        """What evaluates a model of this architecture, with or without its derivatives."""

    def output_scale(self, deviation_ev: float) -> float:
        """What to multiply the output by, for training energies of this standard deviation."""
        return deviation_ev

    def offset_name(self) -> str:
        """The array of weights that shifts every energy alike. By default it is the last."""
        return list(self.shapes())[-1]

    def c_template(self, weights: dict[str, Floats]) -> CTemplate:
        """C for an ensemble, whose `weights` each have a leading axis for the member.

        It defines `static double networks(const Frame *frame, Slopes *slopes)`, which returns the
        sum of the `MEMBERS` outputs and adds its derivatives to `slopes`: see `pes.c.jinja`.
        """
        raise PesweepError(f"a {self.settings().title} model cannot be exported to C")


class Predictor(ABC):
    """One model's energy, and its derivatives by the inputs and by the parameters."""

    def __init__(self, model: Model, forces: bool) -> None:
        self.model = model
        self.forces = forces

    @abstractmethod
    def evaluate(self, inputs: Floats) -> Prediction:
        """Energies (frames,), and with `forces` their derivatives by the `inputs`."""

    @abstractmethod
    def jacobian(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Floats:
        """The derivatives, by the parameters, of cotangent × energy + tangent · ∂energy/∂inputs.

        Args:
            inputs: (frames, inputs).
            cotangents: (frames,), the factor of each energy.
            tangents: (frames, inputs), or None where forces play no part.

        Returns:
            (frames, parameters).
        """

    def gradient(self, inputs: Floats, cotangents: Floats, tangents: Floats | None) -> Floats:
        """The sum of `jacobian` over the frames: (parameters,)."""
        return self.jacobian(inputs, cotangents, tangents).sum(0)

    def outputs(self, frames: Pairs) -> Outputs:
        """The "energy" of some frames, and with `forces` their "forces"."""
        encoding = self.model.architecture.encode(frames)
        energies, derivatives = self.evaluate(encoding.values)
        if derivatives is None:
            return {"energy": energies}
        return {"energy": energies, "forces": encoding.forces(derivatives)}

    def __call__(self, positions: Floats) -> Prediction:
        """Energies of positions (frames, atoms, 3), and with `forces` the forces."""
        atoms = len(self.model.architecture.numbers)
        outputs = evaluate_in_parts(self.outputs, atoms, positions)
        return outputs["energy"], outputs.get("forces")
