"""SOAP: Adam, in the eigenbases of the row and column covariances of each matrix's gradient.

It follows Vyas and others (2024). Every matrix is cut into square blocks, which are preconditioned
apart, so that a step costs the same for each weight however wide the network is.
"""

from collections.abc import Iterator
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pesweep.kernels.across import sum_lanes
from pesweep.kernels.compiler import entry_point, kernel
from pesweep.kernels.layout import array, lane_count, lanes, record
from pesweep.kernels.maths import flush, flush_square, root
from pesweep.kernels.matrices import add_transposed_product, clear, multiply_rows, transpose_into
from pesweep.kernels.memory import Memory, View, flat
from pesweep.kernels.tiles import tile_from
from pesweep.models.model import Weights

BLOCK = 32
BETA1 = 0.95  # the decay of the running mean of the gradient
BETA2 = 0.99  # and of that of its square
EPSILON = 1e-12
MAX_NORM = 2.0  # a block's gradient is clipped to this many times its running mean norm
# The bases change fast at first. Later, finding them would take longer than the steps between.
FIRST_REBASE_EVERY = 10
LAST_REBASE_EVERY = 320
REBASES_AT_EACH_PACE = 20
COVARIANCE_EVERY = 4  # steps between the gradients that go into the covariances
COVARIANCE_DECAY = 0.99  # for each step

_MATRIX = array(lanes(np.float32), BLOCK, BLOCK // lane_count(np.float32))
_STATE = "right", "left", "mean", "square", "left_sum", "right_sum"
_BLOCK = record(usual_norm=np.float64, **dict.fromkeys(_STATE, _MATRIX))
_SCRATCH = record(**dict.fromkeys(["gradient", "transposed", "half", "rotated"], _MATRIX))


@kernel
def _product(x: View, matrix: View, y: View) -> None:
    for row in range(0, BLOCK, 4):
        multiply_rows(x, matrix, y, tile_from(row, 4), False)


@kernel
def _clip(block: View, gradient: View) -> None:
    """Scale down a gradient that is far larger than usual, so that no batch outweighs many."""
    vectors = flat(gradient)
    squares = 0.0
    for index in range(len(vectors)):
        squares += vectors[index] * vectors[index]
    norm = sqrt(sum_lanes(squares))
    usual = block.usual_norm or norm
    if norm > MAX_NORM * usual:
        for index in range(len(vectors)):
            vectors[index] *= MAX_NORM * usual / norm
    block.usual_norm = BETA1 * usual + (1 - BETA1) * min(norm, MAX_NORM * usual)


@kernel
def _precondition(block: View, scratch: View, step: int) -> None:
    """Replace `scratch.gradient` by the direction of the step."""
    gradient, half, rotated = scratch.gradient, scratch.half, scratch.rotated
    _clip(block, gradient)
    if step % COVARIANCE_EVERY == 0 or step < FIRST_REBASE_EVERY * REBASES_AT_EACH_PACE:
        transpose_into(gradient, scratch.transposed)
        add_transposed_product(scratch.transposed, scratch.transposed, block.left_sum, BLOCK)
        add_transposed_product(gradient, gradient, block.right_sum, BLOCK)

    _product(gradient, block.right, half)
    clear(rotated, BLOCK)
    add_transposed_product(block.left, half, rotated, BLOCK)
    unbias_mean = 1 / (1 - BETA1**step)
    unbias_root = 1 / sqrt(1 - BETA2**step)
    for row in range(BLOCK):
        for vector in range(len(rotated[0])):
            slope = flush(rotated[row, vector])
            mean = flush(BETA1 * block.mean[row, vector] + (1 - BETA1) * slope)
            square = flush_square(BETA2 * block.square[row, vector] + (1 - BETA2) * slope * slope)
            block.mean[row, vector] = mean
            block.square[row, vector] = square
            rotated[row, vector] = unbias_mean * mean / (unbias_root * root(square) + EPSILON)
    transpose_into(block.right, scratch.transposed)
    _product(rotated, scratch.transposed, half)
    _product(block.left, half, gradient)


@entry_point
def _update(
    blocks: View,
    scratch: View,
    matrix: Any,
    places: Any,
    parameters: Any,
    gradient: Any,
    step: int,
    rate: float,
    shrink: float,
) -> None:
    """`matrix` is `scratch.gradient` as a NumPy array, and `places` is what `_places` gives."""
    real = parameters.dtype.type
    for index in range(len(places)):
        start, stride, rows, columns = places[index]
        clear(scratch.gradient, BLOCK)
        for row in range(rows):
            first = np.uintp(start + row * stride)  # a signed index might wrap, and not vectorise
            for column in range(np.uintp(columns)):
                matrix[row, column] = gradient[first + column]
                gradient[first + column] = 0
        _precondition(blocks[index], scratch, step)
        for row in range(rows):
            first = np.uintp(start + row * stride)
            for column in range(np.uintp(columns)):
                shrunk = real(shrink) * parameters[first + column]
                parameters[first + column] = shrunk - real(rate) * matrix[row, column]


def _places(parameters: NDArray[Any], weights: Weights) -> Iterator[tuple[int, int, int, int]]:
    """Each block's start in `parameters`, the stride of its rows, and its numbers of each."""
    for values in weights.values():
        matrices = np.atleast_2d(values)
        for index in np.ndindex(matrices.shape[:-2]):
            matrix = matrices[index]
            for row in range(0, matrix.shape[0], BLOCK):
                for column in range(0, matrix.shape[1], BLOCK):
                    block = matrix[row : row + BLOCK, column : column + BLOCK]
                    start = (block.ctypes.data - parameters.ctypes.data) // block.itemsize
                    yield start, block.strides[0] // block.itemsize, block.shape[0], block.shape[1]


def _is_rebase_due(step: int) -> bool:
    every = FIRST_REBASE_EVERY
    while every < LAST_REBASE_EVERY and step > REBASES_AT_EACH_PACE * every:
        every *= 2
    return step % every == 0


class Soap:
    """The optimiser of some weights, which it changes in place.

    Args:
        parameters: A vector that holds all the weights, perhaps with gaps between them.
        weights: Views of it. The last two axes of each are a matrix, and a vector is one row.
    """

    def __init__(self, parameters: NDArray[Any], weights: Weights) -> None:
        self.parameters = parameters
        self._places = np.array(list(_places(parameters, weights)))
        self._blocks = Memory(_BLOCK, len(self._places))
        self._scratch = Memory(_SCRATCH)
        self._matrix = self._scratch.data["gradient"]["value"].reshape(BLOCK, BLOCK)
        for name in ("left", "right"):
            self._part(name)[:] = np.eye(BLOCK)
        # In float64, where the small eigenvalues survive. The kernel sums only between rebases.
        self._covariances = np.zeros((2, len(self._places), BLOCK, BLOCK))
        self._rebased_at = 0

    def _part(self, name: str) -> NDArray[np.float32]:
        return self._blocks.data[name]["value"].reshape(-1, BLOCK, BLOCK, copy=False)

    def update(self, gradient: NDArray[Any], step: int, rate: float, weight_decay: float) -> None:
        """Take the step of this number, counted from 1, and clear the `gradient` for the next."""
        memory = self._blocks, self._scratch, self._matrix, self._places
        _update(*memory, self.parameters, gradient, step, rate, 1 - rate * weight_decay)
        if _is_rebase_due(step):
            self._rebase(step)

    def _rebase(self, step: int) -> None:
        """Find the eigenbases anew, and carry the running means over to them."""
        self._covariances *= COVARIANCE_DECAY ** (step - self._rebased_at)
        self._rebased_at = step
        for covariances, name in zip(self._covariances, ("left_sum", "right_sum"), strict=True):
            covariances += self._part(name)
            self._part(name)[:] = 0
        if not np.isfinite(self._covariances).all():
            return  # the next validation reports that the fit has diverged
        left, right = np.linalg.eigh(self._covariances).eigenvectors
        turn_rows = left.mT @ self._part("left")
        turn_columns = self._part("right").mT @ right
        self._part("mean")[:] = turn_rows @ self._part("mean") @ turn_columns
        self._part("square")[:] = turn_rows**2 @ self._part("square") @ turn_columns**2
        self._part("left")[:] = left
        self._part("right")[:] = right

    def state(self) -> dict[str, NDArray[Any]]:
        """All that `restore` needs besides the weights, to go on to the same bits."""
        state: dict[str, NDArray[Any]] = {name: self._part(name).copy() for name in _STATE}
        state["covariances"] = self._covariances.copy()
        state["rebased_at"] = np.array(self._rebased_at)
        state["usual_norm"] = self._blocks.data["usual_norm"].copy()
        return state

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        """Go back to a `state`."""
        for name in _STATE:
            self._part(name)[:] = state[name]
        self._covariances[:] = state["covariances"]
        self._rebased_at = int(state["rebased_at"])
        self._blocks.data["usual_norm"] = state["usual_norm"]
