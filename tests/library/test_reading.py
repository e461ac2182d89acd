"""Files as people save them give the data that a clean one does, or a message that says why not."""

import bz2
import gzip
import lzma
import pickle
import re
from dataclasses import replace

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from hypothesis import given
from hypothesis import strategies as st

import pesweep
from data_files import (
    DATA,
    EXTENDED,
    KCAL,
    MSA,
    TABLE,
    archive,
    assert_same,
    edited,
    physnet,
    plain,
    read,
    sgdml,
    table,
    zipped,
)
from molecules import BOHR, HARTREE, extended_xyz
from pesweep import files
from pesweep.data.dataset import ElectronicState
from pesweep.data.pairs import Pairs
from pesweep.data.reading import frames, opening
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError

WITH_FORCES = {
    "extended": ("a.extxyz", EXTENDED, {}),
    "REF keys": ("a.xyz", extended_xyz(DATA, "REF_energy", "REF_forces"), {}),
    "ref last": ("a.xyz", extended_xyz(DATA, "energy_ref", "force"), {}),
    "letter case": ("a.xyz", extended_xyz(DATA, "Energy", "FORCES"), {}),
    "named keys": (
        "a.xyz",
        extended_xyz(DATA, "CC", "dF"),
        {"energy_key": "cc", "forces_key": "dF"},
    ),
    "gradient key": (
        "a.xyz",
        extended_xyz(DATA.with_targets(forces=-DATA.forces), forces="gradients"),
        {},
    ),
    "free energy": (
        "a.xyz",
        extended_xyz(DATA, extra=lambda _: "free_energy=1 energy_weight=2"),
        {},
    ),
    "a box": (
        "a.xyz",
        extended_xyz(DATA, extra=lambda _: 'Lattice="9 0 0 0 9 0 0 0 9" pbc="F F F"'),
        {},
    ),
    "windows": ("a.xyz", "\ufeff" + EXTENDED.replace("\n", "\r\n"), {}),
    "blank lines": ("a.xyz", "\n" + EXTENDED.replace("\n3\n", "\n\n \n3\n") + "\n\n", {}),
    "double spaced": ("a.xyz", EXTENDED.replace("\n", "\n\n"), {}),
    "no last newline": ("a.xyz", EXTENDED.rstrip(), {}),
    "D exponents": ("a.xyz", re.sub(r"(\.\d+)", r"\1D+00", EXTENDED), {}),
    "gzip": ("a.xyz.gz", gzip.compress(EXTENDED.encode()), {}),
    "bzip2": ("a.xyz.bz2", bz2.compress(EXTENDED.encode()), {}),
    "xz": ("a.XYZ.xz", lzma.compress(EXTENDED.encode()), {}),
    "zip": ("a.zip", zipped(EXTENDED), {}),
    "MSA": ("points.dat", plain(gradients=True), MSA),
    "Fortran MSA": ("a.xyz", plain("{:.16E}", True, "{:.14E}".format).replace("E", "D"), MSA),
    "sGDML": ("a.npz", sgdml(), {}),
    "MD17": (
        "a.npz.gz",
        gzip.compress(sgdml(e_unit="?", E=DATA.energies / HARTREE, F=DATA.forces / BOHR / HARTREE)),
        {"energy_unit": "Ha"},
    ),
    "an unused pickle": ("a.npz", sgdml(notes=np.array({}, object)), {}),
    "PhysNet": ("a.npz", physnet(), {}),
    "revised MD17": (
        "a.npz",
        archive(
            nuclear_charges=np.array([8, 1, 1], np.uint8),
            coords=DATA.positions * BOHR,
            energies=DATA.energies * KCAL,
            forces=DATA.forces * KCAL / BOHR,
            old_indices=np.arange(12),
            old_energies=DATA.energies,
            old_forces=DATA.forces,
        ),
        {},
    ),
    "matrices": (
        "a.xyz",
        extended_xyz(
            DATA,
            extra=lambda _: (
                "Lattice=[[3, 0, 0], [0, 3, 0], [0, 0, 3]] pbc=[F, F, F] "
                'virial=[[1,0,0],[0,1,0],[0,0,1]] stress="1 2 3 4 5 6"'
            ),
        ),
        {},
    ),
    "a force field's labels": (
        "a.xyz",
        EXTENDED.replace("\nO ", "\nOW ").replace("\nH ", "\nHW1 "),
        {},
    ),
}
ENERGIES_ALONE = {
    "QM-22": ("a.xyz", plain(), {"energy_unit": "hartree"}),
    "worded comment": ("a.xyz", plain("point 3 of H2O, E = {:.14f} au"), {"energy_unit": "au"}),
    "a dipole too": (
        "a.xyz",
        plain("{:.14f} 0.1 0.2 0.3"),
        {"energy_unit": "au", "energy_key": "energy_1"},
    ),
    "a named dipole": ("a.xyz", plain("{:.14f} dipole=0.5 au"), {"energy_unit": "au"}),
    "forces ignored": ("a.xyz", edited(EXTENDED, 8, lambda x: x + "?"), {"forces": False}),
    "table": ("a.csv", table(), TABLE),
    "other order": ("a.csv", table("E,d_2_3,d_1_2,d_3_1", (3, 2, 0, 1)), TABLE),
    "self-describing": ("a.csv", table("O1-H2 (bohr),O1-H3 (bohr),H2-H3 (bohr),V / hartree"), {}),
    "semicolons": ("a.csv", table().replace(",", ";").replace(".", ","), TABLE),
    "title": ("a.csv", "Water, 2026\n\n" + table() + ",,,\n", TABLE),
    "PES-Learn": ("a.csv", table("r0,r1,r2,E"), TABLE),
    "columns that name other atoms first": (
        "a.csv",
        table("H1-H2,H1-O3,H2-O3,E", (2, 0, 1, 3)),
        TABLE,
    ),
    "old Mac line ends": ("a.csv", table().replace("\n", "\r"), TABLE),
    "units between spaces": (
        "a.dat",
        table("r12 (bohr),r13 (bohr),r23 (bohr),E (Ha)").replace(",", "  "),
        {"atoms": "OHH"},
    ),
    "savetxt": ("a.txt", table("# r01,r02,r12,energy").replace(",", "  "), TABLE),
}


@pytest.mark.parametrize("case", [*WITH_FORCES, *ENERGIES_ALONE])
def test_every_form_gives_the_same_data(tmp_path, case):
    name, content, options = (WITH_FORCES | ENERGIES_ALONE)[case]
    assert_same(read(tmp_path, name, content, **options).data, case in WITH_FORCES)


@pytest.mark.parametrize("suffix", ["extxyz", "traj", "db", "json"])
def test_what_ase_writes(tmp_path, suffix):
    images = [Atoms(DATA.numbers, x * BOHR) for x in DATA.positions]
    for atoms, energy, forces in zip(images, DATA.energies, DATA.forces, strict=True):
        atoms.calc = SinglePointCalculator(atoms, energy=energy, forces=forces / BOHR)
    ase.io.write(path := tmp_path / f"a.{suffix}", images)
    whole = path.read_bytes()
    assert_same(read(tmp_path, f"b.{suffix}.gz", gzip.compress(whole)).data, True, 1e-7)
    with pytest.raises(PesweepError, match=r"frame \d+.*cut short"):
        read(tmp_path, path.name, whole[: len(whole) * 3 // 4 - 70])


@given(st.integers(0, 2**32 - 1))
def test_atoms_may_change_order_from_frame_to_frame(tmp_path_factory, seed):
    rng, lines = np.random.default_rng(seed), EXTENDED.splitlines()
    for start in range(7, len(lines), 5):
        lines.insert(start + rng.integers(3), lines.pop(start))
    assert_same(read(tmp_path_factory.mktemp("order"), "a.xyz", "\n".join(lines)).data, True)


BAD = {
    r"frame 11 \(line 56\) is cut short: it has 2 of its 3": (
        "a.xyz",
        EXTENDED.rsplit("H", 1)[0],
        {},
    ),
    r"frame 11 \(line 60\): expected an element and 6 more": ("a.xyz", EXTENDED[:-40], {}),
    r"frame 11 .*last number is cut short": ("a.xyz", EXTENDED[:-6], {}),
    r"frame 1 \(line 6\): energy is 'nan'.*--drop 1 ": (
        "a.xyz",
        edited(EXTENDED, 7, lambda x: x.split("energy")[0] + "energy=nan"),
        {},
    ),
    r"frame 1 \(line 6\): energy is missing": (
        "a.xyz",
        edited(EXTENDED, 7, lambda x: x.split("energy")[0]),
        {},
    ),
    r"frame 1 \(line 6\): energy is '\*+'": ("a.xyz", edited(plain(), 7, lambda _: "*****"), {}),
    r"frame 1 \(line 6\): energy is missing\.": ("a.xyz", edited(plain(), 7, lambda _: ""), {}),
    r"frame 1 .*atom 0's position is not": ("a.xyz", edited(plain(), 8, lambda _: "O 0 0 1,5"), {}),
    "energy and REF_energy could each be the energy.*--energy-key": (
        "a.xyz",
        extended_xyz(DATA, extra=lambda _: "REF_energy=1"),
        {},
    ),
    r"has no energy.*\['cc'\].*--energy-key": ("a.xyz", extended_xyz(DATA, "cc"), {}),
    "forces are asked for, but frame 0": ("a.xyz", extended_xyz(DATA, forces=""), {"forces": True}),
    "no 'dft_forces', which --forces-key": ("a.xyz", EXTENDED, {"forces_key": "dft_forces"}),
    r"frame 1 .*forces \(forces\) are not all finite": (
        "a.xyz",
        edited(EXTENDED, 8, lambda x: x + "?"),
        {},
    ),
    r"frame 12 .*forces \(forces\) are missing": (
        "a.xyz",
        EXTENDED + extended_xyz(DATA, forces=""),
        {},
    ),
    r"frame 0 .*forces \(forces\) are missing": (
        "a.xyz",
        extended_xyz(DATA, forces="") + EXTENDED,
        {},
    ),
    r"frame 2 \(line 11\) has a periodic cell": (
        "a.xyz",
        edited(EXTENDED, 12, lambda x: x + 'Lattice="4 0 0 0 4 0 0 0 4"'),
        {},
    ),
    r"frame 1 \(line 6\) is H2S, but frame 0 is H2O": (
        "a.xyz",
        edited(EXTENDED, 8, lambda x: "S" + x[1:]),
        {},
    ),
    r"frame 12 \(line 61\) is H2, but": ("a.xyz", plain() + "2\n-1\nH 0 0 0\nH 0 0 1\n", {}),
    "what unit its energies are in.*--energy-unit": ("a.xyz", plain(), {}),
    "--gradients or --forces, and --force-unit": (
        "a.xyz",
        plain(gradients=True),
        {"energy_unit": "au"},
    ),
    "what unit its lengths are in": ("a.npz", sgdml(r_unit=""), {}),
    "what unit its energies are in": ("a.npz", sgdml(e_unit=np.array([], str)), {}),
    r"frame 0 \(line 3\): the label 'MW' names no element": (
        "a.xyz",
        EXTENDED.replace("\nO ", "\nMW "),
        {},
    ),
    "'HG1' could be H or Hg": (
        "a.xyz",
        EXTENDED.replace("\nO ", "\nOW ").replace("\nH ", "\nHG1 "),
        {},
    ),
    "has 5 cells, not 4.*thousands": (
        "a.csv",
        "r12,r13,r23,E\n1.8,1.8,2.9,1.5\n" + "1.8,1.8,2.9,1,469.5\n" + "1.8,1.8,2.9,2.5\n" * 9,
        TABLE,
    ),
    "cannot tell which pair each of the columns .'x', 'D'.": (
        "a.csv",
        "x,E,D\n1.4,0.1,0.7\n",
        TABLE | {"atoms": "HH"},
    ),
    "it holds no frames": ("a.xyz", "\n", {}),
    "not UTF-8": ("a.xyz", EXTENDED.encode("utf-16"), {}),
    "damaged or cut short": ("a.xyz.gz", gzip.compress(EXTENDED.encode())[:-30], {}),
    "has 5,000 atom": ("a.xyz", "5000\n", {}),
    "F is not a plain array": ("a.npz", sgdml(F=np.array([{}], object)), {}),
    r"F has the shape \(5, 3, 3\)": ("a.npz", sgdml(F=DATA.forces[:5]), {}),
    "not a NumPy archive": ("a.npz", pickle.dumps({}), {}),
    "frame 11 is H3O, but": ("a.npz", physnet(Z=[[8, 1, 1, 0, 0]] * 11 + [[8, 1, 1, 1, 0]]), {}),
    "charge=1 in frame 11": ("a.npz", physnet(Q=[0] * 11 + [1]), {}),
    "do not say which atoms.*--atoms": ("a.csv", table(), {}),
    "cannot tell which pair": ("a.csv", table("r1,r2,r3,energy"), TABLE),
    r"frame 1 \(line 3\): r12 is '#DIV/0!'": (
        "a.csv",
        edited(table(), 3, lambda _: "#DIV/0!,1,1,-76"),
        TABLE,
    ),
    r"frame 0 \(line 2\): r12 is 'n/a'": (
        "a.csv",
        edited(table(), 2, lambda _: "n/a,n/a,n/a,-76"),
        TABLE,
    ),
    "energy is '12,345', not": ("a.csv", "r12;r13;r23;energy\n1.8;1.8;2.9;12,345\n", TABLE),
    "no header": ("a.csv", table(""), TABLE),
    r"frame 1 \(line 3\): no geometry has": (
        "a.csv",
        edited(table(), 3, lambda _: "1.8,1.8,104.5,-76"),
        TABLE,
    ),
    r"frame 0 \(line 2\): energy is missing": (
        "a.csv",
        edited(table(), 2, lambda _: "1.8,1.8,2,"),
        TABLE,
    ),
    r"frame 11 \(line 13\) has 3 cells": ("a.csv", table()[:-25], TABLE),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_names_itself_the_place_and_the_cause(tmp_path, message):
    name, content, options = BAD[message]
    with pytest.raises(PesweepError, match=f"{name}.*{message}"):
        read(tmp_path, name, content, **options)


@given(case=st.sampled_from([*WITH_FORCES, *ENERGIES_ALONE]), seed=st.integers(0, 2**32 - 1))
def test_no_damage_causes_a_crash(tmp_path_factory, case, seed):
    name, content, options = (WITH_FORCES | ENERGIES_ALONE)[case]
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("damaged")
    content = content.encode() if isinstance(content, str) else content
    for start in rng.integers(len(content), size=10):
        damaged = content[:start] + rng.bytes(rng.integers(3)) + content[start + rng.integers(99) :]
        try:
            assert np.isfinite(read(folder, name, damaged, **options).data.energies).all()
        except PesweepError as error:
            assert name in str(error)


@pytest.mark.parametrize("case", ["extended", "gzip", "zip", "sGDML"])
def test_the_limits_hold_for_what_a_file_unpacks_to(tmp_path, monkeypatch, case):
    name, content, _ = WITH_FORCES[case]
    monkeypatch.setattr(frames, "MAX_FRAMES", 11)
    with pytest.raises(PesweepError, match="frames; the limit is 11"):
        read(tmp_path, name, content)
    for module in (files, opening):
        monkeypatch.setattr(module, "MAX_BYTES", 2500)
    with pytest.raises(PesweepError, match="more than the limit"):
        read(tmp_path, name, content)


def test_frames_are_dropped_only_on_request_and_keep_their_numbers(tmp_path):
    text = edited(extended_xyz(DATA, extra=lambda i: f"run=r{i // 4}"), 8, lambda x: x + "?")
    found = read(tmp_path, "a.xyz", text, drop=[1], ceiling_ev=0.5, group_by="run")
    rest = np.delete(np.arange(12), 1)
    expected = rest[DATA.energies[rest] <= DATA.energies[rest].min() + 0.5]
    np.testing.assert_array_equal(found.frames, expected)
    np.testing.assert_array_equal(found.data.groups, expected // 4)
    assert found.dropped == {"by_request": 1, "energy": 11 - len(expected)}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["", "\n", "\n\n# the end\n"])
def test_the_limit_on_frames_is_exact_for_a_table(tmp_path, monkeypatch, ending, last):
    text = ("A title\n" + table().rstrip() + last).replace("\n", ending)
    monkeypatch.setattr(frames, "MAX_FRAMES", 12)
    assert len(read(tmp_path, "a.csv", text, **TABLE).data) == 12
    monkeypatch.setattr(frames, "MAX_FRAMES", 11)
    with pytest.raises(PesweepError, match="12 frames; the limit is 11"):
        read(tmp_path, "a.csv", text, **TABLE)


def test_pes_learn_numbers_its_columns_along_the_rows_of_the_lower_triangle(tmp_path):
    positions = np.random.default_rng(0).normal(0, 2, (6, 3))
    matrix = np.linalg.norm(positions[:, None] - positions, axis=2)
    row = ",".join(map(str, matrix[np.tril_indices(6, -1)]))
    text = ",".join(f"r{index}" for index in range(15)) + f",E\n{row},-1\n"
    found = read(tmp_path, "PES.dat", text, **TABLE | {"atoms": "HHHHCO"}).data
    np.testing.assert_allclose(Pairs(found.positions).distances[0], matrix[np.triu_indices(6, 1)])


@pytest.mark.parametrize(
    "header",
    [
        "separation,energy,dipole",
        "R,E,D",
        "r_HH,V(r),rmse",
        "x (bohr),E,dipole (au)",
        "Bond length,Energy,bond_order",
    ],
)
def test_a_diatomics_distance_is_told_from_other_columns(tmp_path, header):
    found = read(tmp_path, "a.csv", f"{header}\n1.4,-1.1,0.7\n", **TABLE | {"atoms": "HH"}).data
    assert Pairs(found.positions).distances.item() == pytest.approx(1.4)


@pytest.mark.parametrize(
    "row",
    [
        '0.75,"1,469.5"',
        "0,75;1.469,5",
        "0,75;1 469,5",
        "0.75;1'469.5",
        '"0,75","1469,5"',
        "0.75\t1,469.5",
        "0.75  1,469.5",
    ],
)
def test_separators_of_thousands(tmp_path, row):
    delimiter = next((mark for mark in (";", "\t", "  ") if mark in row), ",")
    text = f"R (Å){delimiter}E (cm⁻¹)\n{row}\n"
    found = read(tmp_path, "a.csv", text, atoms="HH").data
    assert found.energies.item() == pytest.approx(1469.5 / 8065.543937)
    assert Pairs(found.positions).distances.item() == pytest.approx(0.75 / BOHR)


@pytest.mark.parametrize("name", ["a.xyz", "a.npz"])
def test_isolated_atoms_are_reference_energies(tmp_path, name):
    if name == "a.xyz":
        atom = "1\nProperties=species:S:1:pos:R:3 energy=-13.6 config_type=IsolatedAtom\nH 0 0 0\n"
        content = atom + EXTENDED
    else:
        content = physnet(
            N=[1] + [3] * 12,
            Q=[0] * 13,
            Z=[[1, 0, 0]] + [[8, 1, 1]] * 12,
            E=np.append(-13.6, DATA.energies),
            R=np.vstack([np.zeros((1, 3, 3)), DATA.positions * BOHR]),
            F=np.vstack([np.zeros((1, 3, 3)), DATA.forces / BOHR]),
        )
    found = read(tmp_path, name, content)
    assert_same(found.data, True)
    assert (found.frames[0], found.dropped) == (1, {"isolated_atom": 1})
    assert "reference energies, and are not fitted: H -13.6" in str(pesweep.inspect(found.path))


def test_a_campaigns_dataset_is_read_to_the_bit(tmp_path):
    data = replace(DATA, groups=np.arange(12) // 3, state=ElectronicState(1, 2))
    data.save(tmp_path / "dataset.npz", fingerprint="0", dropped={"energy": 2}, findings=[])
    assert read_labelled(tmp_path / "dataset.npz", Reading()).data.digest() == data.digest()


def test_a_batch_of_labels_is_read_without_the_points_that_have_none(tmp_path):
    batch = DATA[np.arange(12)]
    batch.energies[4] = batch.forces[4] = np.nan
    batch.save(tmp_path / "batch=0.npz")
    found = read_labelled(tmp_path / "batch=0.npz", Reading())
    assert (found.dropped, 4 in found.frames) == ({"unlabelled": 1}, False)


@pytest.mark.parametrize("name", ["model.npz", "water.pes"])
def test_a_model_given_as_data_is_called_one(tmp_path, name):
    with pytest.raises(PesweepError, match=f"{name}: it is a pesweep model"):
        read(tmp_path, name, (files.RESOURCES / "h3/potential.npz").read_bytes())


def test_revised_md17_needs_no_options(reference_data):
    path = reference_data / "rmd17/rmd17_ethanol_train_01.npz"
    found = read_labelled(path, Reading()).data
    np.testing.assert_allclose(found.energies * KCAL, np.load(path)["energies"], rtol=1e-14)
