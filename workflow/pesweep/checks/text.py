"""A check in words, made from the same facts as its JSON so that the two cannot differ."""

from collections.abc import Iterator
from typing import Any

from pesweep.checks.accuracy import MAX_ERROR_RATIO
from pesweep.checks.asymptotes import FLAT_MEV
from pesweep.checks.holes import MAX_HOLES

MAX_POINTS_SHOWN = 12

Facts = dict[str, Any]


def check_in_words(formula: str, facts: Facts) -> str:
    """The report on the molecule `formula`, from `Check.as_dict()`. Its verdict comes first."""
    lines = [
        _verdict(facts),
        f"{formula}, trained from {facts['lowest_training_ev']:.4f} to "
        f"{facts['highest_training_ev']:.4f} eV",
        _accuracy(facts["accuracy"]),
        *_holes(facts["holes"]),
        *_diffusion(facts["dmc"]),
        *_asymptotes(facts["asymptotes"]),
        *_stationary_points(facts["stationary_points"]),
        *_trajectories(facts["trajectories"]),
    ]
    if facts["effort"] < 1:
        lines.append(
            f"This model is slow, so it had {facts['effort']:.0%} of the walkers and trajectories. "
            "--whole gives it all."
        )
    return "\n".join(lines)


def point_in_words(point: Facts) -> tuple[str, str]:
    """The shortest distances in bohr and the frequencies in cm⁻¹, of a point in `check.json`."""
    atoms = len(point["positions_angstrom"])
    shortest = sorted(point["distances_bohr"].items(), key=lambda pair: pair[1])[:atoms]
    distances = [f"{name} {distance:.4f}" for name, distance in shortest]
    modes = [f"{-x:.0f}i" if x < 0 else f"{x:.0f}" for x in point["frequencies_cm"]]
    return ", ".join(distances), ", ".join(modes)


def faults_in_words(facts: Facts) -> str:
    """Each reason why a check failed, from `Check.as_dict()`. It is empty if the check passed."""
    holes = facts["holes"]
    faults = []
    if not facts["accuracy"]["beats_constant"]:
        faults.append("the fit is not clearly better than a constant on its own training frames")
    if holes["count"]:
        found = f"{_hole_count(holes)} found"
        if holes["deepest_ev"] > 0:
            found += f", down to {holes['deepest_ev']:.3g} eV below the lowest training energy"
        faults.append(found)
    return "; ".join(faults)


def _verdict(facts: Facts) -> str:
    if facts["passed"]:
        return "Passed: no hole was found, and the fit follows its training data."
    return f"FAILED: {faults_in_words(facts)}."


def _hole_count(holes: Facts) -> str:
    if holes["count"] == 1:
        return "1 hole"
    if holes["count"] == MAX_HOLES:
        return f"{MAX_HOLES} or more holes"
    return f"{holes['count']} holes"


def _accuracy(accuracy: Facts) -> str:
    line = (
        f"Training frames: the RMSE is {1000 * accuracy['rmse_ev']:.4g} meV, and a constant's is "
        f"{1000 * accuracy['constant_rmse_ev']:.4g}."
    )
    if not accuracy["beats_constant"]:
        line += f" It should be under {MAX_ERROR_RATIO:.0%} of that."
    return line


def _holes(holes: Facts) -> Iterator[str]:
    or_more = " or more" if holes["count"] == MAX_HOLES else ""
    yield f"Holes: {holes['count'] or 'none'}{or_more} found."
    yield (
        f"  The lowest energy met is {holes['lowest_ev']:.4f} eV, "
        f"and a hole is below {holes['floor_ev']:.4f}."
    )
    yield (
        "  With two atoms squeezed together, it is "
        f"{holes['lowest_squeezed_ev']:.4f} eV, and a hole is below "
        f"{holes['squeezed_floor_ev']:.4f}."
    )
    if holes["undefined"]:
        yield f"  At {holes['undefined']:,} geometries, the energy or a force is not a number."


def _diffusion(dmc: Facts) -> Iterator[str]:
    yield f"Diffusion Monte Carlo: {dmc['walkers']} walkers, {dmc['steps']} steps."
    if dmc["fallen"]:
        yield f"  {dmc['fallen']:,} fell into holes, and were replaced."
    else:
        yield (
            "  None fell into a hole. The ground state is at roughly "
            f"{dmc['ground_state_ev']:.3f} ± {dmc['error_ev']:.3f} eV."
        )


def _asymptotes(asymptotes: list[Facts]) -> Iterator[str]:
    if not asymptotes:
        yield "Asymptotes: none, as the data do not dissociate."
        return
    yield "Asymptotes:"
    for one in asymptotes:
        verdict = "flat" if one["flat"] else f"NOT FLAT within {FLAT_MEV:g} meV"
        yield (
            f"  {one['fragments']}, {one['from_bohr']:.1f} to {one['to_bohr']:.1f} bohr: varies by "
            f"{one['distance_spread_mev']:.2f} meV with distance and "
            f"{one['orientation_spread_mev']:.2f} with orientation; {verdict}"
        )


def _stationary_points(points: list[Facts]) -> Iterator[str]:
    if not points:
        yield "Stationary points: none found."
        return
    yield "Stationary points:"
    for point in points[:MAX_POINTS_SHOWN]:
        distances, modes = point_in_words(point)
        yield f"  {point['kind']} at {point['energy_ev']:.4f} eV"
        yield f"    {distances} bohr"
        yield f"    {modes} cm⁻¹"
    if len(points) > MAX_POINTS_SHOWN:
        yield f"  and {len(points) - MAX_POINTS_SHOWN} higher ones"


def _trajectories(runs: Facts) -> Iterator[str]:
    yield (
        f"Trajectories: {runs['count']} of {runs['length_fs']:g} fs, "
        f"at a total energy of {runs['total_ev']:.4f} eV."
    )
    yield (
        f"  The drift is {runs['median_drift_mev']:.2g} meV, and at most "
        f"{runs['largest_drift_mev']:.2g}. {runs['left_range_share']:.0%} left the training range, "
        f"and {runs['dissociated_share']:.0%} more dissociated."
    )
