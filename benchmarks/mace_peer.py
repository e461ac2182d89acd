"""MACE at its usual size, on one core: the time of a call, and its errors after some minutes.

    python mace_peer.py rmd17_ethanol_train_01.npz rmd17_ethanol_test_01.npz MINUTES

It needs `mace-torch`, whose pins conflict with ours, so give it an environment of its own. It
trains as MACE's paper does, with AMSGrad on batches of five, but lowers the rate by the clock so
that a short run ends settled. Its graphs are built beforehand, and are not counted.
"""

import sys
import time

import ase
import mace  # noqa: F401  (it must come before e3nn, which it sets up)
import numpy as np
import torch
from ase.units import kcal, mol
from e3nn import o3
from mace import data, modules, tools

CUTOFF, BATCH, TRAINING_FRAMES = 5.0, 5, 950


def read(path):
    file = np.load(path)
    numbers = file["nuclear_charges"]
    table = tools.AtomicNumberTable(sorted(set(numbers.tolist())))
    graphs = [
        data.AtomicData.from_config(data.config_from_atoms(ase.Atoms(numbers, x)), table, CUTOFF)
        for x in file["coords"]
    ]
    return table, graphs, file["energies"] * kcal / mol, file["forces"] * kcal / mol


def usual_mace(table, neighbours, scale):
    block = modules.interaction_classes["RealAgnosticResidualInteractionBlock"]
    return modules.ScaleShiftMACE(
        atomic_inter_scale=scale,
        atomic_inter_shift=0.0,
        r_max=CUTOFF,
        num_bessel=8,
        num_polynomial_cutoff=5,
        max_ell=3,
        interaction_cls=block,
        interaction_cls_first=block,
        num_interactions=2,
        num_elements=len(table),
        hidden_irreps=o3.Irreps("128x0e + 128x1o"),
        MLP_irreps=o3.Irreps("16x0e"),
        atomic_energies=np.zeros(len(table)),
        avg_num_neighbors=neighbours,
        atomic_numbers=table.zs,
        correlation=3,
        gate=torch.nn.functional.silu,
    )


def batch_of(graphs):
    return tools.torch_geometric.Batch.from_data_list(graphs)


def train(model, graphs, energies, forces, seconds):
    adam = torch.optim.Adam(model.parameters(), amsgrad=True)
    rng, begin, steps = np.random.default_rng(0), time.process_time(), 0
    while (share := (time.process_time() - begin) / seconds) < 1:
        adam.param_groups[0]["lr"] = 0.01 * min(1, 2 * (1 - share))
        chosen = rng.choice(TRAINING_FRAMES, BATCH, replace=False)
        found = model(batch_of([graphs[i] for i in chosen]).to_dict(), training=True)
        energy_errors = (found["energy"] - torch.tensor(energies[chosen])) / forces.shape[1]
        force_errors = found["forces"] - torch.tensor(forces[chosen]).flatten(0, 1)
        adam.zero_grad()
        (9 * energy_errors.square().mean() + 1000 * force_errors.square().mean()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
        adam.step()
        steps += 1
    return steps


def errors(model, graphs, energies, forces):
    found = []
    for start in range(0, len(graphs), 10):
        outputs = model(batch_of(graphs[start : start + 10]).to_dict())
        found.append([outputs[name].detach().numpy() for name in ("energy", "forces")])
    found_energies, found_forces = map(np.concatenate, zip(*found, strict=True))
    return found_energies - energies, found_forces - forces.reshape(-1, 3)


def call_ms(model, graph):
    one, times = batch_of([graph]), []
    for _ in range(15):
        begin = time.perf_counter()
        model(one.to_dict())
        times.append(time.perf_counter() - begin)
    return 1e3 * np.median(times[5:])


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    table, graphs, energies, forces = read(sys.argv[1])
    zero = energies.mean()
    neighbours = np.mean([x.edge_index.shape[1] for x in graphs]) / forces.shape[1]
    model = usual_mace(table, neighbours, float(forces.std()))
    print(f"one energy and force: {call_ms(model, graphs[0]):.1f} ms", flush=True)
    if minutes := float(sys.argv[3]):
        steps = train(model, graphs, energies - zero, forces, 60 * minutes)
        offset = np.median(errors(model, graphs[:100], energies[:100], forces[:100])[0])
        energy_errors, force_errors = errors(model, *read(sys.argv[2])[1:])
        print(
            f"after {steps:,} steps: test MAE {1e3 * abs(energy_errors - offset).mean():.2f} meV, "
            f"{1e3 * abs(force_errors).mean():.2f} meV/Å"
        )
