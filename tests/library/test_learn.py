"""Active learning on an analytic surface, whose truth is known everywhere."""

import os
import signal
import subprocess
import sys

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.calculators.calculator import Calculator
from ase.calculators.orca import ORCA

import pesweep
from command_line import command
from molecules import BOHR, extended_xyz, water, water_surface
from pesweep.data.dataset import ElectronicState
from pesweep.data.pairs import Pairs
from pesweep.learning import calculators
from pesweep.learning.calculators import Calculation, Labeller
from workspace import ROOT

pytestmark = pytest.mark.xdist_group("learn")
SPRINGS = '''
import os
from pathlib import Path
from ase.calculators.calculator import Calculator
from ase.io import ParseError
from molecules import BOHR, water_surface

CALLS = Path(__file__).with_name("calls.txt")

class Springs(Calculator):
    """It fails at every `fail`th call, and is killed in call number `kill`."""
    implemented_properties = ["energy", "forces"]

    def __init__(self, shift=0.0, fail=0):
        super().__init__()
        self.shift, self.fail = shift, fail

    def calculate(self, atoms, *rest):
        super().calculate(atoms, *rest)
        with CALLS.open("a") as file:
            print(atoms.positions.ravel().tolist(), file=file)
        calls = len(CALLS.read_text().splitlines())
        if str(calls) == os.environ.get("KILL_AT"):
            os.kill(os.getpid(), 9)
        if self.fail and calls % self.fail == 0:
            raise ParseError(f"no convergence in call {calls}")
        energies, forces = water_surface(atoms.positions[None] / BOHR)
        self.results = {"energy": energies[0] + self.shift, "forces": forces[0] / BOHR}
'''
OPTIONS = {"calculator": "springs:Springs", "ceiling": 1.0, "cores": 1}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "springs", raising=False)
    (tmp_path / "springs.py").write_text(SPRINGS)
    Atoms("OHH", water(1).positions[0] * BOHR).write("start.xyz", format="xyz")
    return tmp_path


def calls(folder):
    return (folder / "calls.txt").read_text().splitlines()


def test_one_geometry_becomes_a_surface_through_a_kill_and_failures(folder, capsys):
    words = ["learn", "start.xyz", "--calculator", "springs:Springs", "--argument", "fail=13"]
    words += ["--ceiling", "1", "--points", "95", "--error", "0.001", "--cores", "1"]
    words += ["--out", "water.npz"]
    path = os.pathsep.join([str(ROOT / "workflow"), str(ROOT / "tests")])
    environment = os.environ | {"KILL_AT": "45", "PYTHONPATH": path}
    killed = subprocess.run([sys.executable, "-P", "-m", "pesweep", *words], env=environment)
    assert killed.returncode == -signal.SIGKILL
    status, printed = command(capsys, *words)
    assert status == 0
    assert "Stopped at the budget of 95 calculations" in printed
    assert (len(calls(folder)), len(set(calls(folder)))) == (96, 95)  # one was cut short

    points = ase.io.read("water_points.extxyz", ":")
    assert len(points) == 95 - 96 // 13
    truth = water_surface(np.array([atoms.positions for atoms in points]) / BOHR)[0]
    np.testing.assert_allclose([x.get_potential_energy() for x in points], truth, atol=1e-9)
    unseen = water(300, seed=5)
    unseen = unseen[unseen.energies < -2079.5 + 1]
    surface = pesweep.load("water.npz")
    errors = surface.predict(unseen.numbers, unseen.positions * BOHR).energies - unseen.energies
    assert np.sqrt(np.mean(errors**2)) < 1e-3 < 0.1 < unseen.energies.std()
    assert (folder / "water_progress.png").read_bytes().startswith(b"\x89PNG")

    assert command(capsys, *words)[0] == 0
    assert "differ in: arguments" in command(capsys, *words, "--argument", "shift=1")[0]
    assert len(calls(folder)) == 96

    proposal = pesweep.propose("water_points.extxyz", "next.xyz", model="water.npz", ceiling=1.5)
    frames = np.array([atoms.positions for atoms in ase.io.read("next.xyz", ":")]) / BOHR
    assert len(np.unique(np.sort(Pairs(frames).distances).round(4), axis=0)) == 100
    heights = water_surface(frames)[0][np.not_equal(proposal.reasons, "hole")] + 2079.5
    assert np.median(heights) > 0.5 and heights.max() < 2


def test_labelled_data_are_built_on_until_the_wanted_error(folder):
    (folder / "given.extxyz").write_text(extended_xyz(water(60)))
    learnt = pesweep.learn("given.extxyz", "water.npz", error=50, points=500, **OPTIONS)
    assert learnt.converged and learnt.passed
    assert learnt.rounds[-1].calls == len(calls(folder)) < 100
    assert learnt.rounds[-1].frames == 59 + learnt.rounds[-1].calls
    assert str(learnt).startswith("Converged after")


def test_labels_of_another_level_are_not_mixed_in(folder):
    (folder / "given.extxyz").write_text(extended_xyz(water(60)))
    with pytest.raises(pesweep.PesweepError, match=r"\+0.3 eV from its label"):
        pesweep.learn("given.extxyz", "water.npz", arguments={"shift": 0.3}, **OPTIONS)


def test_a_calculator_that_always_fails_stops_the_run_at_once(folder):
    with pytest.raises(pesweep.PesweepError, match=r"ParseError: no convergence in call 1$"):
        pesweep.learn("start.xyz", "water.npz", arguments={"fail": 1}, **OPTIONS)
    assert len(calls(folder)) == 5
    assert not list(folder.glob("water_rounds/*/labels/*"))


def test_a_first_batch_lies_around_its_start_and_under_the_ceiling(folder):
    rest = water(1, shake=0)
    Atoms("OHH", rest.positions[0] * BOHR).write("rest.xyz", format="xyz")
    assert pesweep.propose("rest.xyz", "first.xyz", ceiling=2, charge=1).reasons[0] == "start"
    frames = ase.io.read("first.xyz", ":")
    heights = water_surface(np.array([x.positions for x in frames]) / BOHR)[0] - rest.energies
    assert (len(frames), frames[0].info["charge"]) == (100, 1)
    assert 0.1 < np.median(heights) < np.quantile(heights, 0.8) < 2


def test_the_charge_and_spin_reach_the_calculator(monkeypatch):
    class Echo(Calculator):
        implemented_properties = ("energy",)
        default_parameters = {"charge": 0}  # noqa: RUF012

        def calculate(self, atoms, *_):
            unpaired = atoms.get_initial_magnetic_moments().sum()
            self.results = {"energy": 10 * self.parameters["charge"] + unpaired}

    monkeypatch.setattr(calculators, "resolve_name", lambda _: Echo)
    state = ElectronicState(-1, 3)
    labeller = Labeller(Calculation(calculator="a:b", forces=False), (8, 1, 1), state)
    assert labeller(water(1).positions[0]) == (-8, None)
    assert calculators._state_arguments(ORCA, state) == {"charge": -1, "mult": 3}
