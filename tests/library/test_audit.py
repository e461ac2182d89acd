from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import pesweep
from molecules import BOHR, HARTREE, extended_xyz, water
from pesweep.data.dataset import Dataset, named_targets
from pesweep.data.pairs import Pairs
from pesweep.data.partition import partition
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.data.repeats import SAME_BOHR, with_repeats_grouped
from pesweep.data.symmetry import ranked_distances
from pesweep.files import RESOURCES
from pesweep.studies.schnet import triatomic
from pesweep.studies.schnet.systems import H3, ClH2

DATA = water(300)


@pytest.fixture
def inspect(tmp_path):
    def run(data, **options):
        (tmp_path / "a.xyz").write_text(extended_xyz(data))
        return pesweep.inspect(tmp_path / "a.xyz", **options)

    return run


def found(audit):
    return {finding.kind: finding.frames for finding in audit.findings}


def springs(name, count, seed=0):
    """A molecule of ASE's, shaken, with a spring between every two atoms."""
    from ase.build import molecule

    atoms, rng = molecule(name), np.random.default_rng(seed)
    rest = Pairs(atoms.positions[None] / BOHR).distances
    positions = atoms.positions / BOHR + rng.normal(0, 0.08, (count, len(atoms), 3))
    pairs, stiffness = Pairs(positions), 10 * (2 / rest) ** 4
    stretch = pairs.distances - rest
    labels = (stiffness * stretch**2).sum(1) / 2, pairs.forces(stiffness * stretch)
    return Dataset(tuple(atoms.numbers.tolist()), positions, named_targets(*labels))


@pytest.mark.parametrize("system", [H3(), ClH2()], ids=["h3", "clh2"])
def test_the_built_in_triatomics_raise_no_alarm(inspect, system):
    data, _ = triatomic.build(system, RESOURCES / f"{system.table}_sobol.csv.gz")
    assert not inspect(data).findings


@pytest.mark.parametrize("name", ["H2", "N2", "LiF", "Na2", "CO2", "HCN", "CH3CH2OH", "C6H6"])
def test_a_sound_molecule_passes_but_not_with_gradients_or_in_bohr(inspect, name):
    data = springs(name, 200)
    assert set(found(inspect(data))) <= {"repeats"}
    assert "give --gradients" in str(inspect(data.with_targets(forces=-data.forces)))
    in_bohr = replace(data, positions=data.positions / BOHR).with_targets(forces=data.forces * BOHR)
    assert "lengths" in found(inspect(in_bohr))


@pytest.mark.parametrize(
    ("change", "kind", "advice"),
    [
        ({"forces": DATA.forces * BOHR}, "forces", r"--force-unit.* eV/bohr"),
        ({"forces": DATA.forces * -BOHR / HARTREE}, "forces", "--gradients.* hartree/bohr"),
        ({"forces": DATA.forces * 3}, "forces", "No usual unit"),
        ({"forces": DATA.forces * 0}, "forces", "Every force is zero"),
        ({"forces": DATA.forces * np.resize([1, -1], (300, 1, 1))}, "forces", "opposite sign"),
        ({"energy": DATA.energies / HARTREE, "forces": None}, "energies", "total in hartree"),
        ({"energy": DATA.energies * 23.06, "forces": None}, "energies", "far below"),
        ({"positions": DATA.positions * BOHR, "forces": None}, "lengths", "unit looks wrong"),
    ],
)
def test_what_would_spoil_the_whole_fit_stops_it_and_says_what_to_do(inspect, change, kind, advice):
    targets = {key: x for key, x in change.items() if key != "positions"}
    data = replace(DATA, positions=change.get("positions", DATA.positions)).with_targets(**targets)
    with pytest.raises(pesweep.PesweepError, match=f"a.xyz does not pass the audit:\n.*{advice}"):
        inspect(data).require()
    assert inspect(data, despite=kind).passed


@pytest.mark.parametrize("factor", [23.06, 96.49, 1 / HARTREE])
def test_relative_energies_near_one_minimum_show_a_wrong_unit(inspect, factor):
    data = water(300, shake=0.04)
    relative = data.with_targets(energy=data.energies - data.energies.min())
    assert inspect(relative).passed
    scaled = relative.with_targets(energy=relative.energies * factor, forces=data.forces * factor)
    assert "energies" in found(inspect(scaled))
    if factor > 50:
        assert "energies" in found(inspect(scaled, forces=False))


def test_doubtful_frames_are_listed_and_stay_in(inspect):
    data, turn = DATA[np.arange(300)], Rotation.random(rng=0).as_matrix()
    for copy, original in [(40, 7), (90, 7), (50, 9)]:
        data.positions[copy] = -data.positions[original, [0, 2, 1]] @ turn + 3
        data.forces[copy] = -data.forces[original, [0, 2, 1]] @ turn
        data.energies[copy] = data.energies[original] + 0.02 * (copy == 50)
    data.positions[60, 2] = data.positions[60, 1] + 0.1
    data.energies[70], data.forces[80, 0] = 0, 0
    audit = inspect(data, drop=[2], despite="outliers")
    assert (audit.passed, audit.facts["frames"]) == (True, 299)
    assert found(audit) == {
        "conflicts": [[9, 50]],
        "repeats": [[7, 40, 90], [9, 50]],
        "overlaps": [[60]],
        "outliers": [[70]],
        "net_force": [[80]],
    }


@given(st.integers(0, 2**32 - 1))
def test_repeats_and_named_groups_never_straddle_a_partition(seed):
    rng = np.random.default_rng(seed)
    originals, runs = rng.integers(0, 150, 200), np.arange(200) // 2
    data = replace(DATA[originals], groups=runs)
    data.positions[::3] = data.positions[::3, [0, 2, 1]] @ Rotation.random(rng=rng).as_matrix()
    parts = partition(200, 0.6, 0.2, seed, 0, with_repeats_grouped(data).groups)
    for labels in (originals, runs):
        assert sum(len(set(labels[part])) for part in parts) == len(set(labels))


def test_many_copies_of_one_frame_are_one_finding(inspect):
    assert found(inspect(DATA[np.r_[0:300, [5] * 3000]]))["repeats"] == [[5, *range(300, 3300)]]


def test_the_known_flaws_of_qm22(reference_data):
    ochco, h2co = (reference_data / f"qm22/{n}.zip" for n in ("OCHCO_cation", "H2CO_and_HCOH"))
    audit = pesweep.inspect(h2co, energy_unit="hartree")
    assert found(audit)["conflicts"] == [[25761, 26332]]
    assert audit.passed and "353 meV" in str(audit)

    data = read_labelled(ochco, Reading(energy_unit="hartree")).data
    orders = [p for p in permutations(range(5)) if tuple(np.take(data.numbers, p)) == data.numbers]
    images = KDTree(np.vstack([Pairs(data.positions[:, order]).distances for order in orders]))
    groups = with_repeats_grouped(data).groups
    first, second = (images.query_pairs(SAME_BOHR, np.inf, output_type="ndarray") % len(data)).T
    assert (groups[first] == groups[second]).all()
    assert (np.bincount(groups) > 1)[groups].sum() == len(
        {*first[first != second], *second[first != second]}
    )
    listed = found(pesweep.inspect(ochco, energy_unit="hartree"))["repeats"]
    assert 200 <= sum(len(alike) - 1 for alike in listed) <= len(data) - len(set(groups))


def test_one_cluster_of_h2co_labels_sets_a_floor_under_any_smooth_fit(reference_data):
    path = reference_data / "qm22/H2CO_and_HCOH.zip"
    data = read_labelled(path, Reading(energy_unit="hartree")).data
    ranked = ranked_distances(data.numbers, Pairs(data.positions).distances)
    energies = data.energies[abs(ranked - ranked[25761]).max(1) < 0.05] - data.energies[25761]
    assert (len(energies), (abs(energies) < 0.01).sum(), (energies > 0.34).sum()) == (28, 16, 12)
    assert 1000 * energies.std() * np.sqrt(28 / len(data)) == pytest.approx(5.0, abs=0.05)
