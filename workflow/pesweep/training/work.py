"""The arithmetic in a least-squares fit. Unlike its time, it is the same on every machine."""

from dataclasses import dataclass
from math import inf


def internal_motions(atoms: int) -> int:
    return max(1, 3 * atoms - 6)


@dataclass(frozen=True)
class Work:
    parameters: int
    frames: int
    atoms: int
    forces: bool
    rows_per_parameter: float | None

    @property
    def rows(self) -> int:
        return self.frames * (1 + internal_motions(self.atoms) * self.forces)

    @property
    def flops(self) -> float:
        """To sum the normal matrix and factor it, once."""
        drawn = min(self.rows, self.parameters * (self.rows_per_parameter or inf))
        return (drawn + self.parameters / 3) * self.parameters**2

    def iterations(self, most: int, teraflops: float | None, members: int) -> int:
        """For each member. It gets two at least, so that it has a first half."""
        return int(min(most, max(2, 1e12 * (teraflops or inf) / members / self.flops)))
