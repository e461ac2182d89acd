"""Time our kernels and the peers in turn on one core: python compare.py RESULT.csv"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

ROUNDS = 3
PEERS = {"h2plus": ["jax", "numpy"], "schnet": ["jax", "schnetpack"]}
CASES = {
    "h2plus_cutoff_2.00": ("h2plus", "--cutoff", "2.0"),
    "h2plus_cutoff_0.15": ("h2plus", "--cutoff", "0.15"),
    "schnet_3_atoms_forces": ("schnet", "--atoms", "3", "--forces"),
    "schnet_3_atoms_energy": ("schnet", "--atoms", "3"),
    "schnet_4_atoms_energy": ("schnet", "--atoms", "4"),
    "schnet_5_atoms_energy": ("schnet", "--atoms", "5"),
}


def microseconds(script, *arguments):
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed)["us_per_step"]


def compare(case, study, *options):
    commands = [("ours.py", study), *((f"{study}_peers.py", peer) for peer in PEERS[study])]
    rounds = [[microseconds(*command, *options) for command in commands] for _ in range(ROUNDS)]
    ours, *peers = map(median, zip(*rounds, strict=True))
    for peer, theirs in zip(PEERS[study], peers, strict=True):
        print(f"{case:24} {peer:11} {ours:8.2f} µs {theirs:9.1f} µs {theirs / ours:7.1f} times")
        yield case, peer, round(ours, 3), round(theirs, 3), round(theirs / ours, 2)


if __name__ == "__main__":
    rows = [row for case, command in CASES.items() for row in compare(case, *command)]
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("case", "peer", "ours_us", "peer_us", "ratio"), *rows])
