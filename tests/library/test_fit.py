"""What `pesweep fit` chooses, refuses and reports."""

import ase.io
import numpy as np
import pytest

import pesweep
from command_line import command
from molecules import BOHR, extended_xyz, on_springs, water
from pesweep.commands.fit_report import FailedFitWarning
from pesweep.data.dataset import concatenate
from pesweep.files import read_arrays, read_record, under
from pesweep.fitting import limits

pytestmark = pytest.mark.xdist_group("fit")
DATA = water(150)


def written(path, data, **options):
    path.write_text(extended_xyz(data, **options))
    return path


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return written(tmp_path_factory.mktemp("fit") / "water.xyz", DATA)


@pytest.fixture(scope="module")
def earlier(file):
    options = {"iterations": 30, "members": 1, "charge": 0, "multiplicity": 1}
    return pesweep.fit(file, file.with_name("earlier.npz"), **options).model


def weights(model):
    return under("weights", read_arrays(model)[1])


def test_the_default_fit_is_the_same_on_any_number_of_cores(file, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "usual_seconds", lambda frames: 1.0)
    one, many = (pesweep.fit(file, tmp_path / f"{n}.npz", cores=n) for n in (1, 64))
    assert one.passed and len(one.iterations) >= 2
    np.testing.assert_equal(weights(one.model), weights(many.model))


def test_it_takes_any_model_and_setting_and_prints_what_it_chose(file, tmp_path, capsys):
    out = tmp_path / "a.npz"
    settings = ["--set", "degree=4", "--set", "wall=null", "--set", "subtract=zbl"]
    code, printed = command(capsys, "fit", file, "--out", out, "--model", "pip", *settings)
    assert code == 0 and "model=pip degree=4 decay_bohr=2.5 subtract=zbl ridge=2e-10" in printed
    record = read_record(out)
    assert (record["model"], record["architecture"]["degree"]) == ("pip", 4)
    assert [term["kind"] for term in record["added"]] == ["nuclear_repulsion"]

    settings = ["optimizer=adam", "steps=3000", "protocol.rate=0.01", "adam.beta1=0.8", "width=8"]
    words = [word for setting in settings for word in ("--set", setting)]
    command(capsys, "fit", file, "--out", out, "--force", "--model=schnet", "--members=1", *words)
    used = read_record(out)["settings"]
    assert (used["iterations"], used["rate"], used["adam"]["beta1"]) == ([3000], 0.01, 0.8)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model", "mace"], "no model named 'mace'; the models are schnet, pipnn, pip"),
        (["--set", "degre=4"], "degre: unknown key; did you mean degree?"),
        (["--set", "blocks=4"], "blocks: is a setting of schnet"),
        (["--set", "degree=four"], "degree: should be a valid integer"),
        (["--set", "degree=90"], "degree: 90 gives this molecule"),
        (["--set", "batch=4"], "batch: would have no effect"),
        (["--set", "train_size=500"], "there are 120 training frames, not 500"),
        (["--set", "seed=1", "--seed", "2"], "--set seed: that is given twice"),
        (["--set", "rho=1", "--no-forces"], "these data have no forces"),
        (["--iterations", "5,6", "--members", "3"], "has 2 numbers, for 3 member(s)"),
        (["--cores", "0"], "should be greater than or equal to 1"),
    ],
)
def test_a_bad_setting_is_named_before_anything_is_written(file, tmp_path, capsys, words, message):
    assert message in command(capsys, "fit", file, "--out", tmp_path / "a.npz", *words)[0]
    assert not list(tmp_path.iterdir())


def test_a_given_test_set_is_scored_and_never_trained_on(file, tmp_path):
    test = concatenate([water(30, seed=5), DATA[np.arange(4)]])
    given = written(tmp_path / "test.xyz", test)
    fitted = pesweep.fit(file, tmp_path / "a.npz", test=given, model="pip")
    assert [part["frames"] for part in fitted.errors.values()] == [131, 15, 34]
    assert "4 frame(s) repeat a test frame, and are left out" in str(fitted)
    errors = (
        pesweep.load(fitted.model).predict(test.numbers, BOHR * test.positions)[0] - test.energies
    )
    assert fitted.errors["test"]["mae_mev"] == pytest.approx(1000 * abs(errors).mean(), rel=1e-4)
    with pytest.raises(pesweep.PesweepError, match="was trained on frames of"):
        pesweep.fit(file, tmp_path / "b.npz", start=fitted.model, test=file)


def test_labels_of_other_frames_fail_and_the_model_is_kept(tmp_path, capsys):
    shuffled = DATA.with_targets(energy=DATA.energies[::-1], forces=None)
    words = ["fit", written(tmp_path / "a.xyz", shuffled), "--out", tmp_path / "a.npz"]
    code, printed = command(capsys, *words, "--iterations=12", "--cores=1")
    assert code == 1 and "hardly beats a constant" in printed and "hardly begun" not in printed
    assert pesweep.load(tmp_path / "a.npz").numbers == (8, 1, 1)


def test_training_that_has_hardly_begun_fails(file, tmp_path):
    with pytest.warns(FailedFitWarning, match="hardly begun: it took 3 iteration"):
        assert not pesweep.fit(file, tmp_path / "a.npz", iterations=3, cores=1).passed


def test_a_model_records_its_charge_and_spin_and_holds_others_to_them(earlier, tmp_path):
    surface = pesweep.load(earlier)
    assert (surface.charge, surface.multiplicity) == (0, 1)
    anion = written(tmp_path / "anion.xyz", DATA, extra=lambda _: "charge=-1")
    with pytest.raises(pesweep.PesweepError, match=r"has charge -1, but .* has charge 0"):
        pesweep.fit(anion, tmp_path / "a.npz", start=earlier)
    with pytest.raises(pesweep.PesweepError, match=r"has charge -1, but .* has charge 0"):
        pesweep.predict(earlier, anion, tmp_path / "a.extxyz")
    silent = written(tmp_path / "silent.xyz", DATA)
    pesweep.predict(earlier, silent, tmp_path / "a.extxyz")
    assert ase.io.read(tmp_path / "a.extxyz").info["multiplicity"] == 1
    later = pesweep.fit(silent, tmp_path / "a.npz", start=earlier, iterations=1)
    assert pesweep.load(later.model).charge == 0


@pytest.mark.parametrize("offset", [2.0, -0.3])
def test_new_frames_on_another_energy_zero_are_named(earlier, tmp_path, offset):
    new = water(20, seed=3)
    data = concatenate([DATA, new.with_targets(energy=new.energies + offset)])
    with pytest.raises(pesweep.PesweepError, match=r"20 new frames .* Frames: 150, 151, .* 169\."):
        pesweep.fit(written(tmp_path / "a.xyz", data), tmp_path / "a.npz", start=earlier)


def test_new_frames_that_the_model_misses_are_no_other_zero(earlier, tmp_path):
    data = concatenate([DATA, water(60, seed=3, shake=0.4)])
    fitted = pesweep.fit(
        written(tmp_path / "a.xyz", data), tmp_path / "a.npz", start=earlier, iterations=5
    )
    assert fitted.errors["train"]["frames"] == 180 and not fitted.notes


def test_it_says_when_old_frames_are_gone(earlier, tmp_path):
    part = written(tmp_path / "a.xyz", DATA[np.arange(60)])
    fitted = pesweep.fit(part, tmp_path / "a.npz", start=earlier, iterations=1)
    assert "About 60% of the frames that" in str(fitted)


def test_a_fit_from_a_model_keeps_its_architecture(file, earlier, tmp_path):
    with pytest.raises(pesweep.PesweepError, match=r"degree: a fit from .* keeps its 3"):
        pesweep.fit(file, tmp_path / "a.npz", start=earlier, degree=4)


@pytest.mark.parametrize(
    ("name", "iterations"), [("H2", 30), ("NH3", 600), ("CH4", 600), ("C6H6", 600)]
)
def test_the_recipe_suits_any_molecule(tmp_path, name, iterations):
    """It must learn each, from a diatomic to one too large and symmetric for polynomials."""
    data = on_springs(name, 120)
    file = written(tmp_path / "a.xyz", data[np.arange(100)])
    fitted = pesweep.fit(file, tmp_path / "a.npz", iterations=iterations, members=1)
    assert fitted.passed
    fresh = data[np.arange(100, 120)]
    forces = pesweep.load(fitted.model).predict(data.numbers, BOHR * fresh.positions).forces
    assert abs(forces * BOHR - fresh.forces).mean() < 0.2 * abs(fresh.forces).mean()
