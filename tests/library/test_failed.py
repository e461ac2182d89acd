"""Failed calculations are left out and named. Extreme points that are real stay in."""

import numpy as np
import pytest

import pesweep
from molecules import extended_xyz, water, water_surface
from pesweep.data.dataset import Dataset, concatenate, named_targets
from pesweep.data.failed import failed_calculations
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading

ZERO_EV = -2079.5  # of `water_surface`
FEW = [7, 50, 120]
MANY = [frame for frame in range(200) if frame % 5 < 3]
MINIMUM = np.array([[[0, 0, 0], [1.43, 1.109594, 0], [-1.43, 1.109594, 0]]])


def failed(data):
    return np.flatnonzero(failed_calculations(data)).tolist()


def labelled(positions):
    return Dataset((8, 1, 1), positions, named_targets(*water_surface(positions)))


def relative(data, with_forces):
    forces = data.forces if with_forces else None
    return data.with_targets(energy=data.energies - ZERO_EV, forces=forces)


def diatomic(numbers, distances, energies):
    positions = np.zeros((len(distances), 2, 3))
    positions[:, 1, 2] = distances
    return Dataset(numbers, positions, named_targets(energies))


@pytest.mark.parametrize("frames", [[7], FEW, MANY], ids=["one", "few", "many"])
@pytest.mark.parametrize("value", [0, 1e10, -1e10, 9999, ZERO_EV + 60, ZERO_EV - 10])
@pytest.mark.parametrize("with_forces", [True, False])
def test_a_value_that_no_shape_explains(frames, value, with_forces):
    data = water(200) if with_forces else water(200).with_targets(forces=None)
    data.energies[frames] = value
    assert failed(data) == frames


def test_many_different_wild_values():
    data, rng = water(200), np.random.default_rng(0)
    frames = list(range(0, 200, 4))
    data.energies[frames] += rng.choice([-1, 1], 50) * rng.uniform(40, 900, 50)
    assert failed(data) == frames


@pytest.mark.parametrize("frames", [[7], FEW, MANY], ids=["one", "few", "many"])
def test_zeros_on_a_relative_scale(frames):
    data = relative(water(200), True)
    data.energies[frames] = data.forces[frames] = 0
    assert failed(data) == frames


def test_zeros_on_a_relative_scale_without_forces():
    data = relative(water(2000), False)
    data.energies[:400:10] = 0
    assert failed(data) == list(range(0, 400, 10))


def test_exact_zeros_of_different_shapes_need_no_near_neighbours():
    positions = np.random.default_rng(0).normal(0, 0.1, (300, 9, 3)) + 2 * np.eye(9, 3).cumsum(0)
    data = Dataset((1,) * 9, positions, named_targets(np.random.default_rng(1).random(300)))
    data.energies[FEW] = 0
    assert failed(data) == FEW


def test_wild_forces_and_missing_labels():
    data = water(200)
    data.forces[7, 0, 0], data.energies[50] = 1e10, np.nan
    assert failed(data) == [7, 50]


@pytest.mark.parametrize("with_forces", [True, False])
@pytest.mark.parametrize("count", [30, 300])
def test_the_true_minimum_of_a_relative_scale_stays(with_forces, count):
    data = concatenate([labelled(MINIMUM), water(count)])
    data.energies[0], data.forces[0] = ZERO_EV, 0
    assert failed(relative(data, with_forces)) == []


def test_lone_points_high_on_the_wall_stay():
    walls = labelled(MINIMUM * np.array([0.4, 0.3, 0.1])[:, None, None])
    assert walls.energies.min() > ZERO_EV + 50
    assert failed(concatenate([water(200), walls])) == []
    assert failed(water(2000, shake=0.5)) == []


def test_a_steep_wall_and_an_asymptote_of_exact_zeros_stay():
    distances = np.append([1.0, 2.0, 3.0], np.linspace(5, 40, 200))
    energies = 0.04 * ((6.4 / distances) ** 12 - (6.4 / distances) ** 6)
    assert failed(diatomic((18, 18), distances, energies.round(5))) == []


@pytest.mark.parametrize("scale", [1, 23, 8065])
def test_a_deep_well_under_a_long_asymptote_stays_in_any_unit(scale):
    distances = np.linspace(1.5, 30, 150)
    energies = 9.9 * (1 - np.exp(-1.4 * (distances - 2.07))) ** 2
    assert failed(diatomic((7, 7), distances, scale * energies)) == []


def test_the_audit_names_them_and_despite_keeps_them(tmp_path):
    data = water(200)
    data.energies[FEW] = data.forces[FEW] = 0
    (path := tmp_path / "a.xyz").write_text(extended_xyz(data))
    audit = pesweep.inspect(path)
    assert (audit.facts["frames"], audit.facts["dropped"]) == (197, {"failed_calculation": 3})
    assert audit.as_dict()["findings"][0]["frames"] == [[7], [50], [120]]
    assert "left out" in str(audit) and "Frames: 7, 50, 120." in str(audit)
    kept = pesweep.inspect(path, despite="outliers")
    assert (kept.facts["frames"], kept.facts["dropped"], kept.passed) == (200, {}, True)


@pytest.mark.parametrize("despite", [(), "outliers"])
def test_a_failed_low_energy_does_not_define_the_ceiling(tmp_path, despite):
    data = water(200)
    data.energies[7] -= 8
    (path := tmp_path / "a.xyz").write_text(extended_xyz(data))
    found = read_labelled(path, Reading(ceiling_ev=5, despite=despite))
    assert (found.failed.tolist(), "energy" in found.dropped) == ([7], False)
