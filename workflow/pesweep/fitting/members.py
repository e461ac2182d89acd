"""Train the members of one fit side by side, each in a process of its own."""

from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from pesweep.campaign.surfaces.config import Surfaces
from pesweep.campaign.surfaces.grid import Fit
from pesweep.data.dataset import Dataset
from pesweep.fingerprint import code_fingerprint, fingerprint
from pesweep.fitting.fit import fit_potential
from pesweep.models.model import Model
from pesweep.potentials.fitted import FittedPotential
from pesweep.training.checkpoints import Checkpoints
from pesweep.training.least_squares_engine import LevenbergEngine
from pesweep.training.loop import History
from pesweep.training.progress import Progress

CHECKPOINT_SECONDS, PARTING_SECONDS = 20, 3
Parts = tuple[Dataset, Dataset]  # to train on, and to choose the weights by
Trained = tuple[FittedPotential, list[History]]


@dataclass(frozen=True)
class Member:
    config: Surfaces
    fit: Fit
    parts: Parts
    start: Model
    folder: Path  # for its checkpoints

    def train(self, label: str) -> Trained:
        key = fingerprint(
            self.config.model_dump(),
            asdict(self.fit),
            [part.digest() for part in self.parts],
            self.start.parameters().tolist(),
            code_fingerprint(__name__),
        )
        checkpoints = Checkpoints(self.folder / key, key, CHECKPOINT_SECONDS)
        helpers = LevenbergEngine, checkpoints, Progress(label)
        return fit_potential(self.config, self.fit, self.parts, *helpers, [self.start])


def _in_turn(members: Sequence[Member], threads: int, label: str = "") -> list[Trained]:
    turns = [f" {n} of {len(members)}" * (len(members) > 1) for n in range(1, len(members) + 1)]
    with threadpool_limits(threads):
        return [m.train(label and label + turn) for m, turn in zip(members, turns, strict=True)]


def train_members(members: Sequence[Member], cores: int, label: str) -> Trained:
    """This process takes a share too, and its progress stands for all. No label, no bar."""
    workers = min(cores, len(members))
    shares, threads = [members[n::workers] for n in range(workers)], cores // workers
    # Unlike the standard library's, this pool never runs the caller's script again.
    pool = ProcessPoolExecutor(max(1, workers - 1))
    others = [pool.submit(_in_turn, share, threads) for share in shares[1:]]
    try:
        done = [_in_turn(shares[0], threads, label), *(other.result() for other in others)]
    finally:
        unfinished = wait(others, PARTING_SECONDS).not_done  # after Ctrl-C, they save their places
        pool.shutdown(kill_workers=bool(unfinished))
    each = [done[n % workers][n // workers] for n in range(len(members))]
    potential = replace(each[0][0], members=tuple(p.members[0] for p, _ in each))
    return potential, [histories[0] for _, histories in each]
