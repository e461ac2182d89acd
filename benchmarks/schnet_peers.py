"""What a careful user would write for the small SchNet fits without this project.

    python schnet_peers.py schnetpack|jax [--atoms 3] [--forces] [--blocks 3] [--width 8]

Times Adam steps at batch 32 with 100 Gaussians, in float32 on one thread, and prints one JSON
line with the microseconds per step. The batch is prepared beforehand and compile time is left
out, so these are the peers at their best: no data loader, no Lightning, no validation.
"""

import argparse
import json
import os
import time

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np  # noqa: E402

BATCH, GAUSSIANS, REACH = 32, 100, 20.0


def schnetpack_steps(args, positions, energies, forces):
    import schnetpack as spk
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # far Gaussians underflow, and denormals are slow
    i, j = np.nonzero(~np.eye(args.atoms, dtype=bool))
    first = args.atoms * np.arange(BATCH)[:, None]
    keys = spk.properties
    batch = {
        keys.Z: torch.ones(BATCH * args.atoms, dtype=torch.long),
        keys.R: torch.tensor(positions.reshape(-1, 3)),
        keys.idx_i: torch.tensor((first + i).ravel()),
        keys.idx_j: torch.tensor((first + j).ravel()),
        keys.idx_m: torch.arange(BATCH).repeat_interleave(args.atoms),
        keys.offsets: torch.zeros(BATCH * len(i), 3),
        keys.n_atoms: torch.full((BATCH,), args.atoms),
    }
    basis, envelope = spk.nn.GaussianRBF(GAUSSIANS, REACH), spk.nn.CosineCutoff(REACH)
    heads = [spk.atomistic.Atomwise(args.width, output_key=keys.energy)]
    model = spk.model.NeuralNetworkPotential(
        spk.representation.SchNet(args.width, args.blocks, basis, envelope),
        input_modules=[spk.atomistic.PairwiseDistances()],
        output_modules=heads + [spk.atomistic.Forces()] * args.forces,
    )
    adam = torch.optim.Adam(model.parameters(), fused=True)
    energies, forces = torch.tensor(energies), torch.tensor(forces.reshape(-1, 3))

    def run(steps):
        for _ in range(steps):
            adam.zero_grad()
            out = model(dict(batch))
            loss = (out[keys.energy] - energies).square().mean()
            if args.forces:
                loss = loss + (out[keys.forces] - forces).square().mean()
            loss.backward()
            adam.step()

    return run, 300


def jax_steps(args, positions, energies, forces):
    import jax
    import jax.numpy as jnp
    from jax.flatten_util import ravel_pytree

    rng, n, width = np.random.default_rng(0), args.atoms, args.width
    i, j = np.triu_indices(n, 1)
    pair = np.zeros((n, n, len(i)), np.float32)
    pair[i, j, np.arange(len(i))] = pair[j, i, np.arange(len(i))] = 1

    def dense(rows, columns):
        return rng.normal(0, rows**-0.5, (rows, columns)), np.zeros(columns)

    blocks = [
        [dense(GAUSSIANS, width), *(dense(width, width) for _ in range(4))]
        for _ in range(args.blocks)
    ]
    head = dense(width, width // 2), dense(width // 2, 1)
    start, unravel = ravel_pytree((rng.normal(size=(n, width)), blocks, head))

    def energy(p, xyz):
        x, blocks, head = unravel(p)
        act = jax.nn.silu
        distance = jnp.linalg.norm(xyz[:, i] - xyz[:, j], axis=-1)
        basis = jnp.exp(-5 * (distance[..., None] - jnp.linspace(0, REACH, GAUSSIANS)) ** 2)
        x = jnp.broadcast_to(x, (BATCH, n, width))
        for (f1, b1), (f2, b2), (w_in, _), (w3, b3), (w4, b4) in blocks:
            filters = jnp.einsum("ijp,bpf->bijf", pair, act(act(basis @ f1 + b1) @ f2 + b2))
            x = x + act((filters * (x @ w_in)[:, None]).sum(2) @ w3 + b3) @ w4 + b4
        return (act(x @ head[0][0] + head[0][1]) @ head[1][0] + head[1][1]).sum((1, 2))

    def loss(p, xyz):
        predicted, pull_back = jax.vjp(lambda xyz: energy(p, xyz), xyz)
        total = ((predicted - energies) ** 2).mean()
        if args.forces:
            total += ((pull_back(jnp.ones(BATCH))[0] + forces) ** 2).mean()
        return total

    def step(t, state):
        p, m, v = state
        g = jax.grad(loss)(p, jnp.roll(positions, t, 0))  # a new batch, so nothing is hoisted
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return p - 1e-3 * (m / (1 - 0.9**t)) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v

    loop = jax.jit(
        lambda steps: jax.lax.fori_loop(1, steps + 1, step, (start, 0 * start, 0 * start))
    )
    return lambda steps: loop(steps)[0].block_until_ready(), 3000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["schnetpack", "jax"])
    parser.add_argument("--atoms", type=int, default=3)
    parser.add_argument("--blocks", type=int, default=3)
    parser.add_argument("--width", type=int, default=8)
    parser.add_argument("--forces", action="store_true")
    args = parser.parse_args()
    shapes = (BATCH, args.atoms, 3), (BATCH,), (BATCH, args.atoms, 3)
    data = (np.random.default_rng(1).uniform(0, 5, shape).astype(np.float32) for shape in shapes)
    run, steps = {"schnetpack": schnetpack_steps, "jax": jax_steps}[args.engine](args, *data)
    run(10)
    begin = time.perf_counter()
    run(steps)
    spent = time.perf_counter() - begin
    print(json.dumps(vars(args) | {"us_per_step": 1e6 * spent / steps}))
