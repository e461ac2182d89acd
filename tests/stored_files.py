"""One small file of every stored kind, for `tests/stored/format<N>/`. Run this for a new format.

    PYTHONPATH=workflow:tests python tests/stored_files.py

The files of a released format are never made again: they stand for those that users have.
"""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pesweep
from molecules import BOHR, KINDS, extended_xyz, morse_data, potential_of, water
from pesweep.files import FORMAT, write_text
from pesweep.studies.h2plus.cells import cell_text
from pesweep.studies.h2plus.config import H2Plus
from pesweep.studies.h2plus.plan import Cell, H2PlusPlan
from pesweep.training.checkpoints import StoppedError
from pesweep.training.jacobian_engine import JacobianEngine
from pesweep.training.kernel_engine import KernelEngine
from pesweep.training.least_squares_engine import LevenbergEngine
from pesweep.training.torch_engine import TorchEngine
from small_fits import FIT, LEAST_SQUARES, NETWORK, train

STORED = Path(__file__).with_name("stored")
ENGINES = {
    "kernel": (KernelEngine, FIT),
    "schnetpack": (TorchEngine, FIT),
    "adam": (JacobianEngine, NETWORK),
    "levenberg": (LevenbergEngine, LEAST_SQUARES),
}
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
        potential_of(kind, 2, "zbl", 0.95).save(path := folder / f"{kind}.npz", {}, {})
        models[path.name] = predictions(path, morse_data())
    water().save(folder / "dataset.npz")
    write_text(scratch / "water.xyz", extended_xyz(water()))
    fitted = pesweep.fit(scratch / "water.xyz", scratch / "fit.npz", iterations=20, refit=True)
    models["fit.npz"] = predictions(fitted.model, water())
    (folder / "fit.npz").write_bytes(fitted.model.read_bytes())
    for name, (engine, fit) in ENGINES.items():
        with suppress(StoppedError):
            train(folder / "checkpoints" / name, engine, fit, 2 * STOP, STOP)
    cell = cell_text(H2PlusPlan(H2Plus(), scratch), Cell(1.0, 3.5, 11, 0, 200))
    write_text(folder / "cell.json", cell)
    write_text(folder / "predictions.json", json.dumps(models))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(STORED / f"format{FORMAT}", Path(scratch))
