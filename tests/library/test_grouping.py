"""A default split tests on frames that have no near-copy in training, and keeps its shares."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from ase.build import molecule
from ase.calculators.emt import EMT
from ase.md.verlet import VelocityVerlet
from ase.units import fs, kB
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

import pesweep
from molecules import BOHR, extended_xyz, water
from pesweep.data.dataset import Dataset, concatenate, named_targets
from pesweep.data.geometry import cartesian
from pesweep.data.grouping import for_splitting
from pesweep.data.pairs import Pairs
from pesweep.data.partition import partition
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.data.repeats import with_repeats_grouped


@cache
def trajectory(name, frames, seed=0):
    atoms = molecule(name)
    atoms.calc = EMT()
    widths = np.sqrt(atoms.get_masses() * kB * 300)[:, None]
    atoms.set_momenta(np.random.default_rng(seed).normal(0, widths, (len(atoms), 3)))
    positions, energies = [], []
    for _ in VelocityVerlet(atoms, 0.5 * fs).irun(frames - 1):
        positions.append(atoms.positions / BOHR)
        energies.append(atoms.get_potential_energy())
    numbers = tuple(atoms.numbers.tolist())
    return Dataset(numbers, np.array(positions), named_targets(np.array(energies)))


def unlabelled(numbers, positions):
    return Dataset(numbers, positions, named_targets(np.zeros(len(positions))))


def split(data):
    return partition(len(data), 0.8, 0.1, 0, 0, data.groups)


def shares(data):
    return [len(part) / len(data) for part in split(data)]


def near_copies(data):
    """The share of test frames that have a training frame within one and a half steps."""
    distances = Pairs(data.positions).distances
    step = np.median(np.linalg.norm(np.diff(distances, axis=0), axis=1))
    train, _, test = split(data)
    return np.mean(KDTree(distances[train]).query(distances[test])[0] < 1.5 * step)


def test_a_trajectory_is_split_in_blocks():
    data = trajectory("CH3OH", 2000)
    grouped, sentence = for_splitting(data)
    assert "in blocks" in sentence
    assert near_copies(with_repeats_grouped(data)) > 0.9
    assert near_copies(grouped) < 0.06  # the ends of the blocks
    assert shares(grouped) == pytest.approx([0.8, 0.1, 0.1], abs=0.025)


@pytest.mark.parametrize(("runs", "frames"), [(4, 250), (25, 24)])
def test_joined_trajectories_and_a_few_other_frames(runs, frames):
    parts = [trajectory("CH3OH", frames, seed) for seed in range(runs)]
    others = parts[0].positions[0] + np.random.default_rng(0).normal(0, 0.3, (15, 6, 3))
    data = concatenate([*parts, unlabelled(parts[0].numbers, others)])
    grouped, sentence = for_splitting(data)
    in_runs = grouped.groups[: runs * frames].reshape(runs, frames)
    assert sentence and (in_runs[:, 1:] == in_runs[:, :-1]).mean() > 0.9
    assert len(set(grouped.groups[runs * frames :])) == 15
    assert shares(grouped) == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert len(set(grouped.groups[: runs * frames : frames])) == 1  # they start from one geometry


def test_inspect_and_fit_mention_blocks_unless_the_user_gave_groups(tmp_path):
    data = trajectory("H2O", 400)
    (path := tmp_path / "a.xyz").write_text(extended_xyz(data, extra=lambda i: f"run={i // 40}"))
    assert "split in blocks" in str(pesweep.inspect(path))
    assert "split in blocks" in str(pesweep.fit(path, tmp_path / "a.npz", model="pip"))
    assert pesweep.inspect(path, group_by="run").facts["split"] is None
    assert for_splitting(replace(data, groups=np.arange(400) // 40))[1] is None


def torsion_scan(points, jitter):
    atoms, positions = molecule("CH3OH"), []
    for _ in range(points):
        atoms.rotate_dihedral(2, 0, 1, 3, 360 / points, indices=[3])
        positions.append(atoms.positions / BOHR)
    noise = np.random.default_rng(0).normal(0, jitter, np.shape(positions))
    return unlabelled(tuple(atoms.numbers.tolist()), positions + noise)


def grid(*counts, snake=False):
    ranges = (1.5, 2.4), (1.5, 2.4), (1.2, 2.6)
    axes = [np.linspace(*ends, count) for ends, count in zip(ranges, counts, strict=True)]
    points = np.array(list(product(*axes))).reshape(-1, counts[2], 3)
    if snake:
        points[::2] = points[::2, ::-1]
    return unlabelled((8, 1, 16), cartesian(points.reshape(-1, 3)))


def cuts():
    directions = np.random.default_rng(0).normal(0, 0.2, (12, 1, 6, 3))
    positions = (
        molecule("CH3OH").positions / BOHR + directions * np.linspace(-1, 1, 40)[:, None, None]
    )
    return unlabelled((6, 8, 1, 1, 1, 1), positions.reshape(-1, 6, 3))


NOT_TRAJECTORIES = {
    "shuffled": lambda: trajectory("CH3OH", 2000)[np.random.default_rng(0).permutation(2000)],
    "random": lambda: water(60),
    "sorted by energy": lambda: water(900)[np.argsort(water(900).energies)],
    "by region": lambda: concatenate([water(300, 0, 0.01), water(300, 1, 0.3)]),
    "Sobol": lambda: unlabelled((8, 1, 1), cartesian(1 + 2 * qmc.Sobol(3, rng=0).random(1024))),
    "bending scan": lambda: grid(1, 1, 500),
    "torsion scan": lambda: torsion_scan(360, 0),
    "relaxed scan": lambda: torsion_scan(360, 3e-4),
    "grid": lambda: grid(10, 10, 12),
    "grid with one fine axis": lambda: grid(4, 4, 60),
    "grid walked to and fro": lambda: grid(6, 6, 40, snake=True),
    "cuts": cuts,
}


@pytest.mark.parametrize("case", NOT_TRAJECTORIES)
def test_other_data_keep_their_frames_apart(case):
    data = NOT_TRAJECTORIES[case]()
    grouped, sentence = for_splitting(data)
    assert sentence is None
    np.testing.assert_array_equal(grouped.groups, with_repeats_grouped(data).groups)


def test_revised_md17_is_not_split_in_blocks(reference_data):
    paths = sorted(reference_data.glob("rmd17/*.npz"))
    assert [for_splitting(read_labelled(path, Reading()).data)[1] for path in paths] == [None] * 8


@pytest.mark.parametrize("span", [0.1, 0.5, 2.0])
@pytest.mark.parametrize("spacing", ["even", "random"])
def test_a_dense_scan_does_not_chain_and_its_true_repeats_stay_together(span, spacing):
    steps = np.linspace(0, 1, 20_000)
    if spacing == "random":
        steps = np.random.default_rng(0).random(20_000)
    positions = np.zeros((20_000, 2, 3))
    positions[:, 1, 2] = 2 + span * steps
    turned = positions[::100] @ Rotation.random(rng=0).as_matrix()
    grouped, _ = for_splitting(unlabelled((7, 7), np.vstack([positions, turned.round(9)])))
    assert shares(grouped) == pytest.approx([0.8, 0.1, 0.1], abs=0.005)
    np.testing.assert_array_equal(grouped.groups[:20_000:100], grouped.groups[20_000:])
