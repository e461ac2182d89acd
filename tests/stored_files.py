"""One small file of every stored kind, for `tests/stored/format<N>/`. Run this for a new format.

    PYTHONPATH=workflow:tests python tests/stored_files.py

The files of a released format are never made again: they stand for those that users have.
"""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pesweep
from molecules import BOHR, EQUIVARIANT, KINDS, extended_xyz, morse_data, potential_of, water
from pesweep.files import FORMAT, write_text
from pesweep.studies.h2plus.cell import Cell, cell_text
from pesweep.studies.h2plus.protocol import CurveProtocol
from pesweep.training.checkpoints import StoppedError
from small_fits import KERNEL, LEAST_SQUARES, NETWORK, TORCH, train

STORED = Path(__file__).with_name("stored")
ENGINES = {"kernel": KERNEL, "schnetpack": TORCH, "adam": NETWORK, "levenberg": LEAST_SQUARES}
STOP = 20


def predictions(model, data):
    surface, positions = pesweep.load(model), BOHR * data.positions[:3]
    energies, forces = surface.predict(data.numbers, positions)
    values = {"positions": positions, "energies": energies, "forces": forces}
    values["uncertainty"] = surface.uncertainty(data.numbers, positions)
    return {"numbers": data.numbers} | {name: x.tolist() for name, x in values.items()}


def make(folder, scratch):
    folder.mkdir()
    models = {}
    for kind in KINDS:
        potential_of(kind, 2, "zbl", 0.95).save(path := folder / f"{kind}.npz")
        models[path.name] = predictions(path, morse_data())
    water().save(folder / "dataset.npz")
    write_text(scratch / "water.xyz", extended_xyz(water()))
    fitted = pesweep.fit(
        scratch / "water.xyz", scratch / "fit.npz", iterations=20, refit=True, charge=0
    )
    models["fit.npz"] = predictions(fitted.model, water())
    (folder / "fit.npz").write_bytes(fitted.model.read_bytes())
    for name, settings in (ENGINES | {"soap": EQUIVARIANT}).items():
        with suppress(StoppedError):
            train(folder / "checkpoints" / name, settings, iterations=2 * STOP, stop=(0, STOP))
    cell = cell_text(CurveProtocol(), Cell(1.0, 3.5, 11, 0, 200), "stored")
    write_text(folder / "cell.json", cell)
    write_text(folder / "predictions.json", json.dumps(models))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(STORED / f"format{FORMAT}", Path(scratch))
