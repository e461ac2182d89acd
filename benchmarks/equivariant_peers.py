"""The equivariant network in JAX, compiled whole, as a peer for the kernel."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import silu

from pesweep.models.equivariant.architecture import BASIS_LENGTH_BOHR, BASIS_SIZE, SATURATION
from pesweep.models.equivariant.harmonics import components_of, harmonics


def _coupling(path):
    dense = np.zeros([2 * degree + 1 for degree in path], "f4")
    for i, j, k, coefficient in path.terms():
        dense[i - path.first**2, j - path.second**2, k - path.result**2] = coefficient
    return dense


def _describe(net, positions):
    bonds = positions[:, :, None] - positions[:, None]
    same = np.eye(positions.shape[1], dtype="f4")
    squared = (bonds**2).sum(-1) + same
    envelope = jnp.maximum(1 - squared / net.cutoff_bohr**2, 0) ** 3 * (1 - same)
    direction = jnp.moveaxis(bonds, -1, 0) / jnp.sqrt(squared)
    angular = harmonics(direction, net.components[0], envelope)
    near = 1 / (1 + squared / BASIS_LENGTH_BOHR**2)
    y = jnp.maximum(2 * (near - net.basis_floor) / (1 - net.basis_floor) - 1, -1)
    chebyshev = [jnp.ones_like(y), y]
    while len(chebyshev) < BASIS_SIZE:
        chebyshev.append(2 * y * chebyshev[-1] - chebyshev[-2])
    by_degree = [
        jnp.stack([angular[m] for m in components_of(n)], -1) for n in range(net.max_l + 1)
    ]
    return by_degree, jnp.stack(chebyshev, -1) * net.basis_scales().astype("f4")


def _saturate(features):
    shrink = jax.lax.rsqrt(1 + SATURATION * sum((x**2).sum(2, keepdims=True) for x in features))
    return [x * shrink for x in features]


def energies(net, w, positions):
    """Features are lists by degree, of arrays (frames, atoms, components, channels)."""
    angular, basis = _describe(net, positions)
    frames, atoms = positions.shape[:2]
    features = [jnp.tile(w["embedding"][net.elements, None], (frames, 1, 1, 1))]
    total = w["offset"]
    for layer in range(net.interactions):
        gain, bias = (w[name][layer, net.pair_kinds] for name in ("pair_gain", "pair_bias"))
        hidden = silu(basis @ w["radial"][layer] * gain + bias)
        filters = w["filters"][layer - 1] if layer else w["first_filters"]
        gathered = features + [0] * (net.max_l + 1 - len(features))
        for path, weights in zip(net.message_paths(layer), filters, strict=True):
            turning = jnp.einsum("fija,abk->fikjb", angular[path.first], _coupling(path))
            sent = (hidden @ weights)[:, :, :, None] * features[path.second][:, None]
            turning = turning.reshape(*turning.shape[:3], -1)
            messages = turning @ sent.reshape(frames, atoms, -1, net.channels)
            gathered[path.result] = gathered[path.result] + messages
        left = [x @ matrix for x, matrix in zip(gathered, w["left"][layer], strict=True)]
        right = [x @ matrix for x, matrix in zip(gathered, w["right"][layer], strict=True)]
        left, right = _saturate(left), _saturate(right)
        dots = [(a * b).sum(2) / 2 for a, b in zip(left, right, strict=True)]
        invariants = jnp.concatenate([features[0][:, :, 0], gathered[0][:, :, 0], *dots], -1)
        mix = w["mix"][layer].reshape(-1, net.channels)
        summary = silu(invariants @ mix + w["mix_bias"][layer])
        scalars = features[0][:, :, 0] + summary @ w["update"][layer]
        total = total + scalars.sum(1) @ w["read"][layer]
        if layer == net.interactions - 1:
            break
        count = net.feature_degree + 1
        products = [0] * count
        for path, weight in zip(net.product_paths(), w["products"][layer], strict=True):
            outer = left[path.first][:, :, :, None] * right[path.second][:, :, None]
            products[path.result] += weight * jnp.einsum("fiabc,abk->fikc", outer, _coupling(path))
        gates = 1 + jnp.tanh(jnp.einsum("fic,ncd->nfid", summary, w["gates"][layer]))[:, :, :, None]
        features = [
            (gates[n] * gathered[n]) @ w["keep"][layer, n]
            + (gates[count + n] * products[n]) @ w["combine"][layer, n]
            for n in range(count)
        ]
        features[0] = features[0] + scalars[:, :, None]
    return total + silu(scalars @ w["head"] + w["head_bias"]).sum(1) @ w["output"]


def jax_steps(model, batch, rho):
    """A runner of training steps on one `batch`. Its update is plain descent, and not SOAP."""
    net = model.architecture
    weights = {name: jnp.asarray(x, "f4") for name, x in model.weights.items()}
    positions, forces = jnp.asarray(batch.positions, "f4"), jnp.asarray(batch.forces, "f4")
    labels = jnp.asarray(batch.energies - model.mean_ev, "f4")
    ours = model.predictor(False)(batch.positions)[0] - model.mean_ev
    np.testing.assert_allclose(
        jax.jit(energies, static_argnums=0)(net, weights, positions), ours, atol=1e-4
    )

    def loss(w, positions):
        found, pull_back = jax.vjp(lambda x: energies(net, w, x), positions)
        errors = found - labels
        lengths = jnp.linalg.norm(pull_back(jnp.ones_like(found))[0] + forces, axis=-1)
        return rho * abs(errors - errors.mean()).mean() + lengths.mean()

    @jax.jit
    def step(w, positions):
        return jax.tree.map(lambda x, slope: x - 1e-6 * slope, w, jax.grad(loss)(w, positions))

    def run(count):
        w = weights
        for _ in range(count):
            w = step(w, positions)
        jax.block_until_ready(w)

    return run
