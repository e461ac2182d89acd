"""One small dataset of water, as the files of each format."""

import io
import zipfile

import numpy as np

from molecules import BOHR, HARTREE, extended_xyz, water
from pesweep.data.pairs import Pairs
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading

KCAL = 23.060547830619  # per mole, in an eV
DATA = water(12)
EXTENDED = extended_xyz(DATA)
MSA = {"energy_unit": "hartree", "force_unit": "hartree/bohr", "gradients": True}
TABLE = {"atoms": "OHH", "energy_unit": "hartree", "length_unit": "bohr"}


def plain(comment="{:.14f}", gradients=False, number="{:.12f}".format):
    lines = []
    for x, energy, forces in zip(DATA.positions, DATA.energies, DATA.forces, strict=True):
        rows = np.hstack([x * BOHR, -forces / HARTREE]) if gradients else x * BOHR
        lines += ["3", comment.format(energy / HARTREE)]
        lines += [f"{z} {' '.join(map(number, row))}" for z, row in zip("OHH", rows, strict=True)]
    return "\n".join(lines) + "\n"


def table(header="r12,r13,r23,energy", order=(0, 1, 2, 3)):
    rows = np.column_stack([Pairs(DATA.positions).distances, DATA.energies / HARTREE])[:, order]
    return header + "\n" + "".join(",".join(f"{x:.13f}" for x in row) + "\n" for row in rows)


def archive(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def sgdml(**changes):
    arrays = {"z": [8, 1, 1], "R": DATA.positions * BOHR, "E": DATA.energies[:, None]}
    return archive(**arrays | {"F": DATA.forces / BOHR, "e_unit": "eV", "r_unit": "Ang"} | changes)


def physnet(**changes):
    positions, forces = (np.pad(x, [(0, 0), (0, 2), (0, 0)]) for x in (DATA.positions, DATA.forces))
    arrays = {"N": [3] * 12, "Z": [[8, 1, 1, 0, 0]] * 12, "Q": [0] * 12, "E": DATA.energies}
    return archive(**arrays | {"R": positions * BOHR, "F": forces / BOHR} | changes)


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("folder/a.xyz", text)
        file.writestr("__MACOSX/folder/._a.xyz", "")
    return buffer.getvalue()


def edited(text, line, change):
    lines = text.splitlines()
    return "\n".join([*lines[: line - 1], change(lines[line - 1]), *lines[line:]]) + "\n"


def read(folder, name, content, **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_labelled(folder / name, Reading(**options))


def assert_same(found, forces, tolerance=1e-9):
    assert found.numbers == DATA.numbers
    np.testing.assert_allclose(found.energies, DATA.energies, rtol=0, atol=tolerance)
    distances = (Pairs(data.positions).distances for data in (found, DATA))
    np.testing.assert_allclose(*distances, rtol=0, atol=tolerance)
    assert (found.forces is not None) == forces
    if forces:
        np.testing.assert_allclose(found.forces, DATA.forces, rtol=0, atol=tolerance)
