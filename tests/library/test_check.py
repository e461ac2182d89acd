"""The dynamics check, and the shipped potentials that the accurate recipe made."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import ase.io
import numpy as np
import pytest

import pesweep
from pesweep.checks.asymptotes import find_asymptotes
from pesweep.checks.holes import find_holes
from pesweep.checks.report import Check
from pesweep.data.geometry import cartesian
from pesweep.data.pairs import Pairs
from pesweep.files import RESOURCES
from pesweep.potentials.fitted import FittedPotential

KNOWN = json.loads((Path(__file__).parent / "check_values.json").read_text())
H3 = RESOURCES / "h3/potential.npz"


@dataclass(frozen=True)
class Holed(FittedPotential):
    """With a Gaussian well in the sorted distances."""

    centre: tuple = ()
    depth: float = 0.0
    width: float = 0.3

    def baseline(self, distances):
        energies, slopes = super().baseline(distances)
        offsets = distances - np.take(self.centre, distances.argsort().argsort())
        well = -self.depth * np.exp(-(offsets**2).sum(1) / self.width**2)
        return energies + well, slopes - 2 * offsets / self.width**2 * well[:, None]


def holed(centre, depth, width=0.3):
    sound = FittedPotential.load(H3)
    return Holed(sound.members, sound.subtract, sound.domain, None, centre, depth, width)


@pytest.mark.parametrize(("name", "channels"), [("h3", 1), ("clh2", 2)])
def test_the_shipped_potentials_are_fit_for_dynamics(name, channels):
    check, known = pesweep.check(RESOURCES / f"{name}/potential.npz"), KNOWN[name]
    assert check.passed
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
    potential, rng = (
        FittedPotential.load(RESOURCES / f"{name}/potential.npz"),
        np.random.default_rng(0),
    )
    shortest = potential.domain.pair_range()[0]
    bonds = np.exp(rng.uniform(np.log(shortest[:2] / 2), np.log(25), (100_000, 2)))
    positions = cartesian(np.column_stack([bonds, rng.uniform(0, np.pi, len(bonds))]))
    share, energies = (
        (Pairs(positions).distances / shortest).min(1),
        potential.predict(positions, False)[0],
    )
    assert energies.min() > -0.012
    assert energies[share < 0.7].min() > potential.domain.energies_ev[1]


@pytest.mark.parametrize(
    ("centre", "depth", "width"),
    [
        ((0.55, 0.7, 0.9), 30, 0.3),
        ((0.5, 4, 4.2), 15, 0.3),
        ((2.5, 3, 4), 5, 0.3),
        ((7, 12, 15), 8, 1),
    ],
    ids=["all squeezed", "one pair squeezed", "within the data", "far apart"],
)
def test_a_planted_hole_is_found(centre, depth, width):
    holes = find_holes(holed(centre, depth, width), np.random.default_rng(0))
    found = np.sort(Pairs(holes.positions).distances)
    assert abs(found - centre).max(1).min() < 0.15


def test_a_hole_fails_the_check_and_is_written_without_a_label(tmp_path):
    check = Check.of(holed((1.8, 1.8, 3.2), 3))
    check.write(tmp_path)
    first = ase.io.read(tmp_path / "doubtful.extxyz", 0)
    assert not json.loads((tmp_path / "check.json").read_text())["passed"]
    assert (first.info["reason"], first.calc) == ("hole", None)
    assert np.sort(first.get_all_distances()[np.triu_indices(3, 1)]) == pytest.approx(
        0.529177 * np.array([1.8, 1.8, 3.2]), abs=0.05
    )
    assert len(check.trajectories.exits) > 0


def test_a_sloping_asymptote_is_found():
    charged = replace(FittedPotential.load(H3), subtract="coulomb")
    (found,) = find_asymptotes(charged, np.random.default_rng(0))
    expected = 2 * 27_211.4 * (1 / found.from_bohr - 1 / found.to_bohr)
    assert not found.flat
    assert found.distance_spread_mev == pytest.approx(expected, rel=0.03)
