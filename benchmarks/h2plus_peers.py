"""What a careful user would write for the H2+ fits without this project.

    python h2plus_peers.py numpy|jax [--weight 1] [--cutoff 2.0] [--steps 2000]

Trains the 25 seed-by-fold networks of one scheme as a batch, in float64 on one thread, and
prints one JSON line with the microseconds per network-step. Compile time is left out.
"""

import argparse
import json
import os
import time

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_ENABLE_X64="1")
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np  # noqa: E402

UNITS = 15


def electronic_energy(r):
    overlap = np.exp(-r) * (1 + r + r * r / 3)
    coulomb = 1 / r - np.exp(-2 * r) * (1 + 1 / r)
    return -0.5 - (coulomb + np.exp(-r) * (1 + r)) / (1 + overlap)


def problem(cutoff, seeds, scheme="A"):
    """Standardised points, with one row per (seed, fold); held-out points have weight 0."""
    r = np.geomspace(0.15, 20, 401)
    rng = np.random.default_rng(70220)
    fold = np.concatenate([rng.permutation(5) for _ in range(81)])[:401][r >= cutoff]
    r = r[r >= cutoff]
    z = r + 1e-30j
    curve = electronic_energy(z) + (1 / z if scheme == "A" else 0)
    value, slope = curve.real, curve.imag * 1e30
    rows = []
    for seed in seeds:
        w, c = np.random.default_rng(seed).uniform(-((6 / 16) ** 0.5), (6 / 16) ** 0.5, (2, UNITS))
        for train in (fold != k for k in range(5)):
            sr, sv = r[train].std(), value[train].std()
            x, y = (r - r[train].mean()) / sr, (value - value[train].mean()) / sv
            rows.append((np.r_[w, 0 * w, c, 0], x, y, slope * sr / sv, train / train.sum(), sv))
    return [np.array(column) for column in zip(*rows, strict=True)]


def loss_and_gradient(xp, p, x, y, dy, share, weight):
    w, b, c = (p[:, i * UNITS : (i + 1) * UNITS, None] for i in range(3))
    a = xp.tanh(w * x[:, None] + b)
    d = 1 - a * a
    error = (c * a).sum(1) + p[:, -1:] - y
    slope_error = (c * w * d).sum(1) - dy
    e, s = (2 * share * error)[:, None], (2 * weight * share * slope_error)[:, None]
    dz = c * d * (e - 2 * s * w * a)
    sd = (s * d).sum(2)
    parts = (dz * x[:, None]).sum(2) + c[..., 0] * sd, dz.sum(2), (e * a).sum(2) + w[..., 0] * sd
    loss = (share * (error**2 + weight * slope_error**2)).sum(1)
    return loss, xp.concatenate([*parts, e.sum(2)], axis=1), error


def adam_step(xp, state, t, steps, data):
    p, m, v, best, lowest = state
    loss, g, _ = loss_and_gradient(xp, p, *data)
    best, lowest = xp.where((loss < lowest)[:, None], p, best), xp.minimum(loss, lowest)
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    rate = 1e-5 + 0.5 * (1e-3 - 1e-5) * (1 + xp.cos(np.pi * (t - 1) / (steps - 1)))
    p = p - rate * (m / (1 - 0.9**t)) / (xp.sqrt(v / (1 - 0.999**t)) + 1e-8)
    return p, m, v, best, lowest


def trainer(engine, p, data, steps):
    """A function of no arguments that trains from `p` and returns the kept parameters."""
    start = p, 0 * p, 0 * p, p, np.full(len(p), np.inf)
    if engine == "jax":
        import jax

        def body(t, state):
            return adam_step(jax.numpy, state, t, steps + 0.0, data)

        loop = jax.jit(lambda s: jax.lax.fori_loop(1, steps + 2, body, s)).lower(start).compile()
        return lambda: np.asarray(loop(start)[3])

    def run():
        state = start
        for t in range(1, steps + 2):
            state = adam_step(np, state, t, steps, data)
        return state[3]

    return run


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["numpy", "jax"])
    parser.add_argument("--weight", type=float, default=1.0)
    parser.add_argument("--cutoff", type=float, default=2.0)
    parser.add_argument("--steps", type=int, default=2000)
    args = parser.parse_args()
    p, *data, _ = problem(args.cutoff, (11, 29, 47, 71, 101))
    run = trainer(args.engine, p, (*data, args.weight), args.steps)
    begin = time.perf_counter()
    run()
    spent = time.perf_counter() - begin
    print(json.dumps(vars(args) | {"us_per_step": 1e6 * spent / args.steps / len(p)}))
