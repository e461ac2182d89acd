"""Which model a molecule gets, and the equivariant network through the commands."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from ase import Atoms
from ase.md.velocitydistribution import thermalize_momenta
from ase.md.verlet import VelocityVerlet
from ase.units import fs

import pesweep
from molecules import BOHR, extended_xyz, on_springs
from pesweep.checks.effort import usual_effort
from pesweep.fitting.recipe import recipe
from pesweep.fitting.spec import FitSpec
from pesweep.pipeline.config import completed, parse_config
from pesweep.potentials.potential import Sum
from pesweep.training import loop
from pesweep.training.soap_engine import SoapEngine

DATA = on_springs("CH3OH", 160)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    file = tmp_path_factory.mktemp("methanol") / "frames.xyz"
    file.write_text(extended_xyz(DATA[:120]))
    return pesweep.fit(file, file.with_name("model.npz"), iterations=1000)


@pytest.mark.parametrize(
    ("atoms", "frames", "forces", "model"),
    [
        (3, 100, True, "pipnn"),
        (4, 100, True, "equivariant"),
        (4, 4000, True, "pipnn"),
        (5, 4000, True, "equivariant"),
        (5, 7800, False, "pipnn"),
        (6, 30_000, False, "equivariant"),
        (30, 100, True, "equivariant"),
    ],
)
def test_the_model_follows_the_data(atoms, frames, forces, model):
    assert FitSpec.of(recipe((8, *[1] * (atoms - 1)), frames, forces)).model.kind == model


def test_the_network_grows_with_the_time_and_shrinks_with_the_molecule():
    def parameters(atoms, minutes):
        settings = recipe((6,) * atoms, 1000, True, minutes=minutes)
        return FitSpec.of(settings).model.size(atoms).parameters

    assert parameters(9, 1) < parameters(9, 3) < parameters(9, 30)
    assert parameters(30, 3) < parameters(9, 3)


def test_a_campaign_on_the_same_file_gets_the_same_network(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {
        "surfaces": {"systems": {"mine": {"file": str(fitted.model.parent / "frames.xyz")}}}
    }
    surfaces = completed(parse_config(settings, "test"), "test").surfaces
    (spec,) = surfaces.specs(surfaces.systems.by_name()["mine"])
    assert spec.model == FitSpec.of(fitted.settings).model
    assert (spec.subtract, spec.rho) == (fitted.settings["subtract"], fitted.settings["rho"])
    assert spec.iterations == (40_000,)


def test_one_core_gives_the_model_that_two_do(fitted, tmp_path):
    file = fitted.model.with_name("frames.xyz")
    one, two = (pesweep.fit(file, tmp_path / f"{n}.npz", iterations=300, cores=n) for n in (1, 2))
    assert one.settings["model"] == "equivariant"
    assert one.errors == two.errors


def test_a_fit_given_minutes_is_repeated_by_its_iterations(fitted, tmp_path, monkeypatch):
    taken, advance = [], SoapEngine.advance

    def counting(engine, start, stop):
        taken.append(stop - start)
        return advance(engine, start, stop)

    monkeypatch.setattr(SoapEngine, "advance", counting)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: 0.08 * sum(taken)))
    file = fitted.model.with_name("frames.xyz")
    timed = pesweep.fit(file, tmp_path / "a.npz", minutes=1, cores=1)
    assert "repeats them" in str(timed)
    assert 500 < sum(timed.iterations) <= 800  # a minute would pay for 750
    again = pesweep.fit(file, tmp_path / "b.npz", iterations=timed.iterations, cores=1)
    assert again.errors == timed.errors


def test_added_points_and_a_refit_lower_the_error_on_the_same_test_set(fitted, tmp_path):
    (tmp_path / "all.xyz").write_text(extended_xyz(DATA))
    options = {"start": fitted.model, "iterations": 800, "refit": True}
    more = pesweep.fit(tmp_path / "all.xyz", tmp_path / "more.npz", **options)
    before, after = (x.errors["test"] for x in (fitted, more))
    assert after["frames"] == before["frames"]
    assert after["force_mae_mev_angstrom"] < before["force_mae_mev_angstrom"]
    test = DATA[np.load(more.model)["partition/test"]]
    forces = pesweep.load(more.model).predict(test.numbers, BOHR * test.positions).forces
    assert 1000 * abs(forces - test.forces / BOHR).mean() < after["force_mae_mev_angstrom"]


@pytest.mark.filterwarnings("ignore::pesweep.OutsideRangeWarning")
def test_dynamics_through_ase_keep_their_energy(fitted):
    atoms = Atoms(DATA.numbers, BOHR * DATA.positions[DATA.energies.argmin()])
    atoms.calc = pesweep.load(fitted.model).calculator()
    thermalize_momenta(atoms, 300, rng=np.random.default_rng(0))
    dynamics, totals, kinetic = VelocityVerlet(atoms, 0.1 * fs), [], []
    for _ in dynamics.irun(500):
        totals.append(atoms.get_total_energy())
        kinetic.append(atoms.get_kinetic_energy())
    assert np.ptp(totals) < 0.01 * np.ptp(kinetic)


def test_a_squeezed_bond_meets_the_inner_wall_and_the_data_feel_no_wall(fitted):
    potential = pesweep.load(fitted.model).potential
    walls = Sum(tuple(term for term in potential.added if term.kind == "wall"))
    assert not walls.predict(potential.domain.examples_bohr, False)[0].any()
    squeezed = DATA.positions[:5].copy()
    squeezed[:, 1] = (squeezed[:, 0] + squeezed[:, 1]) / 2  # the C-O bond, at half its length
    assert (walls.predict(squeezed, False)[0] > 500).all()
    assert (walls.terms[0].predict(squeezed, False)[0] < 500).all()


def test_a_slow_model_gets_a_shorter_check_that_says_so(fitted, monkeypatch):
    monkeypatch.setattr("pesweep.checks.effort.USUAL_SECONDS", 5)
    effort = usual_effort(pesweep.load(fitted.model).potential)
    check = pesweep.check(fitted.model)
    assert check.as_dict()["trajectories"]["count"] == round(100 * effort) < 100
    assert check.accuracy.beats_constant
    assert "--whole" in str(check)


def test_least_squares_is_refused_for_it_by_name(fitted, tmp_path):
    with pytest.raises(pesweep.PesweepError, match="always trained by soap"):
        pesweep.fit(fitted.model.with_name("frames.xyz"), tmp_path / "a.npz", optimizer="lm")


def test_a_wide_network_without_pytorch_says_what_to_install(fitted, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(pesweep.PesweepError, match=r"not installed.*\[torch\].*engine=numba"):
        pesweep.fit(fitted.model.with_name("frames.xyz"), tmp_path / "a.npz", channels=256)
