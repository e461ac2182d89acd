"""What a careful user would write for the H2+ fits without this project.

They train the 25 seed-by-fold networks of one scheme as a batch, in float64.
"""

import jax
import numpy as np


def electronic_energy(r):
    overlap = np.exp(-r) * (1 + r + r * r / 3)
    coulomb = 1 / r - np.exp(-2 * r) * (1 + 1 / r)
    return -0.5 - (coulomb + np.exp(-r) * (1 + r)) / (1 + overlap)


def problem(cutoff, units, seeds, scheme="A"):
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
        w, c = np.random.default_rng(seed).uniform(-((6 / 16) ** 0.5), (6 / 16) ** 0.5, (2, units))
        for train in (fold != k for k in range(5)):
            sr, sv = r[train].std(), value[train].std()
            x, y = (r - r[train].mean()) / sr, (value - value[train].mean()) / sv
            rows.append((np.r_[w, 0 * w, c, 0], x, y, slope * sr / sv, train / train.sum(), sv))
    return [np.array(column) for column in zip(*rows, strict=True)]


def loss_and_gradient(xp, p, x, y, dy, share, weight):
    units = p.shape[1] // 3
    w, b, c = (p[:, i * units : (i + 1) * units, None] for i in range(3))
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


def trainers(cutoff, units):
    """For JAX and for NumPy, a function that takes a number of steps with all 25 networks."""
    p, *points, _ = problem(cutoff, units, (11, 29, 47, 71, 101))
    start, data = (p, 0 * p, 0 * p, p, np.full(len(p), np.inf)), (*points, 1.0)

    @jax.jit
    def loop(steps):
        def body(t, state):
            return adam_step(jax.numpy, state, t, steps + 0.0, data)

        return jax.lax.fori_loop(1, steps + 1, body, start)

    def with_jax(steps):
        with jax.enable_x64():
            loop(steps)[3].block_until_ready()

    def with_numpy(steps):
        state = start
        for t in range(1, steps + 1):
            state = adam_step(np, state, t, steps, data)

    return {"jax": with_jax, "numpy": with_numpy}
