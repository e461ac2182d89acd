"""Numbers that emit LLVM instructions when Python does arithmetic on them.

They exist only while a kernel compiles, and let `maths.py` be written as formulas.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from pesweep.kernels.layout import lane_count

INDEX = ir.IntType(32)
# Fused multiply-adds are allowed; reordering is not, so results repeat to the bit.
FLAGS = ["contract"]


def vector_type(real: np.dtype) -> ir.VectorType:
    """The LLVM type of one SIMD register full of `real` numbers."""
    element = ir.FloatType() if real == np.float32 else ir.DoubleType()
    return ir.VectorType(element, lane_count(real))


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, picks: Sequence[int]) -> ir.Value:
    """A vector of the lanes `picks`, numbered through `a` and then on through `b`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INDEX, len(picks)), list(picks)))


def splat(builder: ir.IRBuilder, real: np.dtype, scalar: ir.Value) -> ir.Value:
    """A vector with `scalar` in every lane (a broadcast)."""
    first = builder.insert_element(vector_type(real)(None), scalar, INDEX(0))
    return shuffle(builder, first, first, [0] * lane_count(real))


class Arithmetic:
    """The operators that follow from addition, multiplication and negation."""

    def __add__(self, other: Any) -> Any:
        raise NotImplementedError

    def __mul__(self, other: Any) -> Any:
        raise NotImplementedError

    def __neg__(self) -> Self:
        raise NotImplementedError

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __rmul__(self, other: Any) -> Any:
        return self * other

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other


@dataclass(frozen=True)
class Vectors(Arithmetic):
    """One or more SIMD vectors. A single vector broadcasts against several.

    Attributes:
        builder: Where the instructions go.
        real: float32 or float64.
        parts: One LLVM vector for each feature of a tile.
    """

    builder: ir.IRBuilder
    real: np.dtype
    parts: Sequence[ir.Value]

    def like(self, parts: Sequence[ir.Value]) -> Vectors:
        """Other vectors, with this builder and number type."""
        return Vectors(self.builder, self.real, parts)

    def constant(self, value: float) -> Vectors:
        """One vector with `value` in every lane, rounded to this number type."""
        return self.like([vector_type(self.real)(float(self.real.type(value)))])

    def map(self, emit: Callable[..., ir.Value], *others: Vectors | float) -> Vectors:
        """The results of `emit` on each of these vectors, with the matching one of each other."""
        operands = [x if isinstance(x, Vectors) else self.constant(x) for x in (self, *others)]
        count = max(len(operand.parts) for operand in operands)
        results = []
        for i in range(count):
            # The remainder repeats an operand that has a single vector.
            arguments = [operand.parts[i % len(operand.parts)] for operand in operands]
            results.append(emit(*arguments))
        return self.like(results)

    def call(self, intrinsic: str) -> Vectors:
        """Apply one of LLVM's functions of one argument, such as "sqrt", to every lane."""
        vector = vector_type(self.real)
        name = f"llvm.{intrinsic}.v{vector.count}f{8 * self.real.itemsize}"
        signature = ir.FunctionType(vector, [vector])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.map(lambda x: self.builder.call(function, [x]))

    def _binary(self, instruction: Callable[..., ir.Value], other: Any) -> Any:
        if isinstance(other, Dual):
            return NotImplemented
        return self.map(lambda a, b: instruction(a, b, flags=FLAGS), other)

    def __add__(self, other: Any) -> Any:
        return self._binary(self.builder.fadd, other)

    def __mul__(self, other: Any) -> Any:
        return self._binary(self.builder.fmul, other)

    def __truediv__(self, other: Any) -> Any:
        return self._binary(self.builder.fdiv, other)

    def __rtruediv__(self, other: float) -> Any:
        return self.constant(other) / self

    def __neg__(self) -> Vectors:
        return self.map(lambda x: self.builder.fneg(x, flags=FLAGS))

    def __abs__(self) -> Vectors:
        return self.call("fabs")

    def if_below(
        self, limit: Vectors | float, then: Vectors | float, otherwise: Vectors | float
    ) -> Vectors:
        """In each lane, `then` where this is below `limit`, and `otherwise` elsewhere or at NaN."""

        def choose(x: ir.Value, bound: ir.Value, yes: ir.Value, no: ir.Value) -> ir.Value:
            return self.builder.select(self.builder.fcmp_ordered("<", x, bound), yes, no)

        return self.map(choose, limit, then, otherwise)

    def shift_bits_left(self, places: int) -> Vectors:
        """Shift each number's bits as if it were an integer, to move low bits into the exponent."""
        vector = vector_type(self.real)
        bits = ir.VectorType(ir.IntType(8 * self.real.itemsize), vector.count)
        cast = self.builder.bitcast
        return self.map(lambda x: cast(self.builder.shl(cast(x, bits), bits(places)), vector))


@dataclass(frozen=True)
class Dual(Arithmetic):
    """value + ε · tangent, where ε² = 0."""

    value: Vectors
    tangent: Vectors

    def __add__(self, other: Any) -> Dual:
        if isinstance(other, Dual):
            return Dual(self.value + other.value, self.tangent + other.tangent)
        return Dual(self.value + other, self.tangent)

    def __mul__(self, other: Any) -> Dual:
        if isinstance(other, Dual):
            tangent = self.value * other.tangent + self.tangent * other.value
            return Dual(self.value * other.value, tangent)
        return Dual(self.value * other, self.tangent * other)

    def __neg__(self) -> Dual:
        return Dual(-self.value, -self.tangent)


Number = Vectors | Dual


def components(number: Number) -> list[Vectors]:
    """The value and tangent of a dual number, or a plain number alone."""
    return [number.value, number.tangent] if isinstance(number, Dual) else [number]


def from_components(parts: Sequence[Vectors]) -> Number:
    """The inverse of `components`: two parts make a dual number, and one a plain number."""
    return Dual(*parts) if len(parts) == 2 else parts[0]


def features(number: Number) -> list[Number]:
    """Each feature of a tile, as a number of its own."""
    parts = components(number)
    count = len(parts[0].parts)
    return [from_components([part.like([part.parts[i]]) for part in parts]) for i in range(count)]


def multiply_add(total: Any, a: Any, b: Any) -> Any:
    """total + a · b, in the order that makes every product a fused multiply-add."""
    if isinstance(total, Dual) and isinstance(a, Dual) and isinstance(b, Dual):
        tangent = total.tangent + a.value * b.tangent + a.tangent * b.value
        return Dual(total.value + a.value * b.value, tangent)
    return total + a * b
