"""From a file to a model, and the model in use."""

import json
import os
import pickle
import signal
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import ase.io
import numpy as np
import pytest
from ase import Atoms, units
from ase.calculators.calculator import PropertyNotImplementedError, all_properties
from ase.calculators.mixing import SumCalculator
from ase.calculators.singlepoint import SinglePointCalculator
from ase.md.verlet import VelocityVerlet
from ase.optimize import BFGS
from ase.vibrations import Vibrations
from hypothesis import given
from hypothesis import strategies as st

import pesweep
from command_line import command
from molecules import (
    BOHR,
    KINDS,
    NUMBERS,
    extended_xyz,
    morse_data,
    potential_of,
    water,
    water_surface,
)
from pesweep.cli.options import parser
from pesweep.data.pairs import Pairs
from pesweep.exporting.calculator import OutsideRangeWarning
from pesweep.exporting.surface import Surface
from pesweep.files import read_arrays
from pesweep.training import loop, work
from pesweep.training.least_squares_engine import LevenbergEngine

pytestmark = pytest.mark.xdist_group("commands")
DATA, FRESH = water(150), water(20, seed=1, shake=0.08)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my fit")
    (folder / "water.xyz").write_text(extended_xyz(DATA))
    return pesweep.fit(folder / "water.xyz", folder / "water.pes", iterations=35, cores=2)


def test_a_fit_predicts_fresh_points_on_the_datas_own_zero(fitted):
    energies, forces = pesweep.load(fitted.model).predict([8, 1, 1], FRESH.positions * BOHR)
    np.testing.assert_allclose(energies, FRESH.energies, rtol=0, atol=2e-3)
    np.testing.assert_allclose(forces, FRESH.forces / BOHR, rtol=0, atol=3e-2)
    assert {path.name for path in fitted.model.parent.iterdir()} == {
        "water.xyz",
        "water.pes",
        "water_plots",
    }
    assert len(list(fitted.plots.glob("*.png"))) == 2


def test_the_printed_errors_are_those_of_the_held_out_frames(fitted):
    test = read_arrays(fitted.model)[1]["held_out/test"]
    errors = pesweep.load(fitted.model).predict([8, 1, 1], test * BOHR)[0] - water_surface(test)[0]
    assert [part["frames"] for part in fitted.errors.values()] == [120, 15, 15]
    assert fitted.errors["test"]["rmse_mev"] == pytest.approx(
        1000 * np.mean(errors**2) ** 0.5, 1e-4
    )
    assert f"{fitted.errors['test']['rmse_mev']:.3g}" in str(fitted)


def test_a_fit_given_minutes_can_be_repeated_from_its_iterations(tmp_path, fitted, monkeypatch):
    clock = SimpleNamespace(monotonic=count(step=2.0).__next__)  # 2 s an iteration, on any machine
    monkeypatch.setattr(loop, "time", clock)
    file = fitted.model.with_name("water.xyz")
    timed = pesweep.fit(file, tmp_path / "a.npz", minutes=1, cores=1)
    assert timed.passed and 20 < sum(timed.iterations) <= 31  # reading and scoring take the rest
    again = pesweep.fit(file, tmp_path / "b.npz", iterations=timed.iterations, cores=1)
    assert again.errors == timed.errors


def test_added_points_are_learnt_and_the_test_set_is_kept_through_a_refit(tmp_path, fitted):
    wider = water(30, seed=2, shake=0.25)
    (tmp_path / "more.xyz").write_text(
        extended_xyz(wider) + extended_xyz(DATA[np.arange(150)[::-1]])
    )
    options = {"iterations": 12, "cores": 2, "refit": True, "start": fitted.model}
    more = pesweep.fit(tmp_path / "more.xyz", tmp_path / "more.npz", **options)
    assert [part["frames"] for part in more.errors.values()] == [150, 15, 15]
    tests = (read_arrays(x.model)[1]["held_out/test"] for x in (fitted, more))
    np.testing.assert_array_equal(*(np.sort(x, axis=None) for x in tests))
    before, after = (
        abs(pesweep.load(x.model).predict([8, 1, 1], wider.positions * BOHR)[0] - wider.energies)
        for x in (fitted, more)
    )
    assert after.mean() < before.mean() / 5
    arrays = read_arrays(more.model)[1]
    assert (arrays["weights/0/layer0_bias"] != arrays["before_refit/0/layer0_bias"]).all()
    (tmp_path / "new.xyz").write_text(extended_xyz(wider))
    with pytest.raises(pesweep.PesweepError, match="as well as the new ones"):
        pesweep.fit(tmp_path / "new.xyz", tmp_path / "new.npz", start=more.model)


def test_an_interrupted_fit_goes_on_from_where_it_was_to_the_same_model(
    tmp_path, fitted, monkeypatch
):
    file, taken = fitted.model.with_name("water.xyz"), []
    advance = LevenbergEngine.advance

    def counting(engine, start, stop):
        taken.append(stop)
        if len(taken) == 17:
            os.kill(os.getpid(), signal.SIGINT)
        return advance(engine, start, stop)

    monkeypatch.setattr(LevenbergEngine, "advance", counting)
    options = {"iterations": 12, "cores": 1}
    with pytest.raises(pesweep.PesweepError, match="at step 5; a rerun resumes from there"):
        pesweep.fit(file, tmp_path / "a.npz", **options)
    assert not (tmp_path / "a.npz").exists()
    resumed = pesweep.fit(file, tmp_path / "a.npz", **options)
    assert taken == 2 * list(range(1, 13))  # no iteration of either member was taken twice
    assert resumed.errors == pesweep.fit(file, tmp_path / "b.npz", **options).errors
    assert not list(tmp_path.glob("*.checkpoints"))


def test_failed_calculations_are_left_out_and_named(tmp_path):
    data = DATA[np.arange(150)]
    data.energies[[7, 90]] = 0
    (tmp_path / "a.xyz").write_text(extended_xyz(data))
    (tmp_path / "b.xyz").write_text(extended_xyz(data[np.delete(np.arange(150), [7, 90])]))
    fitted, without = (
        pesweep.fit(tmp_path / f"{name}.xyz", tmp_path / f"{name}.npz", model="pip")
        for name in "ab"
    )
    assert "7, 90" in str(fitted.audit)
    assert sum(part["frames"] for part in fitted.errors.values()) == 148
    assert fitted.errors == without.errors
    assert fitted.errors["train"]["rmse_mev"] < 5


def test_a_fit_says_when_it_cannot_hold_every_frame(tmp_path, fitted, monkeypatch):
    monkeypatch.setattr(work, "MAX_NUMBERS", 100 * 4 * 12)  # frames, rows and inputs
    options = {"iterations": 12, "members": 1, "refit": True}
    capped = pesweep.fit(fitted.model.with_name("water.xyz"), tmp_path / "a.npz", **options)
    assert capped.errors["train"]["frames"] == 100
    assert "20 frames, drawn at random, were not used" in str(capped)


def test_a_fit_stops_at_the_audit_and_replaces_nothing_but_a_model(tmp_path, capsys):
    (file := tmp_path / "a.xyz").write_text(extended_xyz(DATA.with_targets(forces=-DATA.forces)))
    assert "give --gradients" in command(capsys, "fit", file, "--out", tmp_path / "m.npz")[0]
    assert "one of the inputs" in command(capsys, "fit", file, "--gradients", "--out", file)[0]
    assert list(tmp_path.iterdir()) == [file]
    code, printed = command(capsys, "inspect", file, "--json")
    assert (code, json.loads(printed)["findings"][0]["kind"]) == (1, "forces")
    assert command(capsys, "inspect", file, "--gradients")[0] == 0


@pytest.mark.parametrize("suffix", ["extxyz", "npz", "csv"])
def test_predictions_are_written_for_unlabelled_frames_in_their_own_order(
    tmp_path, fitted, capsys, suffix
):
    images = [Atoms("OHH", x * BOHR)[np.roll([0, 1, 2], i)] for i, x in enumerate(FRESH.positions)]
    images[3].positions *= 3
    ase.io.write(tmp_path / "in.xyz", images, "xyz")
    out = tmp_path / f"out.{suffix}"
    code, printed = command(capsys, "predict", fitted.model, tmp_path / "in.xyz", "--out", out)
    assert code == 0 and "Wrote 20 frames" in printed
    expected = pesweep.load(fitted.model).predict(
        [x.numbers for x in images], [x.positions for x in images]
    )
    if suffix == "extxyz":
        last, far = ase.io.read(out), ase.io.read(out, 3)
        found = last.get_potential_energy(), last.get_forces(), far.info["in_range"]
    elif suffix == "npz":
        arrays = np.load(out)
        found = arrays["E"][-1], arrays["F"][-1], arrays["in_range"][3]
    else:
        rows = np.genfromtxt(out, None, delimiter=",", names=True)
        found = (
            rows["energy_ev"][-1],
            np.reshape(rows[-1].tolist()[3:], (3, 3)),
            rows["in_range"][3],
        )
    assert found[0] == pytest.approx(expected.energies[-1], abs=1e-9)
    np.testing.assert_allclose(found[1], expected.forces[-1], atol=1e-9)
    assert not found[2]


@pytest.mark.parametrize("kind", KINDS)
@given(order=st.permutations(range(4)))
def test_atoms_come_in_any_order_to_arrays_and_to_ase(kind, order):
    surface, positions = (
        Surface(potential_of(kind, 2, "zbl", 0.95)),
        morse_data().positions[:3] * BOHR,
    )
    energies, forces = surface.predict(NUMBERS, positions)
    numbers, moved = np.take(NUMBERS, order), positions[:, order]
    np.testing.assert_allclose(surface.predict(numbers, moved)[0], energies, rtol=0, atol=1e-10)
    np.testing.assert_allclose(surface.predict(numbers, moved)[1], forces[:, order], atol=1e-10)
    atoms = Atoms(numbers, moved[0], calculator=surface.calculator())
    atoms.calc._warned = True
    assert atoms.get_potential_energy() == pytest.approx(energies[0], abs=1e-10)
    np.testing.assert_allclose(atoms.get_forces(), forces[0, order], atol=1e-10)
    assert atoms.calc.get_uncertainty() == pytest.approx(surface.uncertainty(numbers, moved[0]))


def test_the_calculator_serves_ases_optimiser_vibrations_and_integrator(tmp_path, fitted):
    atoms = Atoms(
        "HOH",
        FRESH.positions[0, [1, 0, 2]] * BOHR,
        calculator=pesweep.load(fitted.model).calculator(),
    )
    BFGS(atoms, logfile=None, trajectory=str(tmp_path / "opt.traj")).run(fmax=1e-4)
    assert Pairs(atoms.positions[None] / BOHR).distances[0] == pytest.approx(
        [1.81, 2.86, 1.81], abs=1e-3
    )
    assert ase.io.read(tmp_path / "opt.traj").get_potential_energy() == pytest.approx(
        -2079.5, abs=1e-3
    )

    vibrations = Vibrations(atoms, name=tmp_path / "vibrations", delta=1e-3)
    vibrations.run()
    (minimum,) = pesweep.check(fitted.model).stationary
    assert vibrations.get_frequencies()[-3:].real == pytest.approx(minimum.frequencies_cm, rel=1e-3)

    atoms.set_momenta(np.random.default_rng(0).normal(0, 0.2, (3, 3)))
    start = atoms.get_total_energy()
    VelocityVerlet(atoms, 0.05 * units.fs).run(300)
    assert atoms.get_total_energy() == pytest.approx(start, abs=2e-4)
    assert atoms.calc.is_in_range() and 0 < atoms.calc.get_uncertainty() < 2e-3

    atoms.positions[0] += 3
    with pytest.warns(OutsideRangeWarning):
        assert not atoms.calc.is_in_range(atoms)
    atoms.numbers[0] = 9
    with pytest.raises(pesweep.PesweepError, match="model is of H2O, but frame 0 is HFO"):
        atoms.get_forces()


def test_the_calculator_keeps_ases_contract(tmp_path, fitted):
    surface = pesweep.load(fitted.model)
    atoms = Atoms("OHH", FRESH.positions[0] * BOHR, calculator=surface.calculator())
    energy, forces = surface.predict(atoms.numbers, atoms.positions)
    properties = atoms.get_properties(["energy", "forces"])
    assert properties["energy"] == pytest.approx(energy, abs=1e-10)
    np.testing.assert_allclose(properties["forces"], forces, atol=1e-10)
    assert set(atoms.calc.results) == set(atoms.calc.implemented_properties) <= set(all_properties)
    assert not atoms.calc.calculation_required(atoms, ["energy", "forces"])

    frozen = atoms.copy()
    frozen.calc = SinglePointCalculator(frozen, **atoms.calc.results)
    mixed = atoms.copy()
    mixed.calc = SumCalculator([surface.calculator(), surface.calculator()])
    assert mixed.get_potential_energy() == pytest.approx(2 * frozen.get_potential_energy())
    for suffix in ("extxyz", "traj", "db"):
        ase.io.write(tmp_path / f"a.{suffix}", atoms)
        read = ase.io.read(tmp_path / f"a.{suffix}")
        assert read.get_potential_energy() == pytest.approx(energy, abs=1e-8)
    with pytest.raises(PropertyNotImplementedError):
        atoms.calc.get_stress(atoms)
    atoms.positions[0, 0] += 0.01
    assert atoms.calc.get_property("energy", atoms, allow_calculation=False) is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_surface_in_use_can_go_to_another_process(kind):
    surface, positions = Surface(potential_of(kind)), morse_data().positions * BOHR
    expected = surface.predict(NUMBERS, positions)
    copied = pickle.loads(pickle.dumps(surface.calculator())).surface
    np.testing.assert_equal(copied.predict(NUMBERS, positions), expected)


def test_opening_a_model_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "a.npz").write_bytes(pickle.dumps(Trap()))
    np.savez(tmp_path / "b.npz", json=np.array([Trap()]))
    for name in ("a.npz", "b.npz"):
        with pytest.raises(pesweep.PesweepError, match=f"{name} is not a pesweep model"):
            pesweep.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["init", "inspect", "fit", "predict", "check", "export", "status"])
def test_each_example_in_the_help_is_a_valid_command(capsys, name):
    code, printed = command(capsys, name, "--help")
    examples = printed.partition("examples:")[2].strip().splitlines()
    assert code == 0 and examples
    for example in examples:
        assert parser().parse_args(example.split()[1:]).command == name
