"""A fit's errors, and whether it is of any use."""

from dataclasses import dataclass
from math import inf

import numpy as np

from pesweep.data.dataset import Dataset, Floats
from pesweep.fitting.result import FitResult
from pesweep.fitting.split import scored_training_frames
from pesweep.potentials.potential import Potential
from pesweep.units import ANGSTROM_PER_BOHR

LARGE_FORCES = 0.95  # the quantile of |component| above which a force counts as large
MAX_SHARE_OF_CONSTANT = 0.5  # a held-out RMSE must be below this share of a constant's
FORCE_SCORES = (
    *(f"force_{kind}_mev_bohr" for kind in ("mae", "rmse", "max_error", "large_bias")),
    *(f"force_{kind}_mev_angstrom" for kind in ("mae", "rmse")),
)
MIN_STEPS = {
    "lm": 10,
    "adam": 1000,
    "soap": 200,
    "direct": 1,
}  # with fewer, training has hardly begun

Errors = tuple[Floats, Floats | None]  # as `errors_mev` gives them


@dataclass(frozen=True)
class Assessment:
    """How good a fit is.

    Attributes:
        errors: What `summarise` gives, for "train", "validation" and "test".
        problems: A sentence for each reason why the fit should not be used. It passes without any.
        test_errors: Those of each test frame.
    """

    errors: dict[str, dict[str, float]]
    problems: list[str]
    test_errors: Errors


def errors_mev(potential: Potential, data: Dataset) -> Errors:
    """Fit minus reference: energies in meV, and forces in meV/bohr where the data have them."""
    energies, forces = potential.predict(data.positions, data.forces is not None)
    energy_errors = 1000 * (energies - data.energies)
    if forces is None or data.forces is None:
        return energy_errors, None
    return energy_errors, 1000 * (forces - data.forces)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))


def summarise(potential: Potential, data: Dataset) -> dict[str, float]:
    """The errors on some frames, each with its unit in its name. Forces count by component."""
    return _summary(errors_mev(potential, data), data)


def _summary(errors: Errors, data: Dataset) -> dict[str, float]:
    energy, force = errors
    summary = {
        "frames": len(data),
        "rmse_mev": _rms(energy),
        "mae_mev": float(abs(energy).mean()),
        "max_error_mev": float(abs(energy).max()),
        "mean_error_mev": float(energy.mean()),
    }
    if force is None or data.forces is None:
        return summary
    large = abs(data.forces) >= np.quantile(abs(data.forces), LARGE_FORCES)
    mae = float(abs(force).mean())
    return summary | {
        "force_mae_mev_bohr": mae,
        "force_rmse_mev_bohr": _rms(force),
        "force_max_error_mev_bohr": float(abs(force).max()),
        # Below 0, large forces come out weak.
        "force_large_bias_mev_bohr": float((force * np.sign(data.forces))[large].mean()),
        "force_mae_mev_angstrom": mae / ANGSTROM_PER_BOHR,
        "force_rmse_mev_angstrom": _rms(force) / ANGSTROM_PER_BOHR,
    }


def assess(result: FitResult) -> Assessment:
    """Score a fit on each part of its data, as it was before any refit."""
    parts = {name: result.data[frames] for name, frames in result.frames._asdict().items()}
    parts["train"] = result.data[scored_training_frames(result.data, result.frames)]
    by_frame = {name: errors_mev(result.scored, part) for name, part in parts.items()}
    errors = {name: _summary(by_frame[name], part) for name, part in parts.items()}
    errors["train"]["frames"] = len(result.frames.train)
    problems = _beside_a_constant(result, errors) + _hardly_begun(result)
    return Assessment(errors, problems, by_frame["test"])


def _beside_a_constant(result: FitResult, errors: dict[str, dict[str, float]]) -> list[str]:
    """The constant is the mean training energy, and its forces are zero."""
    frames = result.frames
    held_out = result.data[np.append(frames.validation, frames.test)]

    def pooled(name: str) -> float:
        parts = errors["validation"], errors["test"]
        return float(np.sqrt(sum(x["frames"] * x[name] ** 2 for x in parts) / len(held_out)))

    constant = result.data.energies[frames.train].mean()
    found = [("energy", "meV", pooled("rmse_mev"), 1000 * _rms(held_out.energies - constant))]
    if held_out.forces is not None and result.spec.rho < inf:
        size = 1000 * _rms(held_out.forces) / ANGSTROM_PER_BOHR
        found.append(("force", "meV/Å", pooled("force_rmse_mev_angstrom"), size))
    return [
        f"The fit hardly beats a constant, if at all: its held-out {name} RMSE is {ours:,.4g} "
        f"{unit}, and a constant's is {theirs:,.4g}."
        for name, unit, ours, theirs in found
        if not ours < MAX_SHARE_OF_CONSTANT * theirs
    ]


def _hardly_begun(result: FitResult) -> list[str]:
    steps = max(history.step for history in result.histories)
    needed = MIN_STEPS[result.spec.solver]
    if result.continued or steps >= needed:
        return []
    word = "iteration(s)" if result.spec.solver == "lm" else "step(s)"
    return [f"Training has hardly begun: it took {steps:,} {word}, and needs {needed:,} or more."]
