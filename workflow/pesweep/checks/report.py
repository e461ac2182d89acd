"""All the checks of one fit: as a verdict, as numbers, and as the geometries to compute next."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pesweep.checks import dmc, trajectories
from pesweep.checks.accuracy import Accuracy, measure_accuracy
from pesweep.checks.asymptotes import Asymptote, find_asymptotes
from pesweep.checks.dmc import Diffusion, run_dmc
from pesweep.checks.holes import DISTINCT, MAX_HOLES, Holes, holes_met, search
from pesweep.checks.monitor import Checkable, Monitor
from pesweep.checks.selection import most_varied
from pesweep.checks.stationary import Stationary, find_stationary_points
from pesweep.checks.text import check_in_words
from pesweep.checks.trajectories import Trajectories, run_trajectories
from pesweep.data.dataset import Floats
from pesweep.data.elements import formula, symbols
from pesweep.data.pairs import Pairs, pair_atoms
from pesweep.data.writing import write_frames
from pesweep.files import write_json
from pesweep.units import ANGSTROM_PER_BOHR

MIN_DMC_WALKERS = 40  # fewer would bias the ground state badly
MAX_FALLS_COMPARED = 2000  # in choosing which to write


@dataclass(frozen=True)
class Check:
    """Whether a potential is fit for dynamics, with the result of each part of the check.

    `holes` covers every energy that any of the parts met.
    """

    potential: Checkable
    effort: float
    accuracy: Accuracy
    holes: Holes
    diffusion: Diffusion
    asymptotes: list[Asymptote]
    stationary: list[Stationary]
    trajectories: Trajectories

    @classmethod
    def of(cls, potential: Checkable, seed: int = 0, effort: float = 1.0) -> Self:
        """Check `potential` with this share of the walkers. A `seed` always gives one result."""
        rng = np.random.default_rng(seed)
        monitor = Monitor(potential, effort)
        accuracy = measure_accuracy(monitor)
        search(monitor, rng)
        diffusion = run_dmc(monitor, rng, max(MIN_DMC_WALKERS, monitor.share_of(dmc.WALKERS)))
        asymptotes = list(find_asymptotes(monitor, rng))
        stationary = find_stationary_points(monitor, rng)
        runs = run_trajectories(monitor, rng, monitor.share_of(trajectories.COUNT))
        holes = holes_met(monitor)  # last, so that it sees what all the others met
        return cls(potential, effort, accuracy, holes, diffusion, asymptotes, stationary, runs)

    @property
    def passed(self) -> bool:
        """Whether the fit beats a constant and has no hole.

        A sloping asymptote does not fail it, since that may be real, as between ions.
        """
        return self.accuracy.beats_constant and not len(self.holes.positions)

    def as_dict(self) -> dict[str, Any]:
        """The contents of `check.json`. Energies are on the data's zero."""
        lowest, highest = self.potential.domain.energies_ev.tolist()
        holes, diffusion, runs = self.holes, self.diffusion, self.trajectories
        return {
            "atoms": symbols(self.potential.numbers),
            "passed": self.passed,
            "effort": self.effort,
            "lowest_training_ev": lowest,
            "highest_training_ev": highest,
            "accuracy": asdict(self.accuracy) | {"beats_constant": self.accuracy.beats_constant},
            "holes": {
                "count": len(holes.positions),
                "deepest_ev": holes.deepest_ev,
                "lowest_ev": holes.lowest_ev,
                "lowest_squeezed_ev": holes.lowest_squeezed_ev,
                "floor_ev": holes.floor_ev,
                "squeezed_floor_ev": holes.squeezed_floor_ev,
                "undefined": holes.undefined,
            },
            "dmc": {
                "walkers": len(diffusion.walkers),
                "steps": diffusion.steps,
                "step_fs": diffusion.step_fs,
                "fallen": len(diffusion.fallen),
                "ground_state_ev": diffusion.ground_state_ev,
                "error_ev": diffusion.error_ev,
            },
            "asymptotes": [_asymptote_as_dict(asymptote) for asymptote in self.asymptotes],
            "stationary_points": [self._point_as_dict(point) for point in self.stationary],
            "trajectories": {
                "count": len(runs.drifts_mev),
                "length_fs": trajectories.STEPS * trajectories.STEP_FS,
                "step_fs": trajectories.STEP_FS,
                "total_ev": runs.total_ev,
                "median_drift_mev": float(np.median(runs.drifts_mev)),
                "largest_drift_mev": float(runs.drifts_mev.max()),
                "dissociated_share": runs.dissociated / len(runs.drifts_mev),
                "left_range_share": len(runs.exits) / len(runs.drifts_mev),
            },
        }

    def doubtful(self) -> list[tuple[str, Floats]]:
        """The geometries to compute next, in bohr, (atoms, 3), each after the reason for it."""
        numbers = self.potential.numbers
        fallen = self.diffusion.fallen
        fallen = fallen[:: 1 + len(fallen) // MAX_FALLS_COMPARED]
        by_reason = {
            "hole": list(self.holes.positions),
            "fallen_walker": list(fallen[most_varied(numbers, fallen, MAX_HOLES, DISTINCT)]),
            "asymptote": [asymptote.worst for asymptote in self.asymptotes if not asymptote.flat],
            "left_range": list(self.trajectories.exits),
        }
        return [(reason, frame) for reason, frames in by_reason.items() for frame in frames]

    def write(self, folder: Path) -> None:
        """Write `check.json` and `doubtful.extxyz` in `folder`.

        The geometries carry no `energy`, so that a fit's guess can never pass for a label.
        """
        numbers = self.potential.numbers
        doubtful = self.doubtful()
        reasons = [reason for reason, _ in doubtful]
        frames = [frame for _, frame in doubtful]
        write_frames(
            folder / "doubtful.extxyz",
            np.tile(numbers, (len(frames), 1)),
            ANGSTROM_PER_BOHR * np.reshape(frames, (-1, len(numbers), 3)),
            {"reason": np.array(reasons)},
        )
        write_json(folder / "check.json", self.as_dict())

    def __str__(self) -> str:
        return check_in_words(formula(self.potential.numbers), self.as_dict())

    def _point_as_dict(self, point: Stationary) -> dict[str, Any]:
        elements = symbols(self.potential.numbers).split()
        atoms = [f"{element}{index}" for index, element in enumerate(elements, 1)]
        pairs = [f"{atoms[i]}-{atoms[j]}" for i, j in pair_atoms(len(atoms)).T]
        distances = Pairs(point.positions[None]).distances[0].tolist()
        return {
            "kind": point.kind,
            "energy_ev": point.energy_ev,
            "frequencies_cm": point.frequencies_cm,
            "distances_bohr": dict(zip(pairs, distances, strict=True)),
            "positions_angstrom": (ANGSTROM_PER_BOHR * point.positions).tolist(),
        }


def _asymptote_as_dict(asymptote: Asymptote) -> dict[str, Any]:
    facts = asdict(asymptote)
    del facts["worst"]
    return facts | {"flat": asymptote.flat}
