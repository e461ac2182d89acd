"""Files of one surface are joined, whatever their formats and units."""

import numpy as np
import pytest

import pesweep
from data_files import DATA, EXTENDED, KCAL, MSA, assert_same, edited, plain, sgdml
from molecules import extended_xyz, water
from pesweep.data.dataset import ElectronicState
from pesweep.data.reading import frames
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*contents):
        paths = []
        for letter, content in zip("abcd", contents, strict=False):
            is_text = isinstance(content, str)
            paths.append(
                tmp_path.joinpath(f"{letter}.{'xyz' if is_text else 'npz'}").relative_to(tmp_path)
            )
            paths[-1].write_bytes(content.encode() if is_text else content)
        return paths

    return write


def stating(text):
    return extended_xyz(DATA, extra=lambda _: text)


def shifted(data, offset):
    return extended_xyz(data.with_targets(energy=data.energies + offset))


def test_formats_units_and_orders_of_atoms_may_differ(written):
    order = [1, 0, 2]
    other = sgdml(
        z=[1, 8, 1],
        R=DATA.positions[:, order],
        E=DATA.energies * KCAL,
        F=DATA.forces[:, order] * KCAL,
        e_unit="kcal/mol",
        r_unit="bohr",
    )
    paths = written(EXTENDED, other, plain(gradients=True))
    found = read_labelled(paths, Reading(**MSA))  # which only the last file needs
    assert found.paths == tuple(paths)
    for start in 0, 12, 24:
        assert_same(found.data[np.arange(start, start + 12)], True)
    assert pesweep.inspect(list(map(str, paths)), **MSA).passed


def test_frames_are_named_in_their_own_file_and_dropped_by_their_place_in_all(written):
    paths = written(EXTENDED, edited(EXTENDED, 8, lambda line: line + "?"))
    with pytest.raises(PesweepError, match=r"b.xyz: frame 1 \(line 6\).*--drop 13 "):
        pesweep.inspect(paths)
    repeats = pesweep.inspect(paths, drop=[13]).findings[-1]
    assert repeats.frames[:2] == [[0, 12], [2, 14]]
    assert "Frames: a.xyz:0=b.xyz:0, a.xyz:2=b.xyz:2" in str(repeats)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (EXTENDED, EXTENDED.replace("\nO ", "\nS "), "b.xyz: it is of H2S, not of H2O"),
        (stating("charge=0"), stating("charge=1"), "a.xyz has charge 0 and b.xyz has charge 1"),
        (EXTENDED, stating("charge=1"), "b.xyz has charge 1, but a.xyz states none"),
        (stating("spin=0"), stating("mult=3"), "b.xyz has multiplicity 3"),
        (stating("method=MP2"), sgdml(theory="PBE/tight"), "differ in their level of theory"),
        (EXTENDED, extended_xyz(DATA, forces=""), "a.xyz has forces, and b.xyz has none"),
        (plain(), plain(), "a.xyz: .*--energy-unit.*\nb.xyz: .*--energy-unit"),
    ],
    ids=range(7),
)
def test_files_of_different_surfaces_are_refused(written, first, second, message):
    with pytest.raises(PesweepError, match=message):
        pesweep.inspect(written(first, second))


def test_statements_that_agree_are_joined(written):
    paths = written(stating("charge=0 method=PBE basis=tight"), sgdml(theory="pbe/tight", mult=1))
    assert read_labelled(paths, Reading()).data.state == ElectronicState(0, 1)


def test_the_limit_is_on_the_total(written, monkeypatch):
    monkeypatch.setattr(frames, "MAX_FRAMES", 23)
    with pytest.raises(PesweepError, match=r"b\.xyz: .*24 frames; the limit is 23"):
        pesweep.inspect(written(EXTENDED, EXTENDED))


@pytest.mark.parametrize(("count", "offset"), [(20, 2), (200, -0.5), (1, 2079), (20, -100)])
def test_files_on_different_zeros_stop_the_audit(written, count, offset):
    paths = written(extended_xyz(water(300)), shifted(water(count, seed=1), offset))
    with pytest.raises(PesweepError, match=r"b\.xyz lies .* a\.xyz.*energy zeros"):
        pesweep.inspect(paths).require()
    assert pesweep.inspect(paths, despite="zeros").passed


def test_a_ceiling_does_not_hide_another_zero(written):
    with pytest.raises(PesweepError, match=r"b\.xyz: every frame lies above --ceiling"):
        pesweep.inspect(written(EXTENDED, shifted(DATA, 50)), ceiling_ev=5)


@pytest.mark.parametrize("shake", [0.01, 0.12, 0.3])
def test_files_of_different_temperatures_are_on_one_zero(written, shake):
    paths = written(extended_xyz(water(300)), extended_xyz(water(100, 1, shake)))
    assert pesweep.inspect(paths).passed
