"""The two plain `Encoding`s: a frame's pair distances, or its coordinates."""

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Pairs


class Distances:
    """Inputs that are the pair distances, in bohr."""

    def __init__(self, frames: Pairs) -> None:
        self._frames = frames
        self.values = frames.distances

    def along(self, displacements: Floats) -> Floats:
        """How displacements (frames, motions, atoms × 3) change them: (motions, frames, pairs)."""
        return (displacements @ self._frames.wilson().mT).transpose(1, 0, 2)

    def forces(self, d_energy_d_values: Floats) -> Floats:
        """Forces (frames, atoms, 3), from the energy's derivatives (frames, pairs)."""
        return self._frames.forces(d_energy_d_values)


class Coordinates:
    """Inputs that are the Cartesian coordinates, in bohr. The model must ignore rigid motions."""

    def __init__(self, frames: Pairs) -> None:
        self._shape = frames.positions.shape
        self.values = frames.positions.reshape(self._shape[0], 3 * self._shape[1])

    def along(self, displacements: Floats) -> Floats:
        """The displacements (frames, motions, atoms × 3), with the motions first."""
        return displacements.transpose(1, 0, 2)

    def forces(self, d_energy_d_values: Floats) -> Floats:
        """Forces (frames, atoms, 3), from the energy's derivatives (frames, atoms × 3)."""
        return -d_energy_d_values.reshape(self._shape)
