"""Every way out of pesweep gives what Python does."""

import ctypes
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from ase import Atoms

import pesweep
from molecules import BOHR, HARTREE, KINDS, NUMBERS, morse_data, on_springs, potential_of
from pesweep.exporting.surface import Surface
from pesweep.fitting.fit import untrained
from pesweep.fitting.spec import FitSpec
from pesweep.potentials.domain import Domain
from pesweep.potentials.ensemble import Ensemble
from pesweep.potentials.fitted import FittedPotential
from pesweep.potentials.repulsions import NuclearRepulsion

STRICT_C = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2"]
pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")


def saved(folder, potential):
    potential.save(folder / "model.npz")
    return folder / "model.npz"


def compiled(folder, model):
    pesweep.export(model, "c", folder)
    subprocess.run(
        [*STRICT_C, "-shared", "-fPIC", "pes.c", "-o", "pes.so", "-lm"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(folder / "pes.so"))


def batch(function, positions, gradients=True):
    positions = np.ascontiguousarray(positions)
    energies, slopes = np.empty(len(positions)), np.empty_like(positions)
    function(
        len(positions), positions.ctypes, energies.ctypes, slopes.ctypes if gradients else None
    )
    return energies, slopes


def frames():
    """In Å: from inside the wall, to one atom and then all of them far away."""
    positions = morse_data().positions * BOHR * np.geomspace(0.35, 60, 90)[:, None, None]
    positions[20:30, 0] += 30
    return positions


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("extras", [(1, "none", None), (3, "zbl", 0.95)], ids=["single", "whole"])
def test_c_agrees_with_python(tmp_path, kind, extras):
    model = saved(tmp_path, potential_of(kind, *extras))
    library, (energies, forces) = (
        compiled(tmp_path, model),
        pesweep.load(model).predict(NUMBERS, frames()),
    )
    with ThreadPoolExecutor(4) as threads:
        for found in threads.map(batch, [library.pes_batch] * 8, [frames()] * 8):
            np.testing.assert_allclose(found[0], energies, rtol=1e-14, atol=1e-9)
            np.testing.assert_allclose(-found[1], forces, rtol=1e-13, atol=1e-9)
    np.testing.assert_array_equal(batch(library.pes_batch, frames(), False)[0], found[0])
    atomic = batch(library.pes_batch_au, frames() / BOHR)
    np.testing.assert_allclose(atomic[0] * HARTREE, energies, rtol=1e-14, atol=1e-9)
    np.testing.assert_allclose(-atomic[1] * HARTREE / BOHR, forces, rtol=1e-13, atol=1e-9)


@pytest.mark.parametrize(
    "kinds", [("pipnn", "pipnn"), ("schnet", "bernstein"), ("pip", "schnet"), ("equivariant",) * 2]
)
def test_a_sum_of_any_two_predicts_saves_and_exports(tmp_path, kinds):
    first, second = (
        potential_of(kinds[0], 2, "zbl", 0.95),
        potential_of(kinds[1], 3, "coulomb", 0.9),
    )
    model = saved(tmp_path, first + second)
    apart = [Surface(potential) for potential in (first, second)]
    energies, forces = map(sum, zip(*(x.predict(NUMBERS, frames()) for x in apart), strict=True))
    total = pesweep.load(model)
    in_c = batch(compiled(tmp_path, model).pes_batch, frames())
    for found in (total.predict(NUMBERS, frames()), (in_c[0], -in_c[1])):
        np.testing.assert_allclose(found[0], energies, rtol=1e-14, atol=1e-9)
        np.testing.assert_allclose(found[1], forces, rtol=1e-13, atol=1e-9)
    spreads = np.hypot(*(x.uncertainty(NUMBERS, frames()) for x in apart))
    np.testing.assert_allclose(total.uncertainty(NUMBERS, frames()), spreads)
    with pytest.raises(pesweep.PesweepError, match="same atoms"):
        first + NuclearRepulsion((1, 1), "zbl")


def test_a_wide_schnet_with_shifted_softplus_takes_its_room_from_the_heap(tmp_path):
    small = potential_of("schnet")
    net = replace(
        small.ensemble.members[0].architecture, activation="shifted_softplus", width=13, blocks=32
    )
    net = replace(net, numbers=(*NUMBERS, 1, 1), basis_size=30)
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.1, shape) for name, shape in net.shapes().items()}
    positions = rng.normal(0, 2, (9, 6, 3))
    domain = small.domain.of(
        replace(morse_data(9), numbers=net.numbers, positions=positions).with_targets(forces=None)
    )
    member = replace(small.ensemble.members[0], architecture=net, weights=weights)
    model = saved(
        tmp_path,
        FittedPotential((Ensemble([member]), NuclearRepulsion(net.numbers, "coulomb")), domain),
    )
    energies, slopes = batch(compiled(tmp_path, model).pes_batch, positions)
    expected = pesweep.load(model).predict(net.numbers, positions)
    assert "malloc" in (tmp_path / "pes.c").read_text()
    np.testing.assert_allclose(
        np.c_[energies, -slopes[:, 0]], np.c_[expected[0], expected[1][:, 0]], rtol=0, atol=1e-9
    )


IN_A_SMALL_THREAD = """
import ctypes, sys, threading, numpy
positions = numpy.load("frame.npy")
gradient = numpy.empty_like(positions)
energy = ctypes.CDLL("./pes.so").pes_energy
energy.restype = ctypes.c_double
threading.stack_size(128 * 1024)
threading.Thread(target=lambda: print(energy(positions.ctypes, gradient.ctypes))).start()
"""


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("CH3CH2OH", {"model": "pip", "degree": 3}),
        ("C6H6", KINDS["schnet"] | {"width": 16}),
        ("isobutane", KINDS["schnet"]),
        ("isobutane", KINDS["equivariant"]),
    ],
)
def test_a_larger_molecule_fits_in_the_stack_of_any_thread(tmp_path, name, settings):
    data = on_springs(name, 20)
    ensemble = Ensemble([untrained(FitSpec.of(settings), data)])
    model = saved(tmp_path, FittedPotential((ensemble,), Domain.of(data)))
    compiled(tmp_path, model)
    np.save(tmp_path / "frame.npy", frame := BOHR * data.positions[0])
    printed = subprocess.check_output([sys.executable, "-c", IN_A_SMALL_THREAD], cwd=tmp_path)
    expected = pesweep.load(model).predict(data.numbers, frame).energies
    assert float(printed) == pytest.approx(expected, abs=1e-9)


@pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no gfortran")
def test_the_longest_name_gives_standard_fortran_2003(tmp_path):
    name = "a" * 31
    model = saved(tmp_path, potential_of("pip"))
    pesweep.export(model, "c", tmp_path, name=name)
    sources = [f"{name}_module.f90", f"{name}_example.f90"]
    command = ["gfortran", "-std=f2003", "-pedantic", "-Wall", "-c", *sources]
    compiler = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (compiler.returncode, compiler.stderr) == (0, "")


@pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no gfortran")
def test_the_examples_build_as_they_say_and_fortran_calls_a_batch(tmp_path):
    potential = potential_of("pipnn", 2, "coulomb", 0.95)
    model = saved(tmp_path, potential)
    pesweep.export(model, "c", tmp_path, name="mine")
    frame = BOHR * potential.domain.examples_bohr[0]
    expected = pesweep.load(model).predict(NUMBERS, frame)

    def printed(commands):
        text = subprocess.check_output(" && ".join(commands), shell=True, cwd=tmp_path, text=True)
        return [float(word) for word in text.split() if word[-1].isdigit()]

    for suffix in ("c", "f90"):
        lines = (tmp_path / f"mine_example.{suffix}").read_text().splitlines()
        commands = [
            x[2:].removesuffix("*/") for x in lines if x[2:].strip().startswith(("gcc", "gfortran"))
        ]
        assert printed(commands) == pytest.approx(
            [expected.energies, *-expected.forces.ravel()], abs=1e-9
        )
    np.savetxt(tmp_path / "in.txt", frames()[30:35].reshape(5, -1) / BOHR)
    (tmp_path / "main.f90").write_text(
        "use mine_module\nreal(c_double) :: x(3, mine_atoms, 5), e(5)\nread (*, *) x\n"
        "call mine_batch_au(5, x, e)\nprint *, e, mine_energy_au(x(:, :, 2))\nend\n"
    )
    found = printed(
        [
            "gfortran -std=f2003 -pedantic -Wall -Werror mine_module.f90 main.f90 mine.o",
            "./a.out < in.txt",
        ]
    )
    energies = pesweep.load(model).predict(NUMBERS, frames()[[30, 31, 32, 33, 34, 31]]).energies
    assert HARTREE * np.array(found) == pytest.approx(energies, abs=1e-9)
    assert "Atom order: H C H O" in (tmp_path / "mine.h").read_text()


def test_an_export_replaces_no_file_of_the_users_and_takes_only_a_plain_name(tmp_path):
    model = saved(tmp_path, potential_of("pip"))
    (tmp_path / "pes.h").write_text("mine")
    for name, message in [("pes", "pes.h is there already"), ("a(); b", "should be a letter")]:
        with pytest.raises(pesweep.PesweepError, match=message):
            pesweep.export(model, "c", tmp_path, name)
    with pytest.raises(pesweep.PesweepError, match="single SchNet fit"):
        pesweep.export(model, "schnetpack", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.npz", "pes.h"]


@pytest.mark.parametrize(("kind", "extras"), [("schnet", ()), ("bernstein", (1, "zbl", 0.95))])
def test_schnetpacks_own_calculator_agrees(tmp_path, kind, extras):
    import schnetpack as spk
    import torch

    model = saved(tmp_path, potential_of(kind, *extras))
    (path,), order = pesweep.export(model, "schnetpack", tmp_path), [3, 0, 1, 2]
    neighbours = spk.transform.MatScipyNeighborList(cutoff=500.0)
    theirs = spk.interfaces.SpkCalculator(
        str(path), neighbours, energy_unit="eV", dtype=torch.float64
    )
    assert (b"pesweep" in path.read_bytes()) == bool(extras)
    for positions in frames()[:70:9]:
        atoms = Atoms(np.take(NUMBERS, order), positions[order])
        with warnings.catch_warnings(action="ignore"):
            for name in ("energy", "forces"):
                ours = pesweep.load(model).calculator().get_property(name, atoms)
                np.testing.assert_allclose(
                    theirs.get_property(name, atoms), ours, rtol=1e-11, atol=1e-7
                )
