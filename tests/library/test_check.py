"""The dynamics check, and the shipped potentials that the accurate recipe made."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import ase.io
import numpy as np
import pytest

import pesweep
from command_line import command
from molecules import BOHR, water, water_surface
from pesweep.checks import holes, report, stationary, trajectories
from pesweep.checks.asymptotes import find_asymptotes
from pesweep.checks.dmc import run_dmc
from pesweep.checks.holes import find_holes
from pesweep.checks.monitor import Monitor
from pesweep.checks.report import Check
from pesweep.data.dataset import Dataset, named_targets
from pesweep.data.geometry import cartesian
from pesweep.data.pairs import Pairs
from pesweep.files import RESOURCES
from pesweep.potentials.domain import Domain
from pesweep.potentials.fitted import FittedPotential

KNOWN = json.loads((Path(__file__).parent / "check_values.json").read_text())
DIMER = Path(__file__).parent / "water_dimer"


@dataclass(frozen=True)
class Surface:
    """A potential whose `function` gives the energies and forces of positions."""

    function: object
    domain: Domain

    @property
    def numbers(self):
        return self.domain.numbers

    def predict(self, positions, forces):
        energies, all_forces = self.function(positions)
        return energies, all_forces if forces else None


def of_distances(function, numbers, frames):
    """The surface whose `function` gives energies and slopes, trained on `frames`."""

    def of_positions(positions):
        pairs = Pairs(positions)
        energies, slopes = function(pairs.distances)
        return energies, pairs.forces(slopes)

    data = Dataset(numbers, frames, named_targets(*of_positions(frames)))
    return Surface(of_positions, Domain.of(data))


def with_term(sound, term):
    """`sound`, plus the energies and slopes that `term` gives for the distances."""

    def function(positions):
        energies, forces = sound.predict(positions, True)
        pairs = Pairs(positions)
        added, slopes = term(pairs.distances)
        return energies + added, forces + pairs.forces(slopes)

    return Surface(function, sound.domain)


def well(centre, depth, width=0.3):
    """A Gaussian in the sorted distances."""

    def term(distances):
        offsets = distances - np.take(centre, distances.argsort().argsort())
        energies = -depth * np.exp(-(offsets**2).sum(1) / width**2)
        return energies, -2 * offsets / width**2 * energies[:, None]

    return term


def shipped_h3():
    return FittedPotential.load(RESOURCES / "h3/potential.npz")


def holed(centre, depth, width=0.3):
    return with_term(shipped_h3(), well(centre, depth, width))


def sound_water(frames=200):
    return Surface(water_surface, Domain.of(water(frames)))


def morse(lengths, depth, stiffness):
    def function(distances):
        decay = np.exp(-stiffness * (distances - lengths))
        return (depth * (1 - decay) ** 2).sum(1), 2 * depth * stiffness * decay * (1 - decay)

    return function


def hydrogen_molecule():
    frames = np.zeros((40, 2, 3))
    frames[:, 1, 2] = np.linspace(0.9, 6, 40)
    return of_distances(morse(1.4, 4.75, 1.03), (1, 1), frames)


def thermal_molecule(atoms, frames):
    """Springs between all atoms, with the minimum at 0 eV, sampled at 500 K."""
    rng = np.random.default_rng(0)
    sites = 2.8 * np.array(list(np.ndindex(3, 3, 4)))[:atoms]
    sites += rng.normal(0, 0.2, sites.shape)
    rest = Pairs(sites[None])
    wilson, depth, stiffness = rest.wilson()[0], 1.0, 0.5
    curvatures, modes = np.linalg.eigh(2 * depth * stiffness**2 * wilson.T @ wilson)
    amplitudes = rng.normal(size=(frames, 3 * atoms - 6)) * np.sqrt(0.043 / curvatures[6:])
    positions = sites + (amplitudes @ modes[:, 6:].T).reshape(frames, atoms, 3)
    return of_distances(morse(rest.distances[0], depth, stiffness), (6,) * atoms, positions)


@pytest.fixture
def brief(monkeypatch):
    """Every part of the check, at a fraction of its length."""
    monkeypatch.setattr(holes, "CANDIDATES", 200)
    monkeypatch.setattr(holes, "WALKERS", 15)
    monkeypatch.setattr(holes, "BOTTOMING_STEPS", 60)
    monkeypatch.setattr(stationary, "MAX_STARTS", 2)
    monkeypatch.setattr(trajectories, "STEPS", 100)
    monkeypatch.setattr(report, "run_dmc", lambda found, rng, _: run_dmc(found, rng, 50, 100))


def written(check, folder):
    """The JSON, read strictly, and the reason for each doubtful frame."""
    check.write(folder)
    facts = json.loads((folder / "check.json").read_text(), parse_constant=pytest.fail)
    words = (folder / "doubtful.extxyz").read_text().split()
    return facts, [word.removeprefix("reason=") for word in words if word.startswith("reason=")]


@pytest.mark.parametrize(("name", "channels"), [("h3", 1), ("clh2", 2)])
def test_the_shipped_potentials_are_fit_for_dynamics(name, channels):
    check, known = pesweep.check(RESOURCES / f"{name}/potential.npz"), KNOWN[name]
    assert check.passed and str(check).startswith("Passed")
    assert check.holes.deepest_ev == 0
    assert check.holes.lowest_ev <= check.stationary[0].energy_ev
    assert [one.flat for one in check.asymptotes] == [True] * channels
    assert len(check.trajectories.exits) < 10
    assert check.trajectories.drifts_mev.max() < 0.5

    *bonds, _, barrier = known["saddle"].values()
    saddle = min(check.stationary, key=lambda point: abs(point.energy_ev - barrier))
    assert (saddle.kind, saddle.energy_ev) == ("saddle", pytest.approx(barrier, abs=1e-3))
    distances = np.sort(Pairs(saddle.positions[None]).distances[0])
    assert distances == pytest.approx([*sorted(bonds), sum(bonds)], abs=0.005)
    assert check.stationary[0].frequencies_cm[-1] == pytest.approx(4401, abs=15)  # as in free H2


@pytest.mark.parametrize("name", ["h3", "clh2"])
def test_a_plain_scan_finds_no_hole_in_them_either(name):
    potential = FittedPotential.load(RESOURCES / f"{name}/potential.npz")
    rng = np.random.default_rng(0)
    shortest = potential.domain.pair_range()[0]
    bonds = np.exp(rng.uniform(np.log(shortest[:2] / 2), np.log(25), (100_000, 2)))
    positions = cartesian(np.column_stack([bonds, rng.uniform(0, np.pi, len(bonds))]))
    share = (Pairs(positions).distances / shortest).min(1)
    energies, _ = potential.predict(positions, False)
    assert energies.min() > -0.012
    assert energies[share < 0.7].min() > potential.domain.energies_ev[1]


@pytest.mark.parametrize(
    ("sound", "centre", "depth", "width"),
    [
        (sound_water, (0.85, 0.95, 1.4), 100, 0.3),
        (sound_water, (0.8, 1.8, 2.3), 40, 0.3),
        (shipped_h3, (2.5, 3, 4), 5, 0.3),
        (shipped_h3, (7, 12, 15), 8, 1),
    ],
    ids=["all squeezed", "one pair squeezed", "within the data", "far apart"],
)
def test_a_planted_hole_is_found(sound, centre, depth, width):
    found = find_holes(with_term(sound(), well(centre, depth, width)), np.random.default_rng(0))
    distances = np.sort(Pairs(found.positions).distances)
    assert abs(distances - centre).max(1).min() < 0.15


def test_a_hole_fails_the_check_and_is_written_without_a_label(brief, tmp_path):
    potential = holed((1.8, 1.8, 3.2), 3)
    check = Check.of(potential)
    facts, reasons = written(check, tmp_path)
    first = ase.io.read(tmp_path / "doubtful.extxyz", 0)
    assert (facts["passed"], facts["holes"]["count"]) == (False, 1)
    assert (first.info["reason"], first.calc) == ("hole", None)
    assert np.sort(first.get_all_distances()[np.triu_indices(3, 1)]) == pytest.approx(
        BOHR * np.array([1.8, 1.8, 3.2]), abs=0.05
    )
    assert "left_range" in reasons

    bottom = potential.predict(first.positions[None] / BOHR, False)[0][0]
    depth = facts["lowest_training_ev"] - bottom
    assert facts["holes"]["lowest_ev"] == pytest.approx(bottom)
    assert facts["holes"]["deepest_ev"] == pytest.approx(depth)
    assert str(check).startswith(f"FAILED: 1 hole found, down to {depth:.3g} eV below")


@pytest.mark.parametrize("has_hole", [False, True])
def test_the_command_points_to_doubtful_geometries_only_if_there_are_some(
    has_hole, brief, monkeypatch, tmp_path, capsys
):
    potential = holed((1.8, 1.8, 3.2), 3) if has_hole else shipped_h3()
    monkeypatch.setattr(trajectories, "STEP_FS", 1e-3)  # too short to leave the training range
    monkeypatch.setattr(FittedPotential, "load", lambda path: potential)
    monkeypatch.setattr("pesweep.commands.check.usual_effort", lambda _: 1.0)
    code, printed = command(capsys, "check", tmp_path / "a.npz")
    assert code == int(has_hole)
    assert bool((tmp_path / "a_check/doubtful.extxyz").read_text()) == has_hole
    assert ("Geometries to compute" in printed) == has_hole


@pytest.mark.parametrize("seed", [0, 1])
def test_the_hole_in_a_fit_of_the_water_dimer_is_found(seed):
    potential = FittedPotential.load(DIMER / "holed.npz")
    known = potential.predict(ase.io.read(DIMER / "hole.xyz").positions[None] / BOHR, False)[0][0]
    assert known < potential.domain.energies_ev[0] - 5
    assert find_holes(potential, np.random.default_rng(seed)).energies[0] < known + 0.5


def test_a_deep_hole_does_not_hide_a_shallow_one():
    both = with_term(holed((7, 12, 15), 50, 1), well((1.8, 1.8, 3.2), 1))
    found = find_holes(both, np.random.default_rng(0))
    expected = np.array([[7, 12, 15], [1.8, 1.8, 3.2]])
    assert np.sort(Pairs(found.positions).distances) == pytest.approx(expected, abs=0.1)


def test_a_wall_that_levels_off_is_a_hole_although_it_is_not_below_the_data():
    sound = hydrogen_molecule()

    def capped(positions):
        energies, forces = sound.predict(positions, True)
        close = Pairs(positions).distances[:, 0] < 0.8
        return np.where(close, 1.0, energies), np.where(close[:, None, None], 0, forces)

    found = find_holes(replace(sound, function=capped), np.random.default_rng(0))
    assert set(found.energies) == {1.0}
    assert (found.deepest_ev, found.lowest_squeezed_ev) == (0, 1.0)


@pytest.mark.parametrize(
    "finder", ["search", "run_dmc", "find_stationary_points", "run_trajectories"]
)
def test_a_hole_counts_whichever_part_meets_it(finder, brief, monkeypatch):
    sound = sound_water()
    potential = with_term(sound, well((1.81, 1.81, 2.86), 2, 0.05))
    for name in {"search", "run_dmc", "find_stationary_points", "run_trajectories"} - {finder}:
        part = getattr(report, name)
        monkeypatch.setattr(report, name, lambda _, *rest, part=part: part(Monitor(sound), *rest))
    monkeypatch.setattr(report, "measure_accuracy", lambda _: report.Accuracy(0.0, 1.0))
    check = Check.of(potential)
    assert not check.passed
    assert check.holes.lowest_ev == check.holes.energies[0] == pytest.approx(-2081.5, abs=0.01)
    assert all(point.energy_ev > check.holes.floor_ev for point in check.stationary)


def test_a_hole_along_an_asymptote_counts(brief, monkeypatch):
    def far_dip(distances):
        return np.where(distances.max(1) > 33, -1.0, 0), 0 * distances

    monkeypatch.setattr(report, "search", lambda monitor, rng: None)
    monkeypatch.setattr(report, "find_stationary_points", lambda monitor, rng: [])
    check = Check.of(with_term(shipped_h3(), far_dip))
    assert check.holes.deepest_ev == pytest.approx(1, abs=0.01)


def test_a_sloping_asymptote_is_found():
    def coulomb(distances):
        return (27.2114 / distances).sum(1), -27.2114 / distances**2

    charged = with_term(shipped_h3(), coulomb)
    (found,) = find_asymptotes(charged, np.random.default_rng(0))
    expected = 2 * 27_211.4 * (1 / found.from_bohr - 1 / found.to_bohr)
    assert not found.flat
    assert found.distance_spread_mev == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("mass_scale", [1.0, 0.25])
def test_diffusion_gives_the_zero_point_energy_of_a_morse_oscillator(mass_scale):
    hartree, reduced_mass = 27.211386, mass_scale * 1837.15 / 2
    quantum = hartree * 1.03 * np.sqrt(2 * 4.75 / hartree / reduced_mass)
    exact = quantum / 2 - quantum**2 / (16 * 4.75)
    run = run_dmc(Monitor(hydrogen_molecule()), np.random.default_rng(0), 1000, 1500, mass_scale)
    assert run.ground_state_ev == pytest.approx(exact, rel=0.01)
    assert 0 < run.error_ev < 0.01 * exact


def test_walkers_that_fall_are_written_and_give_no_ground_state(brief, tmp_path):
    check = Check.of(with_term(sound_water(), well((1.81, 2.4, 3.3), 6, 0.2)))
    facts, reasons = written(check, tmp_path)
    assert facts["dmc"]["fallen"] > 0 and facts["dmc"]["ground_state_ev"] is None
    assert {"hole", "fallen_walker"} <= set(reasons)
    assert check.potential.predict(check.diffusion.fallen, False)[0].max() < check.holes.floor_ev
    assert check.potential.predict(check.diffusion.walkers, False)[0].min() > check.holes.floor_ev


def test_a_flat_surface_fails(brief, tmp_path):
    data = water(200)
    flat = Surface(lambda x: (np.full(len(x), data.energies.mean()), 0 * x), Domain.of(data))
    check = Check.of(flat)
    facts, _ = written(check, tmp_path)
    assert (facts["passed"], facts["holes"]["count"]) == (False, 0)
    assert facts["accuracy"]["rmse_ev"] == pytest.approx(data.energies.std(), rel=0.01)
    assert str(check).startswith("FAILED: the fit is not clearly better than a constant")


@pytest.mark.parametrize(("atoms", "frames"), [(12, 15), (30, 1000)])
def test_a_minimum_far_below_thermal_frames_is_no_hole(atoms, frames, brief, tmp_path):
    check = Check.of(thermal_molecule(atoms, frames))
    facts, _ = written(check, tmp_path)
    assert facts["lowest_training_ev"] > 0.3
    assert facts["passed"]
    assert facts["holes"]["lowest_ev"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("atoms", [3, 9, 30])
@pytest.mark.parametrize("frames", [20, 1000])
def test_the_margin_reaches_the_bottom_of_a_well_sampled_at_constant_energy(atoms, frames):
    rng, modes = np.random.default_rng(0), 3 * atoms - 6
    floors = []
    for _ in range(20):
        phase_space = rng.normal(size=(frames, 2 * modes)) ** 2
        energies = 0.1 * modes * phase_space[:, :modes].sum(1) / phase_space.sum(1)
        limits = np.array([energies.min(), energies.max()])
        domain = Domain((6,) * atoms, None, limits, None, energies)
        floors.append(energies.min() - domain.well_margin())
    assert max(floors) < 0
    assert np.median(floors) > -0.1 * modes * (0.25 if frames == 1000 else 1)


def test_a_conformer_that_the_data_lack_is_not_squeezed():
    """The data are of a stretched O-C-O chain, which folds at no cost until its ends touch."""

    def chain(distances):
        energies, slopes = morse(2.7, 4.0, 1.0)(distances[:, [0, 2]])
        repulsion = 100 * np.exp(-2 * distances[:, 1])
        return energies + repulsion, np.insert(slopes, 1, -2 * repulsion, axis=1)

    rng = np.random.default_rng(0)
    frames = np.outer([-2.7, 0, 2.7], [0, 0, 1]) + rng.normal(0, 0.1, (200, 3, 3))
    potential = of_distances(chain, (8, 6, 8), frames)
    folded = np.array([[2.7, 0.7 * potential.domain.pair_range()[0, 1], 2.7]])
    assert chain(folded)[0] < np.median(potential.domain.example_energies_ev)
    assert len(find_holes(potential, rng).positions) == 0


def test_a_diatomic_passes(brief, tmp_path):
    check = Check.of(hydrogen_molecule())
    assert written(check, tmp_path)[0]["passed"]
    assert check.stationary[0].frequencies_cm == pytest.approx([4408], abs=3)


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_few_training_frames_give_a_verdict(frames, brief, tmp_path):
    check = Check.of(sound_water(frames))
    facts, _ = written(check, tmp_path)
    assert facts["holes"]["lowest_ev"] == pytest.approx(-2079.5, abs=1e-3)
    assert facts["accuracy"]["beats_constant"] == (frames > 1)
    assert str(check).startswith("Passed" if facts["passed"] else "FAILED")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("beyond_bohr", [0, 4])
@pytest.mark.parametrize("value", [np.nan, -np.inf, -1e300, 1e300, np.inf])
def test_wild_values_give_a_verdict_and_valid_json(value, beyond_bohr, brief, tmp_path):
    def wild(distances):
        energies = np.where(distances.max(1) > beyond_bohr, value, 0.0)
        return energies, energies[:, None] + 0 * distances

    check = Check.of(with_term(sound_water(), wild))
    facts, reasons = written(check, tmp_path)
    is_hole = not value > 0
    assert ("hole" in reasons) == is_hole
    if np.isnan(value):
        assert facts["holes"]["undefined"] > 0 and "not a number" in str(check)
    assert facts["passed"] == (beyond_bohr > 0 and not is_hole)
    assert str(check).startswith("Passed" if facts["passed"] else "FAILED")
