"""Formulas that mix the features of tiles. Their loops run once, while the kernel compiles."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin

from pesweep.kernels.emit import Number, features
from pesweep.kernels.lanes import Lanes, declare, unpack, widen


def unrolled(formula: Callable[..., Any]) -> Any:
    """Decorate a formula from lists of numbers to a list of numbers, or to a tuple of lists.

    A kernel calls it with a tile for each list, where a scalar counts as a list of one. The results
    are dual if any argument is. Python may still call it, with lists of anything that has
    arithmetic.
    """

    def result(*kinds: types.Type) -> types.Type | None:
        wide = [kind for kind in kinds if isinstance(kind, Lanes)]
        if not wide:
            return None
        dual = any(kind.dual for kind in wide)
        trial = formula(*([1.0] * getattr(kind, "count", 1) for kind in kinds))
        if isinstance(trial, list):
            return Lanes(wide[0].real, len(trial), dual)
        return types.Tuple([Lanes(wide[0].real, len(each), dual) for each in trial])

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        real = next(kind.real for kind in signature.args if isinstance(kind, Lanes))
        arguments = [
            features(unpack(context, builder, kind, value, real))
            for kind, value in zip(signature.args, values, strict=True)
        ]
        answer = formula(*arguments)
        returned = signature.return_type
        if isinstance(answer, list):
            return _tile(builder, answer, returned)
        tiles = [_tile(builder, each, kind) for each, kind in zip(answer, returned, strict=True)]
        return context.make_tuple(builder, returned, tiles)

    declare(formula, result)
    lower_builtin(formula, types.VarArg(types.Any))(lower)
    return formula


def _tile(builder: ir.IRBuilder, numbers: list[Number], kind: Lanes) -> ir.Value:
    """Single features as one LLVM value of type `kind`: their values, and then their tangents."""
    widened = [widen(number, Lanes(kind.real, 1, kind.dual)) for number in numbers]
    vectors = [each[part][0] for part in range(kind.component_count) for each in widened]
    return cgutils.pack_array(builder, vectors)
