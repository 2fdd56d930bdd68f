"""Sixteen floats as one value, for Numba kernels.

LLVM's vectoriser cannot keep eight sums in registers down a column of pixels, which is what
makes a histogram cheap. These are plain LLVM vectors, so they compile for any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)
_VECTOR, _LANE = ir.VectorType(ir.FloatType(), WIDTH), ir.IntType(32)
_FAST = ("fast",)
_intrinsic: Any = intrinsic  # whose stubs count the typing context among a call's arguments


class _Lanes(types.Type):
    pass


LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """`value` as lanes: a number fills them all."""
    if kind == LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, WIDTH)(None))


def _lanewise(emit: Callable[..., Any], arity: int, result: Any = LANES) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    typers = {
        1: lambda _, a: (result(a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        4: lambda _, a, b, c, d: (result(a, b, c, d), generate),
    }
    return intrinsic(typers[arity])


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, fastmath=_FAST)


def _select(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


filled = _lanewise(lambda _, a: a, 1)
absolute = _lanewise(lambda b, a: _call(b, "fabs", _VECTOR, a), 1)
root = _lanewise(lambda b, a: _call(b, "sqrt", _VECTOR, a), 1)
total = _lanewise(
    lambda b, a: _call(b, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), a),
    1,
    types.float32,
)
larger = _lanewise(lambda b, x, y: _select(b, x, y, x, y), 2)
smaller = _lanewise(lambda b, x, y: _select(b, y, x, x, y), 2)
if_greater = _lanewise(_select, 4)  # (a, b, then, otherwise)


def _define(operation: Any, instruction: str) -> None:
    apply = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=("contract",)), 2)
    overload(operation)(lambda x, y: (lambda x, y: apply(x, y)) if LANES in (x, y) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(
        builder.gep(data, [offset]), ir.VectorType(data.type.pointee, WIDTH).as_pointer()
    )


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """16 unsigned or float32 values from a flat index of a C-ordered array. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_pointer(context, builder, signature, values), align=1)
        return loaded if array.dtype == types.float32 else builder.uitofp(loaded, _VECTOR)

    return (LANES(array, index), generate) if array.layout == "C" else None


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write 16 values from a flat index of a C-ordered float32 array. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=1)

    return (types.void(array, index, value), generate) if array.layout == "C" else None
