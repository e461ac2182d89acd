"""Products of small matrices whose columns lie along the lanes, for plain and dual numbers alike.

A matrix of n columns is an array of shape (rows, n / lanes) of SIMD numbers. The number of rows in
use is an argument, so that one compiled kernel serves any.
"""

from typing import Any

from pesweep.kernels.across import transpose
from pesweep.kernels.compiler import kernel
from pesweep.kernels.emit import multiply_add
from pesweep.kernels.maths import last_part
from pesweep.kernels.memory import View, lanes_in, square_tile
from pesweep.kernels.tiles import Tile, column_tiles, tile_from
from pesweep.kernels.unrolled import unrolled

SPARE_ROWS = 2  # `multiply` may read and write this many rows past those in use


@unrolled
def _add_outer(total: list[Any], column: list[Any], row: list[Any]) -> list[Any]:
    """total + column ⊗ row, a row at a time. A total of one number counts for every entry."""
    pairs = [(a, b) for a in column for b in row]
    return [multiply_add(total[i % len(total)], a, b) for i, (a, b) in enumerate(pairs)]


@kernel
def multiply_rows(x: View, matrix: View, y: View, rows: Tile, add: bool) -> None:
    """Set one tile of the rows of y to x · matrix, or add that to them."""
    lanes = lanes_in(x)
    for columns in column_tiles(y):
        total = y[rows, columns] if add else 0.0
        for vector in range(len(x[0])):
            for lane in range(lanes):
                weights = matrix[vector * lanes + lane, columns]
                total = _add_outer(total, x[rows, vector, lane], weights)
        y[rows, columns] = total


@kernel
def multiply(x: View, matrix: View, y: View, count: int, add: bool) -> None:
    """Set the first `count` rows of y to x · matrix, or add that to them."""
    row = 0
    while count - row > 3:
        multiply_rows(x, matrix, y, tile_from(row, 6), add)
        row += 6
    if row < count:
        multiply_rows(x, matrix, y, tile_from(row, 3), add)


@kernel
def add_transposed_product(x: View, y: View, product: View, count: int) -> None:
    """Add xᵀ · y, over their first `count` rows, to `product`. Of duals, add the ε part."""
    lanes = lanes_in(x)
    for columns in column_tiles(y):
        for vector in range(len(x[0])):
            for lane in range(0, lanes, 4):
                total = 0.0
                for row in range(count):
                    total = _add_outer(total, x[row, vector, tile_from(lane, 4)], y[row, columns])
                product[tile_from(vector * lanes + lane, 4), columns] += last_part(total)


@kernel
def transpose_into(matrix: View, transposed: View) -> None:
    """Fill `transposed` with the transpose of `matrix`."""
    lanes = lanes_in(matrix)
    square = square_tile(matrix)
    for i in range(len(transposed[0])):
        for j in range(len(matrix[0])):
            transposed[square + j * lanes, i] = transpose(matrix[square + i * lanes, j])


@kernel
def clear(matrix: View, count: int) -> None:
    """Set the first `count` rows to zero."""
    for row in range(count):
        for vector in range(len(matrix[0])):
            matrix[row, vector] = 0.0
