"""One training step at the shapes of the two studies, beside the peers and the processor's peak."""

from math import comb, inf
from typing import NamedTuple

import numba
import numpy as np

import h2plus_peers
import schnet_peers
from pesweep.data.dataset import Dataset, named_targets
from pesweep.fitting.fit import untrained
from pesweep.fitting.spec import FitSpec
from pesweep.kernels.layout import array, lanes, record
from pesweep.kernels.memory import Memory
from pesweep.kernels.tiles import tiles
from pesweep.models.schnet.storage import window
from pesweep.studies.h2plus.cell import Cell
from pesweep.studies.h2plus.protocol import CurveProtocol
from pesweep.studies.h2plus.training import train_cell
from pesweep.training.engine import Problem
from pesweep.training.kernel_engine import KernelEngine
from timing import race, report, use_one_core

FRAMES = 12_000
PEERS = {
    "jax": schnet_peers.jax_steps,
    "schnetpack": schnet_peers.schnetpack_steps,
    "torch_compile": schnet_peers.torch_compile_steps,
}


class Shape(NamedTuple):
    atoms: int = 3
    forces: bool = False
    width: int = 8
    blocks: int = 3
    activation: str = "swish"
    batch: int = 32


@numba.njit
def _multiply_and_add(memory, count):
    """Independent chains, enough to keep every multiplier busy."""
    for tile in tiles(memory.x):
        x, factor = memory.x[tile], memory.factor[0]
        for _ in range(count):
            x = x * factor + factor
        memory.x[tile] = x


def peak_gflops():
    number = lanes(np.float32)
    memory = Memory(record(x=array(number, 8), factor=array(number, 1)))
    return 8 * 16 * 2 / race({"peak": lambda count: _multiply_and_add(memory, count)})["peak"] / 1e3


def _flops(shape, net):
    """Of the layers' products alone. Forces add a backward pass, tangents, and one on duals."""
    pairs, square = comb(shape.atoms, 2) * shape.blocks, shape.width**2
    radial = pairs * window(net, np.dtype(np.float32)) * shape.width
    dense = pairs * square + shape.atoms * (3 * shape.blocks + 0.5) * square
    return 2 * shape.batch * (4 * radial + 7 * dense if shape.forces else 2 * radial + 3 * dense)


def _beside(times):
    ratios = {f"{peer}_ratio": x / times["ours"] for peer, x in times.items() if peer != "ours"}
    return {f"{name}_us": x for name, x in times.items()} | ratios


def schnet(shape, peers, peak):
    """Ours goes through what a campaign calls, so unlike the peers' it draws each batch."""
    sizes = (FRAMES, shape.atoms, 3), (FRAMES,), (FRAMES, shape.atoms, 3)
    arrays = [np.random.default_rng(1).uniform(0, 5, size) for size in sizes]
    data = Dataset((1,) * shape.atoms, arrays[0], named_targets(*arrays[1:]))
    settings = {name: getattr(shape, name) for name in ("activation", "blocks", "width", "batch")}
    spec = FitSpec.of({"model": "schnet", "rho": 1.0 if shape.forces else inf} | settings)
    engine = KernelEngine(Problem(untrained(spec, data), data, spec.rho, spec.protocol))

    def ours(steps):
        for start in range(0, steps, engine.stride):
            engine.advance(start, min(steps, start + engine.stride))

    batch = [x[: shape.batch].astype(np.float32) for x in arrays]
    times = race({"ours": ours} | {peer: PEERS[peer](shape, *batch) for peer in peers})
    gflops = _flops(shape, engine.net) / times["ours"] / 1e3
    return shape._asdict() | _beside(times) | {"gflops": gflops, "peak_gflops": peak}


def h2plus(cutoff, units=15):
    """Times are for one network. A cell is two, and the peers take 25 at once."""
    protocol = CurveProtocol(units=units)

    def ours(steps):
        for fold in range(5):
            train_cell(protocol, Cell(1.0, cutoff, 11, fold, steps))

    times = race({"ours": ours} | h2plus_peers.trainers(cutoff, units))
    each = {name: x / (10 if name == "ours" else 25) for name, x in times.items()}
    return {"h2plus_cutoff": cutoff, "units": units} | _beside(each)


def rows():
    peak = peak_gflops()
    for shape in (Shape(forces=True), Shape(), Shape(atoms=4), Shape(atoms=5)):
        yield schnet(shape, PEERS, peak)
    yield from map(h2plus, (2.0, 0.15))


if __name__ == "__main__":
    use_one_core()
    report(rows())
