"""What a file states counts, under whichever key its format puts it."""

from dataclasses import replace

import ase.db
import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator

import pesweep
from data_files import DATA, EXTENDED, KCAL, TABLE, assert_same, plain, read, sgdml, table
from molecules import BOHR, HARTREE, extended_xyz
from pesweep.data.dataset import ElectronicState
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError

IN_KCAL = DATA.with_targets(energy=DATA.energies * KCAL, forces=DATA.forces * KCAL)
IN_HARTREE = DATA.with_targets(energy=DATA.energies / HARTREE, forces=DATA.forces / HARTREE)
# `extended_xyz` writes in Å, so these undo that.
ATOMIC = replace(IN_HARTREE, positions=DATA.positions / BOHR).with_targets(
    forces=DATA.forces / HARTREE * BOHR
)


def stating(text, data=DATA, **keys):
    return extended_xyz(data, extra=lambda _: text, **keys)


def halves(first, second):
    return extended_xyz(DATA, extra=lambda frame: first if frame < 8 else second)


def images(**results):
    frames = [Atoms(DATA.numbers, x * BOHR) for x in DATA.positions]
    for atoms, energy, forces in zip(frames, DATA.energies, DATA.forces, strict=True):
        atoms.calc = SinglePointCalculator(atoms, energy=energy, forces=forces / BOHR, **results)
    return frames


def through_ase(path, frames):
    ase.io.write(path, frames)
    return read_labelled(path, Reading())


UNITS = {
    "energy_unit": ("a.xyz", stating("energy_unit=kcal/mol", IN_KCAL)),
    "e_unit": ("a.xyz", stating('e_unit="kcal mol-1"', IN_KCAL)),
    "units": ("a.xyz", stating("units=kcal/mol", IN_KCAL)),
    "a list of units": ("a.xyz", stating('Units="Hartree, Bohr"', ATOMIC)),
    "atomic units": ("a.xyz", stating("units=a.u.", ATOMIC)),
    "JSON": ("a.xyz", stating(r'units="_JSON {\"energy\": \"Ha\", \"length\": \"a0\"}"', ATOMIC)),
    "each its own": (
        "a.xyz",
        stating("pos_unit=bohr forces_unit=Eh/a0 EnergyUnits=Ha", ATOMIC),
    ),
    "in the names": (
        "a.xyz",
        stating("", IN_KCAL, energy="energy_kcal_mol", forces="forces_kcal_mol_ang"),
    ),
    "in a short name": ("a.xyz", stating("", IN_HARTREE, energy="E_hartree")),
    "the forces' name alone": (
        "a.xyz",
        stating("", DATA.with_targets(forces=ATOMIC.forces), forces="forces_au"),
    ),
    "the key's own before the general": (
        "a.xyz",
        stating("units=eV force_unit=kcal/mol/A", IN_KCAL, energy="energy_kcal"),
    ),
    "glued": ("a.xyz", stating("@", IN_HARTREE).replace(" @", "Ha")),
    "after a space": ("a.xyz", stating("kcal/mol", IN_KCAL)),
    "empty": ("a.xyz", EXTENDED.replace(" energy=", ' energy_unit="" energy=')),
    "another quantity's": ("a.xyz", stating("dipole_unit=Debye time_unit=fs")),
    "npz": (
        "a.npz",
        sgdml(E=IN_KCAL.energies, e_unit=b"kcal/mol", force_unit="eV/Ang"),
    ),
    "nanometres": (
        "a.npz",
        sgdml(R=DATA.positions * BOHR / 10, F=DATA.forces / BOHR * 10, r_unit="nm"),
    ),
}
UNITS_OF_ENERGIES = {
    "after a time": ("a.xyz", plain("0.50 E={:.14f}Ha")),
    "a word": ("a.xyz", plain("{:.14f} hartree")),
    "another word": ("a.xyz", plain("12 SCF = {:.14f} Eh, r = 1.2 bohr")),
    "brackets": ("a.xyz", plain("Energy (a.u.): {:.14f}")),
    "a phrase": ("a.xyz", plain("energy in hartree: {:.14f}")),
    "a key": ("a.xyz", plain("energy={:.14f} unit=Ha")),
    "a remark": ("a.xyz", "# energies in hartree\n" + plain()),
    "a row of units": ("a.csv", table("O1-H2,O1-H3,H2-H3,E\nbohr,bohr,bohr,hartree")),
    "a title": ("a.csv", table("# lengths in bohr\n# energy unit: Ha\nO1-H2,O1-H3,H2-H3,E")),
    "a column": (
        "a.csv",
        table("O1-H2 [a0],O1-H3 [a0],H2-H3 [a0],E")
        .replace("\n", ",Ha\n")
        .replace("E,Ha", "E,unit"),
    ),
}


@pytest.mark.parametrize("case", [*UNITS, *UNITS_OF_ENERGIES])
def test_a_stated_unit_needs_no_option(tmp_path, case):
    name, content = (UNITS | UNITS_OF_ENERGIES)[case]
    assert_same(read(tmp_path, name, content).data, case in UNITS)


def test_a_bare_number_that_counts_frames_is_no_energy(tmp_path):
    text = "".join(f"2\n{time / 2} SCF={-time}\nH 0 0 0\nH 0 0 1\n" for time in range(9))
    with pytest.raises(PesweepError, match=r"has no energy.*'SCF'"):
        read(tmp_path, "a.xyz", text, energy_unit="eV")


def test_another_number_in_a_unit_of_energy_is_not_taken_for_the_energy(tmp_path):
    with pytest.raises(PesweepError, match="energy_1 and gap could each be the energy"):
        read(tmp_path, "a.xyz", plain("{:.9f} gap=7.5 eV"), energy_unit="hartree")


@pytest.mark.parametrize("wrap", [float, np.atleast_1d])
def test_schnetpacks_metadata(tmp_path, wrap):
    with ase.db.connect(tmp_path / "a.db") as database:
        for x, energy, forces in zip(DATA.positions, IN_KCAL.energies, DATA.forces, strict=True):
            labels = {"energy": wrap(energy), "forces": forces / HARTREE}
            labels |= {"total_charge": wrap(1), "spin_multiplicity": wrap(2)}
            database.write(Atoms(DATA.numbers, x), data=labels)
    ase.db.connect(tmp_path / "a.db").metadata = {
        "_distance_unit": "Bohr",
        "_property_unit_dict": {"energy": "kcal/mol", "forces": "Ha/Bohr", "total_charge": "e"},
        "atomrefs": {"energy": [0.0, -0.5]},
    }
    found = read_labelled(tmp_path / "a.db", Reading()).data
    assert_same(found, True)
    assert found.state == ElectronicState(1, 2)


def test_an_option_settles_a_unit_that_is_not_known(tmp_path):
    text = stating("energy_unit=Hartrie", IN_HARTREE)
    assert_same(read(tmp_path, "a.xyz", text, energy_unit="hartree").data, True)


@pytest.mark.parametrize(
    ("text", "charge", "multiplicity"),
    [
        ("", None, None),
        ("charge=0 spin=1", 0, 1),  # MACE and OMol
        ("charge=0 spin=3", 0, 3),
        ("charge=0 spin=0", 0, 1),  # PySCF
        ("charge=0 spin=2", 0, 3),
        ("charge=-1 spin=2", -1, 2),
        ("total_charge=1.0 total_spin=1", 1, 2),
        ("Charge=+1 spin=0.5", 1, 2),
        ("chrg=0 uhf=2", 0, 3),
        ("mult=3", None, 3),
        ("spin_state=triplet", None, 3),
    ],
)
def test_charge_and_spin(tmp_path, text, charge, multiplicity):
    in_a_comment = plain(f"{{:.14f}} Ha {text}")
    for name, content in ("a.extxyz", stating(text)), ("a.xyz", in_a_comment):
        assert read(tmp_path, name, content).data.state == ElectronicState(charge, multiplicity)


def test_inspect_shows_the_state_and_the_level(tmp_path):
    (tmp_path / "a.xyz").write_text(stating("charge=1 method=B3LYP basis=6-31G*"))
    audit = pesweep.inspect(tmp_path / "a.xyz", multiplicity=2)
    assert (audit.as_dict()["charge"], audit.as_dict()["multiplicity"]) == (1, 2)
    assert "charge 1, multiplicity 2" in str(audit)
    assert "method=B3LYP, basis=6-31G*" in str(audit)


@pytest.mark.parametrize("suffix", ["extxyz", "traj", "db"])
def test_initial_charges_and_moments_count_and_partial_charges_do_not(tmp_path, suffix):
    partial = images(charges=[-0.8, 0.4, 0.4])
    assert through_ase(tmp_path / f"a.{suffix}", partial).data.state == ElectronicState()
    frames = images()
    for atoms in frames:
        atoms.set_initial_charges([1, 0, 0])
        atoms.set_initial_magnetic_moments([1, 0, 0])
        atoms.calc.atoms = atoms.copy()
    assert through_ase(tmp_path / f"b.{suffix}", frames).data.state == ElectronicState(1, 2)


def test_partial_charges_that_change_their_sum_show_two_ions(tmp_path):
    frames = images(charges=[-0.8, 0.4, 0.4])[:8] + images(charges=[-1.2, 0.1, 0.1])[8:]
    with pytest.raises(PesweepError, match="the sum of charges=-1 in frames 8-11"):
        through_ase(tmp_path / "a.extxyz", frames)


@pytest.mark.parametrize("suffix", ["traj", "db"])
def test_a_calculators_parameters_count(tmp_path, suffix):
    frames = images()
    for atoms in frames:
        atoms.calc.todict = lambda: {"charge": -1, "dft": {"mult": 2, "xc": "PBE"}}
    found = through_ase(tmp_path / f"a.{suffix}", frames)
    assert (found.data.state, str(found.sources[0].level)) == (ElectronicState(-1, 2), "xc=PBE")


REFUSED = {
    r"in kcal/mol \(energy_unit=kcal/mol\), but --energy-unit.* is eV": (
        stating("energy_unit=kcal/mol"),
        {"energy_unit": "eV"},
    ),
    r"in bohr \(length_unit=Bohr\), but --length-unit": (
        stating("length_unit=Bohr"),
        {"length_unit": "angstrom"},
    ),
    r"\(energy_unit=K\) is not one that pesweep knows": (stating("energy_unit=K"), {}),
    r"\(units=SI\) is not one": (stating("units=SI"), {}),
    r"\(the key energy_kelvin\) is not one": (stating("", energy="energy_kelvin"), {}),
    "different units: units=eV in frames 0-7; units=Ha in frames 8-11": (
        halves("units=eV", "units=Ha"),
        {},
    ),
    "no unit in frames 0-7": (halves("", "energy_unit=Ha"), {}),
    "charge=0 in frames 0-7; charge=-1 in frames 8-11": (halves("charge=0", "charge=-1"), {}),
    "charge=0 in frames 0-7; total_charge=1 in": (halves("charge=0", "total_charge=1"), {}),
    "no charge in frames 0-7": (halves("", "charge=1"), {}),
    "spin=0 in frames 0-7; spin=1 in": (halves("spin=0", "spin=1"), {}),
    "multiplicity=3 in frames 8-11": (halves("multiplicity=1", "multiplicity=3"), {}),
    "a charge of 1 .*but --charge is 0": (stating("charge=1"), {"charge": 0}),
    "10 electrons, which cannot have a multiplicity of 2": (stating("charge=0 mult=2"), {}),
    "head=pbe in frames 0-7; head=ccsd in": (halves("head=pbe", "head=ccsd"), {}),
    "head=ccsd in frames 8-11; no head in frames 0-7": (halves("", "head=ccsd"), {}),
    "basis=avtz in frames 8-11": (halves("basis=avdz", "basis=avtz"), {}),
    "method=MP2 in frames 0-7; theory=B3LYP in": (halves("method=MP2", "theory=B3LYP"), {}),
    "level=MP2/cc-pVTZ in": (plain("{} Ha B3LYP/6-31G*") + plain("{} Ha MP2/cc-pVTZ"), {}),
    "has a periodic cell": (plain("{} Ha cell: 3.0 3.0 3.0"), {}),
    "is periodic, but has no cell": (stating('pbc="T T T"'), {}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_one_surface_is_refused(tmp_path, message):
    text, options = REFUSED[message]
    with pytest.raises(PesweepError, match=f"a.xyz: .*{message}"):
        read(tmp_path, "a.xyz", text, **options)


def test_there_is_a_way_round_each_refusal(tmp_path):
    assert (
        len(read(tmp_path, "a.xyz", halves("method=md", "method=nms"), despite="level").data) == 12
    )
    found = read(tmp_path, "a.xyz", halves("charge=0", "charge=1"), drop=[8, 9, 10, 11])
    assert (len(found.data), found.data.state.charge) == (8, 0)
    assert read(tmp_path, "a.xyz", halves("", "charge=1"), charge=1).data.state.charge == 1


def test_a_table_states_its_charge_in_a_column_or_a_title(tmp_path):
    text = table().replace("\n", ",1\n").replace("energy,1", "energy,charge")
    assert read(tmp_path, "a.csv", text, **TABLE).data.state.charge == 1
    with pytest.raises(PesweepError, match="charge=0 in frames 0-11; charge=1 in frames 12-23"):
        read(tmp_path, "a.csv", f"# charge = 0\n{table()}# charge = 1\n{table()}", **TABLE)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", table(), ["--atoms", "--length-unit", "--energy-unit"]),
        ("a.xyz", plain(gradients=True), ["--energy-unit", "--gradients", "--force-unit"]),
        (
            "a.npz",
            sgdml(e_unit="", r_unit="", energy=np.ones(12)),
            ["--energy-key", "--length-unit", "--energy-unit"],
        ),
    ],
    ids=["table", "plain", "npz"],
)
def test_one_message_names_all_that_is_open(tmp_path, name, content, options):
    with pytest.raises(PesweepError) as raised:
        read(tmp_path, name, content)
    assert [option for option in options if option not in str(raised.value)] == []


SKEWED = [[12, 0, 0], [25, 11, 0], [3, -14, 13]]


@pytest.mark.parametrize("suffix", ["extxyz", "traj", "db"])
@pytest.mark.parametrize(
    ("cell", "pbc"), [([10, 11, 12], True), (SKEWED, True), ([9, 9, 0], [1, 1, 0])]
)
def test_a_molecule_in_a_wide_vacuum_is_made_whole(tmp_path, suffix, cell, pbc):
    frames = images()
    for atoms in frames:
        atoms.cell, atoms.pbc = cell, pbc
        atoms.wrap()
        atoms.calc.atoms = atoms.copy()
    assert frames[0].get_all_distances().max() > 7
    assert_same(through_ase(tmp_path / f"a.{suffix}", frames).data, True, 1e-7)


@pytest.mark.parametrize(
    "cell",
    [
        {"lattice": 3 * np.eye(3)},
        {"cell": np.tile(np.diag([20, 20, 3]), (12, 1, 1))},
        {"box": [3.0, 3.0, 3.0], "pbc": True},
        {"cell": [[20, 0, 0], [61, 2, 0], [0, 0, 20]]},
    ],
)
def test_a_true_periodic_cell_is_refused(tmp_path, cell):
    with pytest.raises(PesweepError, match="frame 0 has a periodic cell"):
        read(tmp_path, "a.npz", sgdml(**cell))
    assert_same(read(tmp_path, "a.npz", sgdml(**cell | {"pbc": False})).data, True)
