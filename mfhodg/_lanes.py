"""Several floats as one value, for Numba kernels.

LLVM's vectoriser cannot keep eight sums in registers down a column of pixels, which is what
makes a histogram cheap. These are plain LLVM vectors, so they compile for any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16  # holds a histogram
_FEATURES = getattr(config, "CPU_FEATURES", None)  # set when Numba compiles for another processor
# Pixels taken at once. Eight sums of 16 would not fit the registers without AVX-512.
TILE = 16 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else 8
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)
_LANE = ir.IntType(32)
_FAST = ("fast",)
_intrinsic: Any = intrinsic  # whose stubs count the typing context among a call's arguments


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes{width}")
        self.width = width


def _vector(kind: _Lanes) -> ir.VectorType:
    return ir.VectorType(ir.FloatType(), kind.width)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind)))


def _spread(context: Any, builder: Any, lanes: _Lanes, value: Any, kind: Any) -> Any:
    """`value` as `lanes`: a number fills them all."""
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_vector(lanes)(ir.Undefined), number, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, lanes.width)(None))


def _lanewise(emit: Callable[..., Any], arity: int, result: Any = None) -> Any:
    """An operation as wide as its arguments, or on numbers alone `WIDTH` wide."""

    def typed(*kinds: Any) -> tuple:
        lanes = next((kind for kind in kinds if isinstance(kind, _Lanes)), _Lanes(WIDTH))

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            pairs = zip(values, kinds, strict=True)
            return emit(builder, *(_spread(context, builder, lanes, *pair) for pair in pairs))

        return (result or lanes)(*kinds), generate

    typers = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        4: lambda _, a, b, c, d: typed(a, b, c, d),
    }
    return _intrinsic(typers[arity])


def _call(builder: Any, name: str, *values: Any) -> Any:
    """An LLVM function of a vector, which is the last of `values`, to the type of the first."""
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    name = f"llvm.{name}.v{values[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, fastmath=_FAST)


def _select(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _signed(builder: Any, value: Any, sign: Any) -> Any:
    words = ir.VectorType(_LANE, value.type.count)
    bit = builder.and_(builder.bitcast(sign, words), words([-(2**31)] * words.count))
    return builder.bitcast(builder.xor(builder.bitcast(value, words), bit), value.type)


signed = _lanewise(_signed, 2)  # the first, negated where the second is negative
filled = _lanewise(lambda _, a: a, 1)
absolute = _lanewise(lambda b, a: _call(b, "fabs", a), 1)
root = _lanewise(lambda b, a: _call(b, "sqrt", a), 1)
total = _lanewise(lambda b, a: _call(b, "vector.reduce.fadd", ir.FloatType()(0), a), 1, types.f4)
larger = _lanewise(lambda b, x, y: _select(b, x, y, x, y), 2)
smaller = _lanewise(lambda b, x, y: _select(b, y, x, x, y), 2)
if_greater = _lanewise(_select, 4)  # (a, b, then, otherwise)


def _define(operation: Any, instruction: str) -> None:
    apply = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=("contract",)), 2)

    @overload(operation)
    def _(x, y):  # type: ignore[no-untyped-def]  # Numba wants the lambda's exact signature
        return (lambda x, y: apply(x, y)) if _Lanes in (type(x), type(y)) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _pointer(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    vector = ir.VectorType(data.type.pointee, width)
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _loader(lanes: _Lanes) -> Any:
    """Reads unsigned or float32 values at a flat index of a C-ordered array. Nothing is checked."""

    def typed(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            read = builder.load(_pointer(context, builder, signature, values, lanes.width), align=1)
            return read if array.dtype == types.float32 else builder.uitofp(read, _vector(lanes))

        return (lanes(array, index), generate) if array.layout == "C" else None

    return _intrinsic(typed)


load = _loader(_Lanes(WIDTH))
load_tile = _loader(_Lanes(TILE))
load_eight = _loader(_Lanes(8))


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes at a flat index of a C-ordered float32 array. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _pointer(context, builder, signature, values, value.width)
        builder.store(values[2], place, align=1)

    return (types.void(array, index, value), generate) if array.layout == "C" else None


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing a flat index of a C-ordered array into the cache, to be written soon."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = builder.bitcast(_pointer(context, builder, signature, values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, _LANE, _LANE, _LANE])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, _LANE(1), _LANE(3), _LANE(1)])

    return types.void(array, index), generate
