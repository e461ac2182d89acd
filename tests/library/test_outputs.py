"""No command destroys work."""

import shutil
import subprocess
import sys

import pytest

import pesweep
from command_line import command
from molecules import extended_xyz, water
from pesweep.files import PACKAGE, read_record
from pesweep.outputs import claim

pytestmark = pytest.mark.xdist_group("outputs")
LINEAR = ["--model", "pip"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    (folder / "a.xyz").write_text(extended_xyz(water(100)))
    (folder / "b.xyz").write_text(extended_xyz(water(100, seed=1)))
    (folder / "part.xyz").write_text(extended_xyz(water(70)))
    pesweep.fit(folder / "a.xyz", folder / "a.npz", model="pip")
    return folder


@pytest.fixture
def here(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_needs_force(capsys, folder, words, cause):
    before = contents(folder)
    message = command(capsys, *words)[0]
    assert cause in message and "--force" in message
    assert contents(folder) == before
    command(capsys, *words, "--force")
    assert contents(folder) != before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fit", "b.xyz", "--out", "a.npz", *LINEAR], "a.npz is a model of other data"),
        (["fit", "a.xyz", "b.xyz", "--out", "a.npz", *LINEAR], "a.npz is a model of other data"),
        (["fit", "part.xyz", "--from", "a.npz", "--out", "a.npz"], "frames that these data lack"),
        (["fit", "a.xyz", "--out", "b.xyz", *LINEAR], "b.xyz is there already"),
        (["predict", "a.npz", "a.xyz", "--out", "b.xyz"], "b.xyz is there already"),
    ],
)
def test_labels_and_models_of_other_data_survive(here, capsys, words, cause):
    assert_needs_force(capsys, here, words, cause)


def test_predictions_do_not_replace_a_model(here, capsys):
    shutil.copy("a.npz", "other.npz")
    words = ["predict", "a.npz", "a.xyz", "--out", "other.npz"]
    assert_needs_force(capsys, here, words, "other.npz is there already")


def test_a_read_only_model_survives_a_fit_of_its_own_data(here, capsys):
    (here / "a.npz").chmod(0o444)
    words = ["fit", "a.xyz", "--out", "a.npz", "--seed", "1", *LINEAR]
    assert_needs_force(capsys, here, words, "a.npz is read-only")


@pytest.mark.parametrize(
    ("words", "edited"),
    [
        (["check", "a.npz"], "a_check/doubtful.extxyz"),
        (["export", "a.npz", "--to", "c", "--out", "c"], "c/pes_example.f90"),
        (["predict", "a.npz", "b.xyz", "--out", "p.csv"], "p.csv"),
        (["fit", "a.xyz", "--out", "a.npz", *LINEAR], "a_plots/errors.pdf"),
    ],
    ids=["check", "export", "predict", "fit"],
)
def test_a_command_repeats_until_its_output_is_edited(here, capsys, words, edited):
    for _ in range(2):
        assert command(capsys, *words)[0] in (0, 1)  # and not a message
    with (here / edited).open("a") as file:
        file.write("mine\n")
    assert_needs_force(capsys, here, words, f"{edited} has been changed since pesweep wrote it")


def test_a_model_goes_on_in_place_with_more_frames(here):
    more = pesweep.fit(["a.xyz", "b.xyz"], "a.npz", start="a.npz")
    assert more.errors["train"]["frames"] == 180
    assert read_record(here / "a.npz")["data"]["frames"] == 200


def test_force_never_replaces_an_input(here, capsys):
    before = contents(here)
    for words in (["fit", "a.xyz"], ["predict", "a.npz", "a.xyz"]):
        assert "one of the inputs" in command(capsys, *words, "--out", "./a.xyz", "--force")[0]
    assert contents(here) == before


def test_a_failed_fit_leaves_a_sound_model_of_the_same_data(here, capsys):
    sound = (here / "a.npz").read_bytes()
    code, printed = command(capsys, "fit", "a.xyz", "--out", "a.npz", "--iterations", "2")
    assert code == 1 and "a.npz is left as it was" in printed and "Model: a_failed.npz" in printed
    assert (here / "a.npz").read_bytes() == sound
    assert read_record(here / "a_failed.npz")["problems"]


def test_two_commands_with_one_output_cannot_both_succeed(here, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE.parent))
    words = [sys.executable, "-m", "pesweep", "fit", "b.xyz", "--out=new.npz", "--force", *LINEAR]
    with claim([here / "new.npz"], force=False):
        second = subprocess.run(words, capture_output=True, text=True)
    assert second.returncode == 1 and "another command is writing new.npz" in second.stderr
    assert not list(here.glob("*new*"))


def test_a_file_that_appears_during_the_work_survives(tmp_path):
    with claim([tmp_path / "out.csv"], force=False) as claimed:
        (tmp_path / "out.csv").write_text("mine")
        with pytest.raises(pesweep.PesweepError, match="is there already"), claimed.writing():
            (tmp_path / "out.csv").write_text("ours")
    assert (tmp_path / "out.csv").read_text() == "mine"
