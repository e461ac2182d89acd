"""Reading, auditing and predicting, from Python and from the command line; contours; the check."""

from pathlib import Path
from tempfile import TemporaryDirectory

import ase.io
import numpy as np

import pesweep
from pesweep.campaign.surfaces import contours
from pesweep.data.dataset import Dataset, named_targets
from pesweep.data.geometry import cartesian
from pesweep.data.reading.labelled import read_labelled
from pesweep.data.reading.options import Reading
from pesweep.data.writing import write_frames
from pesweep.files import RESOURCES
from pesweep.units import ANGSTROM_PER_BOHR
from timing import command, report, seconds

MODEL = RESOURCES / "h3/potential.npz"
SIZES = 1, 1_000, 35_000, 350_000


def frames(count):
    coordinates = np.random.default_rng(0).uniform([1, 2, 1], [3, 7, np.pi], (count, 3))
    positions = cartesian(coordinates)
    return Dataset(
        (1, 1, 1), positions, named_targets(*pesweep.load(MODEL).potential.predict(positions, True))
    )


def rows(folder):
    surface = pesweep.load(MODEL)
    pesweep.inspect(write(frames(30), folder / "first.extxyz"))  # imports all that Python needs
    for count in SIZES:
        file = write(data := frames(count), folder / "frames.extxyz")
        ours, theirs = seconds(read_labelled, file, Reading()), seconds(ase.io.read, file, ":")
        size = {"frames": count}
        yield (
            {"what": "read"}
            | size
            | {"seconds": ours, "ase_seconds": theirs, "ratio": theirs / ours}
        )
        yield {"what": "pesweep.inspect"} | size | {"seconds": seconds(pesweep.inspect, file)}
        taken = seconds(surface.predict, data.numbers, data.positions * ANGSTROM_PER_BOHR)
        yield {"what": "surface.predict"} | size | {"seconds": taken}
        yield {"what": "pesweep inspect"} | size | command("pesweep", "inspect", file)
        out = folder / "out.extxyz"
        yield (
            {"what": "pesweep predict"}
            | size
            | command("pesweep", "predict", MODEL, file, "--out", out)
        )
    yield {"what": "contours", "seconds": seconds(contours.alone, surface.potential, frames(1000))}
    check = command("pesweep", "check", MODEL, "--out", folder / "check")
    yield {"what": "pesweep check"} | check
    export = command("pesweep", "export", MODEL, "--to=c", "--out", folder / "c")
    yield {"what": "pesweep export"} | export


def write(data, path):
    geometry = np.tile(data.numbers, (len(data), 1)), data.positions * ANGSTROM_PER_BOHR
    write_frames(path, *geometry, {"energy": data.energies}, data.forces / ANGSTROM_PER_BOHR)
    return path


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        report(rows(Path(name)))
