"""Small matrix products, and searches along their rows, for Numba kernels.

A product is summed in registers, a tile at a time, so that a row's result does not depend on the
rows around it. These are plain LLVM vectors, so they compile for any processor. Nothing is checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg._lanes import TILE, WIDTH

TILE_ROWS = 12 if TILE == WIDTH else 6  # as many sums of `WIDTH` lanes as the registers hold
LINE_BYTES = 64

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_WORD = ir.IntType(32)
_intrinsic: Any = intrinsic  # whose stubs count the typing context among a call's arguments


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


@exact_kernel
def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """(rows, columns) float32 that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(rows * columns + WIDTH, np.float32)
    start = -np.int64(spare.ctypes.data) % LINE_BYTES // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


def panels_of(matrix: np.ndarray) -> np.ndarray:
    """A (depth, columns) matrix of 32-bit items as `multiply` takes it.

    That is (panels, depth, `WIDTH`), with the last panel's spare columns zero.
    """
    depth, columns = matrix.shape
    whole = np.pad(matrix, [(0, 0), (0, padded(columns) - columns)])
    panels = aligned_zeros(*whole.shape).view(matrix.dtype).reshape(-1, depth, WIDTH)
    panels[:] = whole.reshape(depth, -1, WIDTH).swapaxes(0, 1)
    return panels


@exact_inlined
def multiply(left: np.ndarray, count: int, panels: np.ndarray, out: np.ndarray) -> None:
    """Write the product of `count` rows of `left` and a matrix into the start of `out`'s rows.

    Both have room for whole tiles of rows. `out` is float32. The factors are both float32, or
    both int32 that each hold two int16, which takes half as many steps.
    """
    for panel in range(len(panels)):
        for row in range(0, count, TILE_ROWS):
            _multiply_tile(left, row, panels, panel, out)


def _item(builder: Any, array: Any, index: Any, kind: Any) -> Any:
    """A pointer to a `kind` at a flat index."""
    return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(ir.Undefined), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, WIDTH)(None))


def _add_floats(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(total, builder.fmul(left, right, flags=("contract",)), flags=("contract",))


def _add_pairs(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Spelt so that LLVM finds the one instruction that multiplies and adds pairs of int16."""
    halves = ir.VectorType(ir.IntType(16), 2 * WIDTH)
    wide = ir.VectorType(_WORD, 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (left, right)))
    picks = [total.type(list(range(first, 2 * WIDTH, 2))) for first in (0, 1)]
    even, odd = (builder.shuffle_vector(products, products, pick) for pick in picks)
    return builder.add(total, builder.add(even, odd))


def _tile_sums(builder: Any, left: Any, row: Any, panels: Any, panel: Any) -> list[Any]:
    """For each of the tile's rows, its `WIDTH` products with the panel."""
    item = left.data.type.pointee
    vector = ir.VectorType(item, WIDTH)
    add = _add_pairs if item == _WORD else _add_floats
    stride = builder.extract_value(left.shape, 1)
    depth = builder.extract_value(panels.shape, 1)
    starts = [builder.mul(builder.add(row, row.type(r)), stride) for r in range(TILE_ROWS)]
    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in starts]
    with cgutils.for_range(builder, depth) as loop:
        at = builder.mul(builder.add(builder.mul(panel, depth), loop.index), depth.type(WIDTH))
        right = builder.load(_item(builder, panels, at, vector), align=1)
        for start, total in zip(starts, sums, strict=True):
            factor = builder.load(_item(builder, left, builder.add(start, loop.index), item))
            builder.store(add(builder, builder.load(total), _spread(builder, factor), right), total)
    return [builder.load(total) for total in sums]


@_intrinsic
def _multiply_tile(_: Any, left: Any, row: Any, panels: Any, panel: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, factors, target = (
            context.make_array(signature.args[k])(context, builder, values[k]) for k in (0, 2, 4)
        )
        stride = builder.extract_value(target.shape, 1)
        at = builder.add(builder.mul(values[1], stride), builder.mul(values[3], stride.type(WIDTH)))
        for total in _tile_sums(builder, source, values[1], factors, values[3]):
            floats = total if total.type == _FLOATS else builder.sitofp(total, _FLOATS)
            builder.store(floats, _item(builder, target, at, _FLOATS), align=1)
            at = builder.add(at, stride)

    return types.void(left, types.intp, panels, types.intp, out), generate


@_intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of `WIDTH` lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [_FLOATS])
        name = f"llvm.vector.reduce.fmax.v{WIDTH}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, values, fastmath=("nnan", "nsz"))

    return types.float32(lanes), generate


@_intrinsic
def bits_at_least(_: Any, lanes: Any, limit: Any) -> Any:
    """A uint64 with a bit set for each of `WIDTH` lanes that is `limit` or more."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.fcmp_ordered(">=", values[0], _spread(builder, values[1]))
        return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))

    return types.uint64(lanes, types.float32), generate


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest set bit of a uint64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.uint64), generate
