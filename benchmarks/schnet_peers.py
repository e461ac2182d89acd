"""What a careful user would write for the small SchNet fits without this project.

Each takes a shape and one batch, and gives a function that takes Adam steps in float32. The batch
is ready beforehand, so these are the peers at their best: no data loader, Lightning or validation.
"""

import jax
import numpy as np
import schnetpack as spk
import torch
from jax.flatten_util import ravel_pytree
from torch.fx.experimental.proxy_tensor import make_fx

GAUSSIANS, REACH = 100, 20.0
torch.set_num_threads(1)
torch.set_flush_denormal(True)  # far Gaussians underflow, and denormals are slow


def schnetpack_steps(shape, positions, energies, forces):
    i, j = np.nonzero(~np.eye(shape.atoms, dtype=bool))
    first = shape.atoms * np.arange(shape.batch)[:, None]
    keys = spk.properties
    batch = {
        keys.Z: torch.ones(shape.batch * shape.atoms, dtype=torch.long),
        keys.R: torch.tensor(positions.reshape(-1, 3)),
        keys.idx_i: torch.tensor((first + i).ravel()),
        keys.idx_j: torch.tensor((first + j).ravel()),
        keys.idx_m: torch.arange(shape.batch).repeat_interleave(shape.atoms),
        keys.offsets: torch.zeros(shape.batch * len(i), 3),
        keys.n_atoms: torch.full((shape.batch,), shape.atoms),
    }
    basis, envelope = spk.nn.GaussianRBF(GAUSSIANS, REACH), spk.nn.CosineCutoff(REACH)
    heads = [spk.atomistic.Atomwise(shape.width, output_key=keys.energy)]
    if shape.forces:
        heads.append(spk.atomistic.Forces())
    model = spk.model.NeuralNetworkPotential(
        spk.representation.SchNet(shape.width, shape.blocks, basis, envelope),
        input_modules=[spk.atomistic.PairwiseDistances()],
        output_modules=heads,
    )
    adam = torch.optim.Adam(model.parameters(), fused=True)
    energies, forces = torch.tensor(energies), torch.tensor(forces.reshape(-1, 3))

    def run(steps):
        for _ in range(steps):
            adam.zero_grad()
            out = model(dict(batch))
            loss = (out[keys.energy] - energies).square().mean()
            if shape.forces:
                loss = loss + (out[keys.forces] - forces).square().mean()
            loss.backward()
            adam.step()

    return run


def _weights(shape):
    rng, width = np.random.default_rng(0), shape.width

    def dense(rows, columns):
        return rng.normal(0, rows**-0.5, (rows, columns)), np.zeros(columns)

    blocks = [
        [dense(GAUSSIANS, width), *(dense(width, width) for _ in range(4))]
        for _ in range(shape.blocks)
    ]
    head = dense(width, width // 2), dense(width // 2, 1)
    return jax.tree.map(np.float32, (rng.normal(size=(shape.atoms, width)), blocks, head))


def _loss_function(xp, functions, vjp, shape, energies, forces):
    """The loss of some weights and positions, in JAX or in PyTorch."""
    i, j = np.triu_indices(shape.atoms, 1)
    pair = np.zeros((shape.atoms, shape.atoms, len(i)), np.float32)
    pair[i, j, np.arange(len(i))] = pair[j, i, np.arange(len(i))] = 1
    i, j, pair, energies, forces = map(xp.asarray, (i, j, pair, energies, forces))
    shift = float(np.log(2)) if shape.activation == "shifted_softplus" else 0.0

    def act(x):
        return functions.silu(x) if shape.activation == "swish" else functions.softplus(x) - shift

    def energy(weights, xyz):
        x, blocks, head = weights
        distance = xp.sqrt(((xyz[:, i] - xyz[:, j]) ** 2).sum(-1))
        basis = xp.exp(-5 * (distance[..., None] - xp.linspace(0, REACH, GAUSSIANS)) ** 2)
        x = xp.broadcast_to(x, (shape.batch, *x.shape))
        for (f1, b1), (f2, b2), (w_in, _), (w3, b3), (w4, b4) in blocks:
            filters = xp.einsum("ijp,bpf->bijf", pair, act(act(basis @ f1 + b1) @ f2 + b2))
            x = x + act((filters * (x @ w_in)[:, None]).sum(2) @ w3 + b3) @ w4 + b4
        return (act(x @ head[0][0] + head[0][1]) @ head[1][0] + head[1][1]).sum((1, 2))

    def loss(weights, xyz):
        if not shape.forces:
            return ((energy(weights, xyz) - energies) ** 2).mean()
        predicted, pull_back = vjp(lambda xyz: energy(weights, xyz), xyz)
        slopes = pull_back(xp.ones(shape.batch))[0]
        return ((predicted - energies) ** 2).mean() + ((slopes + forces) ** 2).mean()

    return loss


def _adam(state, gradient, t):
    p, m, v = state
    m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient * gradient
    return p - 1e-3 * (m / (1 - 0.9**t)) / ((v / (1 - 0.999**t)) ** 0.5 + 1e-8), m, v


def jax_steps(shape, positions, energies, forces):
    """The whole loop is compiled."""
    loss = _loss_function(jax.numpy, jax.nn, jax.vjp, shape, energies, forces)
    start, unravel = ravel_pytree(_weights(shape))

    def step(t, state):
        batch = jax.numpy.roll(positions, t, 0)  # a new one, so that nothing is hoisted
        return _adam(state, jax.grad(lambda p: loss(unravel(p), batch))(state[0]), t)

    loop = jax.jit(lambda n: jax.lax.fori_loop(1, n + 1, step, (start, 0 * start, 0 * start)))
    return lambda steps: loop(steps)[0].block_until_ready()


def torch_compile_steps(shape, positions, energies, forces):
    """A whole step is compiled. It is functional, as `torch.compile` cannot go backward twice."""
    loss = _loss_function(torch, torch.nn.functional, torch.func.vjp, shape, energies, forces)
    leaves, tree = jax.tree.flatten(_weights(shape))
    start, xyz = torch.tensor(np.concatenate(leaves, axis=None)), torch.tensor(positions)

    def step(state, t):
        def flat_loss(p):
            parts = zip(p.split([x.size for x in leaves]), leaves, strict=True)
            return loss(tree.unflatten([part.view(x.shape) for part, x in parts]), xyz)

        return _adam(state, torch.func.grad(flat_loss)(state[0]), t)

    first, t = (start, 0 * start, 0 * start), torch.tensor(10.0)
    compiled = torch.compile(make_fx(step)(first, t), fullgraph=True, dynamic=False)

    def run(steps):
        state = first
        for _ in range(steps):
            state = compiled(state, t)

    return run
