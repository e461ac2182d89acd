"""The SIMD number that kernels compute with, so that they read as scalar maths.

A value holds one sample in each lane. It may be a tile of several features, and it may be dual.
Scalars, single features and plain numbers widen to match whatever they meet.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from pesweep.kernels.emit import Number, Vectors, components, from_components, splat, vector_type


class Lanes(types.Type):
    """Numba's type for a SIMD number.

    Attributes:
        real: float32 or float64.
        count: How many features it has: 1, or the size of a tile.
        dual: Whether it carries a tangent beside its value.
    """

    def __init__(self, real: np.dtype, count: int = 1, dual: bool = False) -> None:
        self.real = real
        self.count = count
        self.dual = dual
        super().__init__(f"lanes({real}, {count}, dual={dual})")

    @property
    def component_count(self) -> int:
        """Two for a dual number (value and tangent), and one for a plain number."""
        return 2 if self.dual else 1

    def unify(self, _context: Any, other: types.Type) -> "Lanes | None":
        """The type of a variable that is given both this type and `other`. Numba calls it."""
        return widest([self, other])


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        vectors = ir.ArrayType(vector_type(kind.real), kind.count * kind.component_count)
        super().__init__(manager, kind, vectors)


def widest(kinds: Sequence[types.Type]) -> Lanes | None:
    """The type of an operation on `kinds`, or None if it is not an operation on lanes."""
    wide = [kind for kind in kinds if isinstance(kind, Lanes)]
    if not wide or not all(isinstance(kind, Lanes | types.Number) for kind in kinds):
        return None
    count = max(kind.count for kind in wide)
    if any(kind.count not in (1, count) or kind.real != wide[0].real for kind in wide):
        return None
    return Lanes(wide[0].real, count, any(kind.dual for kind in wide))


def unpack(
    context: Any, builder: ir.IRBuilder, kind: types.Type, value: ir.Value, real: np.dtype
) -> Number:
    """An LLVM `value` of Numba type `kind`, as a number that formulas can work on.

    A scalar is cast to `real`, and put in every lane.
    """
    if not isinstance(kind, Lanes):
        scalar = context.cast(builder, value, kind, numba.from_dtype(real))
        return Vectors(builder, real, [splat(builder, real, scalar)])
    parts = cgutils.unpack_tuple(builder, value)
    starts = range(0, len(parts), kind.count)
    return from_components([Vectors(builder, real, parts[i : i + kind.count]) for i in starts])


def widen(number: Number, kind: Lanes) -> list[list[ir.Value]]:
    """The vectors of each component of `number` as a `kind`."""
    parts = components(number)
    wrong_size = any(len(part.parts) not in (1, kind.count) for part in parts)
    if wrong_size or len(parts) > kind.component_count:
        raise TypeError(f"the value does not fit in {kind}")
    if kind.dual and len(parts) == 1:
        parts.append(parts[0].constant(0))
    return [list(part.parts) * (kind.count // len(part.parts)) for part in parts]


def pack(builder: ir.IRBuilder, number: Number, kind: Lanes) -> ir.Value:
    """The inverse of `unpack`: `number` as one LLVM value of Numba type `kind`."""
    return cgutils.pack_array(builder, [vector for part in widen(number, kind) for vector in part])


@lower_cast(types.Number, Lanes)
@lower_cast(Lanes, Lanes)
def _cast(
    context: Any, builder: ir.IRBuilder, source: types.Type, target: Lanes, value: ir.Value
) -> ir.Value:
    return pack(builder, unpack(context, builder, source, value, target.real), target)


def declare(function: Any, result: Callable[..., types.Type | None]) -> None:
    """Tell Numba what `function` returns; `result` gives None for arguments it does not take."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Sequence[types.Type], _keywords: Any) -> Any:
            kind = result(*args)
            if kind is None:
                return None
            return kind(*args)

    infer_global(function, types.Function(Template))


def _expose(
    name: Any,
    formula: Callable[..., Any],
    patterns: Sequence[Sequence[Any]],
    results: int = 1,
    dual: bool | None = None,
) -> None:
    """Make kernels emit `formula` where they call `name` with types that match a pattern."""

    def result(*kinds: types.Type) -> types.Type | None:
        kind = widest(kinds)
        if kind is None:
            return None
        if dual is not None:
            kind = Lanes(kind.real, kind.count, dual)
        return kind if results == 1 else types.UniTuple(kind, results)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        returned = signature.return_type
        kind = returned if results == 1 else returned.dtype
        arguments = [
            unpack(context, builder, argument_kind, value, kind.real)
            for argument_kind, value in zip(signature.args, values, strict=True)
        ]
        answer = formula(*arguments)
        if results == 1:
            return pack(builder, answer, kind)
        return context.make_tuple(builder, returned, [pack(builder, x, kind) for x in answer])

    declare(name, result)
    for pattern in patterns:
        lower_builtin(name, *pattern)(lower)


def elementwise(results: int = 1, dual: bool | None = None) -> Callable[[Any], Any]:
    """A decorator that makes a formula on `emit` numbers callable from kernels.

    Args:
        results: How many numbers the formula returns.
        dual: Whether they are dual. By default they are if any argument is.
    """

    def decorate(formula: Any) -> Any:
        _expose(formula, formula, [[types.VarArg(types.Any)]], results, dual)
        return formula

    return decorate


_OPERANDS = [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]
for _operator, _in_place in [
    (operator.add, operator.iadd),
    (operator.sub, operator.isub),
    (operator.mul, operator.imul),
    (operator.truediv, operator.itruediv),
]:
    _expose(_operator, _operator, _OPERANDS)
    _expose(_in_place, _operator, _OPERANDS)
_expose(operator.neg, operator.neg, [[Lanes]])
