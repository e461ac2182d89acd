"""Whether a fit has learnt anything. A flat surface has no holes, but is of no use."""

from dataclasses import dataclass

import numpy as np

from pesweep.checks.monitor import Checkable

MAX_ERROR_RATIO = 0.5  # of the fit's error to a constant's


@dataclass(frozen=True)
class Accuracy:
    """The errors on the training frames that a model keeps.

    Attributes:
        rmse_ev: The fit's root-mean-square error.
        constant_rmse_ev: That of the best constant, which is the energies' standard deviation.
    """

    rmse_ev: float
    constant_rmse_ev: float

    @property
    def beats_constant(self) -> bool:
        """Whether the fit's error is clearly the smaller."""
        return self.rmse_ev < MAX_ERROR_RATIO * self.constant_rmse_ev


def measure_accuracy(potential: Checkable) -> Accuracy:
    """Compare `potential` with the true energies of the frames in its domain."""
    true = potential.domain.example_energies_ev
    fitted, _ = potential.predict(potential.domain.examples_bohr, False)
    return Accuracy(float(np.sqrt(np.mean((fitted - true) ** 2))), float(true.std()))
