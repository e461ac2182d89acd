"""A kind of model that the library has never heard of gets all that the others have."""

import ctypes
import shutil
import subprocess
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest

import pesweep
from contract import ModelContract
from molecules import BOHR, extended_xyz, water
from pesweep.models import registry
from pesweep.models.encodings import Coordinates
from pesweep.models.interface import (
    Architecture,
    CTemplate,
    ModelSettings,
    ModelSize,
    Predictor,
)
from pesweep.settings import Count

C_SOURCE = """\
{{ weights | table("WEIGHT") }}
{{ first | table("ATOM_I") }}
{{ second | table("ATOM_J") }}
{{ kinds | table("KIND") }}
static double networks(const Frame *frame, Slopes *slopes)
{
    double total = 0;
    for (int m = 0; m < MEMBERS; m++) for (int p = 0; p < PAIRS; p++) {
        const double *a = frame->position + 3 * ATOM_I[p], *b = frame->position + 3 * ATOM_J[p];
        double square = 0;
        for (int k = 0; k < 3; k++) square += (a[k] - b[k]) * (a[k] - b[k]);
        for (int n = 0; n < {{ terms }}; n++) {
            const double term = WEIGHT[m][KIND[p]][n] * exp(-n * square / 10);
            total += term;
            for (int k = 0; k < 3; k++) {
                slopes->position[3 * ATOM_I[p] + k] -= n * term * (a[k] - b[k]) / 5;
                slopes->position[3 * ATOM_J[p] + k] += n * term * (a[k] - b[k]) / 5;
            }
        }
    }
    return total;
}
"""


class ToySettings(ModelSettings):
    """Each pair has the energy Σ weight_n exp(-n r² / 10), with weights by its two elements."""

    kind = "toy"
    title = "Toy"

    terms: Count = 5

    @classmethod
    def architecture_type(cls):
        return Toy

    def size(self, atoms):
        return ModelSize(atoms * self.terms, 3 * atoms, 1e-6)


@dataclass(frozen=True)
class Toy(Architecture):
    numbers: tuple
    terms: int

    @classmethod
    def create(cls, settings, training):
        return cls(training.numbers, settings.terms)

    def settings(self):
        return ToySettings(terms=self.terms)

    def pairs(self):
        """Each pair's two atoms, and the number of its kind."""
        first, second = np.transpose(list(combinations(range(len(self.numbers)), 2)))
        elements = np.sort(np.take(self.numbers, [first, second]), axis=0)
        return first, second, np.unique(elements, axis=1, return_inverse=True)[1]

    def shapes(self):
        return {"pairs": (int(self.pairs()[2].max()) + 1, self.terms)}

    def initial_weights(self, rng):
        return {"pairs": rng.normal(0, 0.1, self.shapes()["pairs"])}

    def encode(self, frames):
        return Coordinates(frames)  # it takes positions, and no distances

    def predictor(self, model, forces):
        return ToyPredictor(model, forces)

    def c_template(self, weights):
        values = dict(zip(["first", "second", "kinds"], self.pairs(), strict=True))
        return CTemplate(C_SOURCE, values | {"weights": weights["pairs"], "terms": self.terms})


class ToyPredictor(Predictor):
    def features(self, inputs):
        """What each weight multiplies, (frames, weights), and its derivatives by the inputs."""
        toy = self.model.architecture
        first, second, kinds = toy.pairs()
        signs = np.eye(len(toy.numbers))[first] - np.eye(len(toy.numbers))[second]
        bonds, powers = signs @ inputs.reshape(-1, len(toy.numbers), 3), np.arange(toy.terms)
        terms = self.model.scale_ev * np.exp(-(bonds**2).sum(2)[..., None] * powers / 10)
        by_kind = np.eye(kinds.max() + 1)[kinds]
        values = np.einsum("fpn,pk->fkn", terms, by_kind)
        slopes = np.einsum("fpn,pk,pa,fpx->fknax", -terms * powers / 5, by_kind, signs, bonds)
        count = by_kind.shape[1] * toy.terms
        return values.reshape(-1, count), slopes.reshape(-1, count, inputs.shape[1])

    def evaluate(self, inputs):
        (values, slopes), weights = self.features(inputs), self.model.parameters()
        return self.model.mean_ev + values @ weights, weights @ slopes if self.forces else None

    def jacobian(self, inputs, cotangents, tangents):
        values, slopes = self.features(inputs)
        rows = cotangents[:, None] * values
        return rows if tangents is None else rows + np.einsum("fwi,fi->fw", slopes, tangents)


@pytest.fixture(autouse=True)
def registered():
    registry.register(ToySettings)
    yield
    del registry.MODELS["toy"]


class TestToy(ModelContract):
    @pytest.fixture
    def settings(self):
        return {"model": "toy", "terms": 6}


@pytest.mark.parametrize(
    ("settings", "max_mae_ev"),
    [
        ({"iterations": 25}, 0.012),
        # The terms are nearly alike, so Adam does not come as close in a test's time.
        ({"optimizer": "adam", "iterations": 1000, "rate": 0.3}, 0.04),
    ],
    ids=["lm", "adam"],
)
def test_it_trains_saves_loads_and_exports(tmp_path, settings, max_mae_ev):
    (tmp_path / "a.xyz").write_text(extended_xyz(water(100)))
    options = {"model": "toy", "terms": 7, "members": 1, "cores": 1} | settings
    fitted = pesweep.fit(tmp_path / "a.xyz", tmp_path / "toy.npz", **options)
    assert fitted.passed and "model=toy terms=7" in str(fitted)
    fresh = water(20, seed=1, shake=0.08)
    energies, forces = pesweep.load(fitted.model).predict(fresh.numbers, BOHR * fresh.positions)
    constant_mae_ev = abs(water(100).energies.mean() - fresh.energies).mean()
    assert abs(energies - fresh.energies).mean() < max_mae_ev < constant_mae_ev / 4

    if not shutil.which("gcc"):
        pytest.skip("there is no gcc")
    pesweep.export(fitted.model, "c", tmp_path)
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "pes.c", "-o", "pes.so", "-lm"], cwd=tmp_path, check=True
    )
    positions, in_c, gradients = BOHR * fresh.positions, np.empty(20), np.empty((20, 3, 3))
    library = ctypes.CDLL(str(tmp_path / "pes.so"))
    library.pes_batch(20, positions.ctypes, in_c.ctypes, gradients.ctypes)
    np.testing.assert_allclose(in_c, energies, rtol=0, atol=1e-9)
    np.testing.assert_allclose(-gradients, forces, rtol=0, atol=1e-9)
