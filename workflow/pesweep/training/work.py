"""The arithmetic in a fit. Unlike its time, it is the same on every machine."""

from dataclasses import dataclass
from math import inf, sqrt

from pesweep.data.pairs import count_internal_motions
from pesweep.models.interface import ModelSize

MAX_PARAMETERS = 12_000  # the normal matrix and its factor then take 2.3 GB
MAX_NUMBERS = 2**27  # in the model's inputs and their slopes, which are kept: 1 GiB

# On one core of the machine in `docs/performance.md`.
FLOP_SECONDS = 1.4e-11  # in the normal matrix and its factor
JACOBIAN_SECONDS = 2e-9  # for each entry of a row that is drawn
OVERHEAD_SECONDS = 1e-3
PASSES = 9  # an iteration evaluates each frame about this often, with a backward pass as two
# On one core of a Zen 3 processor, with AVX2.
SOAP_PARAMETER_SECONDS = 8e-9
# A frame's gradient in float32 takes this many times as long as its energy in float64.
SOAP_FORCE_PASSES = 3.5
SOAP_ENERGY_PASSES = 1.6


def usual_seconds(frames: int) -> float:
    """A member's time where none is given: 2 minutes for 5,000 frames, growing as their root."""
    return 60 * min(10, max(0.25, 2 * sqrt(frames / 5000)))


def usual_soap_seconds(frames: int, atoms: int) -> float:
    """As `usual_seconds`, where a frame counts as one for each three atoms."""
    return usual_seconds(frames * atoms // 3)


def soap_step_seconds(size: ModelSize, batch: int, forces: bool) -> float:
    """An estimate of the time of one of SOAP's steps on one core, from the sizes alone."""
    passes = SOAP_FORCE_PASSES if forces else SOAP_ENERGY_PASSES
    return SOAP_PARAMETER_SECONDS * size.parameters + passes * batch * size.frame_seconds + 5e-5


def max_frames(inputs: int, atoms: int, forces: bool) -> int:
    """How many training frames least squares can hold, for a model with this many inputs."""
    rows = 1 + count_internal_motions(atoms) if forces else 1
    return MAX_NUMBERS // (rows * inputs)


@dataclass(frozen=True)
class Work:
    """One iteration of least squares, for a model of this `size` on this many training `frames`."""

    size: ModelSize
    frames: int
    atoms: int
    forces: bool
    rows_per_parameter: float | None

    @property
    def rows(self) -> int:
        """The residuals: each frame's energy, and perhaps its force along each internal motion."""
        if self.forces:
            return self.frames * (1 + count_internal_motions(self.atoms))
        return self.frames

    @property
    def drawn_rows(self) -> float:
        """The rows that go into the normal matrix."""
        return min(self.rows, self.size.parameters * (self.rows_per_parameter or inf))

    @property
    def flops(self) -> float:
        """The operations to sum the normal matrix and factor it, once."""
        return (self.drawn_rows + self.size.parameters / 3) * self.size.parameters**2

    @property
    def seconds(self) -> float:
        """An estimate of its time on one core, from the sizes alone."""
        frame_seconds = self.size.frame_seconds * (3 if self.forces else 1)
        jacobian_seconds = JACOBIAN_SECONDS * self.size.parameters + frame_seconds
        return (
            OVERHEAD_SECONDS
            + FLOP_SECONDS * self.flops
            + PASSES * self.frames * frame_seconds
            + (self.drawn_rows + self.rows / 10) * jacobian_seconds  # leverages take every row
        )

    def iterations_within(self, flops: float) -> int:
        """How many iterations `flops` pay for. It is at least two, to have a first half."""
        return int(max(2, flops / self.flops))
