"""All the checks of one fit: as numbers, as text, and as the geometries to compute next."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pesweep.checks import trajectories
from pesweep.checks.asymptotes import FLAT_MEV, Asymptote, find_asymptotes
from pesweep.checks.holes import SQUEEZED, Holes, find_holes
from pesweep.checks.stationary import Stationary, find_stationary_points
from pesweep.data.elements import formula, symbols
from pesweep.data.pairs import Pairs, pair_atoms
from pesweep.data.writing import write_frames
from pesweep.files import write_json
from pesweep.potentials.fitted import FittedPotential
from pesweep.units import ANGSTROM_PER_BOHR

SHOWN = 12


@dataclass(frozen=True)
class Check:
    potential: FittedPotential
    holes: Holes
    asymptotes: list[Asymptote]
    stationary: list[Stationary]
    trajectories: trajectories.Trajectories

    @classmethod
    def of(cls, potential: FittedPotential, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        return cls(
            potential,
            find_holes(potential, rng),
            list(find_asymptotes(potential, rng)),
            find_stationary_points(potential, rng),
            trajectories.run_trajectories(potential, rng),
        )

    @property
    def passed(self) -> bool:
        """Whether no hole was found. A long-range slope may be real, as between ions."""
        return not len(self.holes.positions)

    def as_dict(self) -> dict[str, Any]:
        runs, holes = self.trajectories, self.holes
        return {
            "atoms": symbols(self.potential.numbers),
            "passed": self.passed,
            "lowest_training_ev": float(self.potential.domain.energies_ev[0]),
            "holes": {
                "count": len(holes.positions),
                "lowest_ev": holes.lowest_ev,
                "lowest_squeezed_ev": holes.lowest_squeezed_ev,
            },
            "asymptotes": [
                {k: x for k, x in asdict(one).items() if k != "worst"} | {"flat": one.flat}
                for one in self.asymptotes
            ],
            "stationary_points": [
                {
                    "kind": point.kind,
                    "energy_ev": point.energy_ev,
                    "frequencies_cm": point.frequencies_cm,
                    "distances_bohr": self._distances(point),
                    "positions_angstrom": (ANGSTROM_PER_BOHR * point.positions).tolist(),
                }
                for point in self.stationary
            ],
            "trajectories": {
                "count": trajectories.COUNT,
                "length_fs": trajectories.STEPS * trajectories.STEP_FS,
                "step_fs": trajectories.STEP_FS,
                "total_ev": runs.total_ev,
                "median_drift_mev": float(np.median(runs.drifts_mev)),
                "largest_drift_mev": float(runs.drifts_mev.max()),
                "dissociated_share": runs.dissociated / trajectories.COUNT,
                "left_range_share": len(runs.exits) / trajectories.COUNT,
            },
        }

    def _distances(self, point: Stationary) -> dict[str, float]:
        names = [f"{x}{i}" for i, x in enumerate(symbols(self.potential.numbers).split(), 1)]
        pairs = [f"{names[i]}-{names[j]}" for i, j in pair_atoms(len(names)).T]
        return dict(zip(pairs, Pairs(point.positions[None]).distances[0].tolist(), strict=True))

    def write(self, folder: Path) -> None:
        """The geometries carry no `energy`, so that a fit's guess can never pass for a label."""
        found = {
            "hole": list(self.holes.positions),
            "asymptote": [one.worst for one in self.asymptotes if not one.flat],
            "left_range": list(self.trajectories.exits),
        }
        numbers = self.potential.numbers
        frames = np.reshape([x for kind in found.values() for x in kind], (-1, len(numbers), 3))
        reasons = {"reason": np.repeat(list(found), [len(kind) for kind in found.values()])}
        each = np.tile(numbers, (len(frames), 1))
        write_frames(folder / "doubtful.extxyz", each, ANGSTROM_PER_BOHR * frames, reasons)
        write_json(folder / "check.json", self.as_dict())

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        facts, holes = self.as_dict(), self.holes
        lowest, highest = self.potential.domain.energies_ev
        yield f"{formula(self.potential.numbers)}, trained from {lowest:.4f} to {highest:.4f} eV"
        yield f"Holes: {len(holes.positions) or 'none'} found."
        yield (
            f"  The lowest energy met is {holes.lowest_ev:.4f} eV; with a distance under "
            f"{SQUEEZED} of its shortest in training, {holes.lowest_squeezed_ev:.4f} eV."
        )
        yield "Asymptotes:" + " none, as the data do not dissociate." * (not self.asymptotes)
        for one in self.asymptotes:
            yield (
                f"  {one.fragments}, {one.from_bohr:.1f} to {one.to_bohr:.1f} bohr: varies by "
                f"{one.distance_spread_mev:.2f} meV with distance and "
                f"{one.orientation_spread_mev:.2f} with orientation; "
                + ("flat" if one.flat else f"NOT FLAT within {FLAT_MEV:g} meV")
            )
        yield "Stationary points:" + " none found." * (not self.stationary)
        for point in facts["stationary_points"][:SHOWN]:
            distances, modes = point_in_words(point)
            yield "  {kind} at {energy_ev:.4f} eV".format(**point)
            yield f"    {distances} bohr\n    {modes} cm⁻¹"
        if len(self.stationary) > SHOWN:
            yield f"  and {len(self.stationary) - SHOWN} higher ones"
        yield (
            "Trajectories: {count} of {length_fs:g} fs, at a total energy of {total_ev:.4f} eV.\n"
            "  The drift is {median_drift_mev:.2g} meV, and at most {largest_drift_mev:.2g}. "
            "{left_range_share:.0%} left the training range, and {dissociated_share:.0%} more "
            "dissociated."
        ).format(**facts["trajectories"])


def point_in_words(point: dict[str, Any]) -> tuple[str, str]:
    """A stationary point's shortest distances, and its frequencies."""
    shortest = sorted(point["distances_bohr"].items(), key=lambda pair: pair[1])
    distances = [f"{name} {x:.4f}" for name, x in shortest[: len(point["positions_angstrom"])]]
    modes = [f"{abs(x):.0f}{'i' * (x < 0)}" for x in point["frequencies_cm"]]
    return ", ".join(distances), ", ".join(modes)
