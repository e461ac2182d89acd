import gzip
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesweep.data.geometry import cartesian, relax_angle
from pesweep.data.pairs import Pairs
from pesweep.data.partition import partition
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.errors import PesweepError
from pesweep.files import RESOURCES
from pesweep.learning.sampling import draw
from pesweep.learning.settings import Region
from pesweep.studies.schnet import bkmp2, triatomic
from pesweep.studies.schnet.systems import H2CO, H3, ClH2, Ochco

HERE = Path(__file__).parent
CHECKS = json.loads((HERE / "check_values.json").read_text())
SYSTEMS = {"h3": H3(), "clh2": ClH2()}
NEEDS_FORTRAN = pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no gfortran")


def table(system):
    return RESOURCES / f"{system.table}_sobol.csv.gz"


@pytest.mark.parametrize(("name", "points"), [("h3", 15_782), ("clh2", 16_958)])
def test_the_filters_leave_the_expected_points(name, points):
    data, dropped = triatomic.build(SYSTEMS[name], table(SYSTEMS[name]))
    assert (len(data), dropped) == (points, CHECKS[name]["removed_in_order"])


def test_the_shipped_h3_labels_match_the_check_points():
    expected = pd.read_csv(HERE / "bkmp2_check_points.csv", index_col="index")
    shipped = pd.read_csv(table(H3())).loc[expected.index]
    pd.testing.assert_frame_equal(shipped, expected, check_dtype=False, rtol=0, atol=1e-8)


@NEEDS_FORTRAN
def test_compiled_bkmp2_gives_the_shipped_tables(tmp_path):
    made = [tmp_path / f"bkmp2_{name}.csv.gz" for name in ("sobol", "relaxed_angle")]
    bkmp2.write_tables(H3(), *made)
    for path in made:
        # Where the surface is flat in the angle, rounding picks the lowest.
        ours, shipped = (
            pd.read_csv(folder / path.name).drop(columns="theta_rad")
            for folder in (tmp_path, RESOURCES / "h3")
        )
        pd.testing.assert_frame_equal(ours, shipped, check_dtype=False, rtol=0, atol=1e-8)


@NEEDS_FORTRAN
def test_bkmp2_has_its_known_barrier():
    saddle = CHECKS["h3"]["saddle"]
    energy, forces = bkmp2.Bkmp2()(cartesian(np.array([[saddle["r1_bohr"]] * 2 + [np.pi]])))
    assert energy == pytest.approx(saddle["barrier_ev"], abs=1e-6)
    assert abs(forces).max() < 1e-4


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:-1], "20099 rows for 20100 points"),
        (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "row 1: r_hcl_bohr is 9.625"),
        (lambda lines: [*lines[:-1], "larger,1,1,1,oops"], "row 20100: energy_ev is not a finite"),
        (lambda lines: [lines[0].replace("energy_ev", "e"), *lines[1:]], "energy_ev"),
    ],
)
def test_a_bad_label_table_names_the_place(tmp_path, edit, message):
    lines = gzip.decompress(table(ClH2()).read_bytes()).decode().splitlines()
    (tmp_path / "labels.csv").write_text("\n".join(edit(lines)))
    with pytest.raises(PesweepError, match=f"labels.csv.*{message}"):
        triatomic.build(ClH2(), tmp_path / "labels.csv")


@given(st.floats(2, 8), st.floats(0.9, 7), st.floats(0, 15))
def test_the_angle_relaxes_within_the_range_of_the_third_distance(first, second, wanted):
    def spring(positions):
        return (np.linalg.norm(positions[:, 1] - positions[:, 2], axis=-1) - wanted) ** 2

    (angle,), _ = relax_angle(spring, np.array([[first, second]]), (2.0, 12.0))
    expected = np.clip(wanted, max(2, abs(first - second)), min(12, first + second))
    assert Pairs(cartesian(np.array([[first, second, angle]]))).distances[0, 2] == pytest.approx(
        expected, abs=0.012
    )


@given(st.integers(0, 1000))
def test_a_partition_uses_each_point_once(index):
    parts = partition(100, 60, 15, 0, index)
    assert [len(part) for part in parts] == [60, 15, 25]
    assert sorted(np.concatenate(parts)) == list(range(100))
    assert set(parts.test) != set(partition(100, 60, 15, 0, index + 1).test)


@pytest.mark.parametrize(
    ("system", "name", "frames"), [(Ochco, "OCHCO_cation", 7800), (H2CO, "H2CO_and_HCOH", 34750)]
)
def test_the_qm22_archives_read_as_ase_reads_them(reference_data, tmp_path, system, name, frames):
    from ase import io, units

    path = reference_data / f"qm22/{name}.zip"
    data = read_labelled(path, Reading(energy_unit="hartree")).data
    extracted = Path(zipfile.ZipFile(path).extract(f"{name}.xyz", tmp_path))
    last, comment = (
        io.read(extracted, -1, "xyz"),
        extracted.read_text().splitlines()[-len(system.numbers) - 1],
    )
    assert (len(data), tuple(last.numbers)) == (frames, system.numbers)
    np.testing.assert_allclose(data.positions[-1], last.positions / units.Bohr, rtol=1e-8)
    assert data.energies[-1] == pytest.approx(float(comment) * units.Hartree, rel=1e-7)


@given(st.lists(st.integers(0, 40), min_size=30, max_size=200), st.integers(0, 99))
def test_a_partition_keeps_groups_together(groups, index):
    groups = np.array([*groups, 41, 42, 43])
    parts = partition(len(groups), 0.6, 0.2, 0, index, groups)
    assert sorted(np.concatenate(parts)) == list(range(len(groups)))
    assert all(map(len, parts))
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    assert abs(len(parts.train) - 0.6 * len(groups)) <= 2 * np.bincount(groups).max()


def test_sampled_coordinates_are_the_bonds_and_angles_that_ase_measures():
    from ase import Atoms

    spans = {"first_bohr": (1, 2), "second_bohr": (2, 3), "further_bohr": [(3, 4), (4, 5)]}
    _, coordinates = draw([Region(points=20, angle_degrees=(60, 150), **spans)])
    for row, positions in zip(coordinates, cartesian(coordinates, (0, 1, 0, 2)), strict=True):
        atoms = Atoms("H5", positions)
        bonds = [atoms.get_distance(*pair) for pair in [(0, 1), (1, 2), (0, 3), (2, 4)]]
        angles = [atoms.get_angle(*three) for three in [(0, 1, 2), (1, 0, 3), (1, 2, 4)]]
        assert bonds == pytest.approx(row[[0, 1, 3, 6]])
        assert angles == pytest.approx(np.degrees(row[[2, 4, 7]]))
        assert np.floor(bonds).tolist() == [1, 2, 3, 4] and 60 <= min(angles) <= max(angles) <= 150
    diatomic = draw([Region(points=5, first_bohr=(1, 2))])[1]
    np.testing.assert_allclose(Pairs(cartesian(diatomic)).distances, diatomic)
