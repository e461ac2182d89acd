"""Each step's batch and rate, as functions of the step alone, so that a fit can resume anywhere."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pesweep.training.protocol import TrainingProtocol


class Schedule:
    """Batches run on through one shuffle of the frames after another."""

    def __init__(self, frames: int, batch: int, seed: Sequence[int]) -> None:
        self.frames = frames
        self.batch = batch
        self.seed = seed
        self._latest = -1, np.empty(0, np.int64)

    def _shuffle(self, epoch: int) -> NDArray[np.int64]:
        if epoch != self._latest[0]:
            rng = np.random.default_rng([*self.seed, epoch])
            self._latest = epoch, rng.permutation(self.frames)
        return self._latest[1]

    def batches(self, start: int, stop: int) -> NDArray[np.int64]:
        """The frames of each of these steps: (steps, batch)."""
        size = self.batch
        first, offset = divmod(start * size, self.frames)
        epochs = range(first, (stop * size - 1) // self.frames + 1)
        stream = np.concatenate([self._shuffle(epoch) for epoch in epochs])
        return stream[offset : offset + (stop - start) * size].reshape(-1, size)


def adam_rates(protocol: TrainingProtocol, start: int, stop: int) -> NDArray[np.float64]:
    """Adam's learning rate at each of these steps."""
    # Python's power is the same on every CPU; NumPy's depends on the instruction set.
    powers = [protocol.decay ** (step / protocol.decay_steps) for step in range(start, stop)]
    return protocol.rate * np.array(powers)
