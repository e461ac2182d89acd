"""What any release has stored still opens whole, and means what it meant."""

import json
import shutil

import numpy as np
import pytest

import pesweep
from molecules import EQUIVARIANT, extended_xyz, water
from pesweep.data.dataset import Dataset
from pesweep.files import FORMAT, read_arrays, read_json, read_record, under
from pesweep.fitting import members
from pesweep.studies.h2plus import curve
from pesweep.training import loop
from small_fits import train, validation_set
from stored_files import ENGINES, STOP, STORED


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request):
    return STORED / f"format{request.param}"


def test_models_predict_as_they_did(folder):
    for name, then in json.loads((folder / "predictions.json").read_bytes()).items():
        surface, frames = pesweep.load(folder / name), (then["numbers"], then["positions"])
        now = surface.predict(*frames)._asdict() | {"uncertainty": surface.uncertainty(*frames)}
        for key, values in now.items():
            np.testing.assert_allclose(values, then[key], rtol=0, atol=1e-8, err_msg=name)


def test_a_stored_fit_is_replaced_by_a_fit_of_its_own_data_alone(folder, tmp_path):
    model = shutil.copyfile(folder / "fit.npz", tmp_path / "fit.npz")
    options = {"model": "pip", "charge": pesweep.load(model).charge}
    (tmp_path / "other.xyz").write_text(extended_xyz(water(seed=1)))
    with pytest.raises(pesweep.PesweepError, match="is a model of other data"):
        pesweep.fit(tmp_path / "other.xyz", model, **options)
    (tmp_path / "same.xyz").write_text(extended_xyz(water()))
    assert pesweep.fit(tmp_path / "same.xyz", model, **options).model == model
    assert read_record(model)["model"] == "pip"


def test_a_fit_goes_on_from_a_model_and_keeps_its_test_set(folder, tmp_path):
    (tmp_path / "more.xyz").write_text(extended_xyz(water()) + extended_xyz(water(40, seed=1)))
    options = {"start": folder / "fit.npz", "iterations": 1, "cores": 1}
    now = pesweep.fit(tmp_path / "more.xyz", tmp_path / "new.npz", **options).errors
    then = read_record(folder / "fit.npz")["errors"]
    assert now["test"]["frames"] == then["test"]["frames"]
    assert now["train"]["frames"] == then["train"]["frames"] + 40
    assert now["validation"]["rmse_mev"] < 3 * then["validation"]["rmse_mev"]


@pytest.mark.parametrize("name", ENGINES)
def test_a_checkpoint_gives_back_its_whole_state_and_its_error(folder, name, tmp_path, monkeypatch):
    (path,) = shutil.copytree(folder / "checkpoints" / name, tmp_path / name).iterdir()
    arrays, engines = read_arrays(path)[1], []

    def keeping(engine, *rest):
        engines.append(engine)
        return loop.train(engine, *rest)

    monkeypatch.setattr(members, "train", keeping)
    (history,) = train(path.parent, ENGINES[name], iterations=STOP).histories
    np.testing.assert_equal(engines[0].state(), under("engine", arrays))
    np.testing.assert_equal(history.best, under("weights/0", arrays))
    validation = validation_set()
    errors = engines[0].predict(validation.positions)[0] - validation.energies
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(arrays["curve/0"][-1, 2], rel=1e-5)
    (longer,) = train(path.parent, ENGINES[name], iterations=2 * STOP).histories
    assert longer.best_loss < history.best_loss


def test_a_checkpoint_of_soap_goes_on_as_if_it_had_never_stopped(tmp_path, caplog):
    folder = shutil.copytree(STORED / "format2/checkpoints/soap", tmp_path / "soap")
    with caplog.at_level("INFO"):
        (resumed,) = train(folder, EQUIVARIANT, iterations=2 * STOP).histories
    assert "resuming from" in caplog.text
    (whole,) = train(tmp_path / "whole", EQUIVARIANT, iterations=2 * STOP).histories
    assert resumed.best_loss == pytest.approx(whole.best_loss, rel=0.05)  # on another processor
    assert resumed.best_loss < resumed.curve[1][1]


def test_a_dataset_holds_the_same_points(folder):
    data = Dataset.load(folder / "dataset.npz")
    assert data.digest() == read_record(folder / "dataset.npz")["digest"]
    np.testing.assert_allclose(data.forces, water().forces)


def test_a_cells_weights_give_its_errors(folder):
    cell = read_json(folder / "cell.json")
    r = np.array([x for x in curve.grid(0.15, 20, 401) if x >= cell["cutoff_bohr"]])
    held, exact = np.isin(r, cell["held_out_bohr"]), curve.electronic_energy(r, np.exp)
    fit = cell["schemes"]["B"]
    x, weights = (r[held, None] - r[~held].mean()) / cell["sigma_r_bohr"], fit["weights"]
    y = np.tanh(x * weights["inner"] + weights["bias"]) @ weights["outer"] + weights["offset"]
    energies = y * exact[~held].std() + exact[~held].mean()
    np.testing.assert_allclose(fit["energy_errors_hartree"], energies - exact[held], atol=1e-12)


def test_a_schnetpack_export_of_the_first_release_finds_its_classes():
    import schnetpack as spk
    import torch
    from ase import Atoms

    path = str(STORED / "format1/schnetpack.pt")
    neighbours = spk.transform.MatScipyNeighborList(cutoff=500.0)
    calculator = spk.interfaces.SpkCalculator(
        path, neighbours, energy_unit="eV", dtype=torch.float64
    )
    positions = [[488, -13, 61], [10, 425, 34], [124, 90, 409], [-121, -59, 4]]
    atoms = Atoms("HCHO", np.array(positions) / 1000, calculator=calculator)
    assert atoms.get_potential_energy() == pytest.approx(-2868.8835065209746, abs=1e-8)
