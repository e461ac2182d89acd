"""What `predict` writes keeps what its input states, and can be read again."""

import ase.io
import numpy as np
import pytest
from ase import Atoms

import pesweep
from pesweep.data.dataset import ElectronicState
from pesweep.data.reading.geometries import read_geometries
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.files import RESOURCES

MODEL = RESOURCES / "h3/potential.npz"
POSITIONS = np.array([[0, 0, 0], [0, 0, 0.8], [0, 0.5, 2.0]])
ISOTOPES = "3\ncharge=0 spin=2\nH 0 0 0\nD 0 0 0.8\nT 0 0.5 2.0\n"
MASSES = [1.008, 2.014102, 3.016049]


def test_deuterium_and_tritium_keep_their_masses(tmp_path):
    (tmp_path / "in.xyz").write_text(ISOTOPES)
    pesweep.predict(MODEL, tmp_path / "in.xyz", tmp_path / "out.extxyz")
    np.testing.assert_allclose(ase.io.read(tmp_path / "out.extxyz").get_masses(), MASSES, 1e-6)


@pytest.mark.parametrize("suffix", ["extxyz", "traj", "db"])
def test_masses_are_kept_and_a_wrapped_molecule_is_made_whole(tmp_path, suffix):
    atoms = Atoms("H3", POSITIONS - 0.4, masses=[0.114, 1, 2], cell=[15, 15, 15], pbc=True)
    atoms.wrap()
    ase.io.write(tmp_path / f"in.{suffix}", atoms)
    pesweep.predict(MODEL, tmp_path / f"in.{suffix}", tmp_path / "out.xyz")
    found = ase.io.read(tmp_path / "out.xyz")
    assert found.get_masses().tolist() == [0.114, 1, 2]
    expected = pesweep.load(MODEL).predict([1, 1, 1], POSITIONS).energies
    assert found.get_potential_energy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("suffix", ["extxyz", "npz"])
def test_predictions_are_data_that_every_command_reads(tmp_path, suffix):
    (tmp_path / "in.xyz").write_text(ISOTOPES)
    out = pesweep.predict(MODEL, tmp_path / "in.xyz", tmp_path / f"out.{suffix}").path
    data = read_labelled(out, Reading()).data
    assert data.state == ElectronicState(0, 2)
    assert data.energies[0] == pytest.approx(pesweep.load(MODEL).predict([1] * 3, POSITIONS)[0])
    np.testing.assert_allclose(read_geometries(out, Reading()).masses[0], MASSES, 1e-6)


def test_a_table_of_predictions_is_said_to_hold_no_geometries(tmp_path):
    (tmp_path / "in.xyz").write_text(ISOTOPES)
    pesweep.predict(MODEL, tmp_path / "in.xyz", tmp_path / "out.csv")
    with pytest.raises(pesweep.PesweepError, match="holds no geometries"):
        pesweep.inspect(tmp_path / "out.csv")
