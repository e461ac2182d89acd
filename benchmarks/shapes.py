"""One training step at other shapes that the kernels take by default."""

from steps import PEERS, Shape, h2plus, peak_gflops, schnet
from timing import report, use_one_core

SHAPES = [
    Shape(atoms=2, blocks=1),
    Shape(atoms=2, forces=True, width=16, blocks=6, activation="softplus"),
    Shape(forces=True, activation="shifted_softplus"),
    Shape(batch=1),
    Shape(forces=True, batch=10, width=13, blocks=2),
    Shape(batch=512),
    Shape(width=64),
    Shape(atoms=6, forces=True, width=32, blocks=4, activation="shifted_softplus"),
    Shape(atoms=7, width=47, blocks=2, batch=100),
    Shape(atoms=12, forces=True),
    Shape(atoms=12, width=64, blocks=6),
    Shape(atoms=12, forces=True, width=64, blocks=6),
]
COMPILED = SHAPES[6], SHAPES[-2]  # it takes a minute a shape, and does best on wide ones


def rows():
    peak = peak_gflops()
    for shape in SHAPES:
        yield schnet(shape, PEERS if shape in COMPILED else ["jax", "schnetpack"], peak)
    for cutoff, units in [(3.5, 5), (1.0, 23), (0.5, 64)]:
        yield h2plus(cutoff, units)


if __name__ == "__main__":
    use_one_core()
    report(rows())
