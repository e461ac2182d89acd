"""An earlier model that a fit goes on from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pesweep.data.dataset import Floats
from pesweep.files import under
from pesweep.fingerprint import file_sha256
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.potential import Term
from pesweep.potentials.repulsions import NuclearRepulsion, Wall


@dataclass(frozen=True)
class Start:
    """A model file, as far as a later fit needs it.

    Attributes:
        path: The file.
        sha256: Its hash.
        potential: As it was before any refit, since a refit has seen the test set.
        held_out: The positions of its "validation" and "test" frames, in bohr.
    """

    path: Path
    sha256: str
    potential: FittedPotential
    held_out: dict[str, Floats]

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model file."""
        potential, _, arrays = FittedPotential.load_with_extras(path)
        held_out = under("held_out", arrays)
        return cls(path, file_sha256(path), before_refit(potential, arrays), held_out)

    @property
    def baseline(self) -> tuple[Term, ...]:
        """The terms that its ensemble was fitted on top of. The wall follows the new data."""
        return tuple(term for term in self.potential.added if not isinstance(term, Wall))

    def fixed_settings(self) -> dict[str, Any]:
        """The flat settings that a fit from here cannot change."""
        ensemble = self.potential.ensemble
        model = ensemble.architecture.settings()
        screenings = [x.screening for x in self.baseline if isinstance(x, NuclearRepulsion)]
        return {
            "model": model.kind,
            **model.model_dump(exclude=model.unused()),
            "subtract": screenings[0] if screenings else "none",
            "members": len(ensemble.members),
            "least_gain": None,  # further members would have nothing to start from
        }


def before_refit(potential: FittedPotential, arrays: dict[str, Any]) -> FittedPotential:
    """The potential that was scored, from the `arrays` of its file. Without a refit, itself."""
    members = range(len(potential.ensemble.members))
    weights = [under(f"before_refit/{member}", arrays) for member in members]
    if not weights[0]:
        return potential
    return potential.with_ensemble(potential.ensemble.with_weights(weights))
