"""The one pass from descriptors to a mixture's sufficient statistics.

A block of descriptors stays in the processor's cache from its square roots to its sums. Few
components matter to any one descriptor, so posteriors are kept as a list of those that do.
Descriptors are summed one after another, so the sums do not depend on how they arrive.
"""

from typing import NamedTuple

import numpy as np

from mfhodg._kernels import exact_inlined, exact_kernel, inlined
from mfhodg._lanes import (
    WIDTH,
    absolute,
    filled,
    if_greater,
    larger,
    load,
    root,
    signed,
    store,
    total,
)
from mfhodg.encoding._densities import INTEGER_LENGTH, Densities
from mfhodg.encoding._tiles import aligned_zeros, bits_at_least, largest, lowest_bit, multiply

BLOCK_ROWS = 48  # whole tiles
LOG_POSTERIOR_FLOOR = np.float32(np.log(1e-6))  # relative to the best component
LOWEST = np.finfo(np.float32).min
MASK_BITS = 64


class _Likely(NamedTuple):
    """The likely `components` of a block's descriptors, and their `odds` against the best one.

    Those of descriptor i lie from `bounds[i]` to `bounds[i + 1]`. Odds start as logarithms.
    """

    components: np.ndarray
    odds: np.ndarray
    bounds: np.ndarray


@exact_kernel
def add_statistics(
    values: np.ndarray,
    take_roots: bool,
    projection: np.ndarray | None,
    densities: Densities,
    balance: np.ndarray | None,
    mass: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Add (n, `WIDTH` or more) float32 descriptors to the (K,) `mass` and the (K, ...) `moments`.

    `projection` is in panels. `balance` is that of `densities`, if their panels are integers.
    """
    components, width = densities.matrix.shape
    inputs = aligned_zeros(BLOCK_ROWS, values.shape[1])
    powers = aligned_zeros(BLOCK_ROWS, width)
    scores = aligned_zeros(BLOCK_ROWS, components)
    integers = np.zeros((BLOCK_ROWS, width), np.int16)
    units = np.ones(BLOCK_ROWS, np.float32)
    room = BLOCK_ROWS * components
    bounds = np.zeros(BLOCK_ROWS + 1, np.uint64)
    likely = _Likely(np.empty(room, np.uint32), np.empty(room, np.float32), bounds)
    for start in range(0, len(values), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(values) - start)
        if projection is None:
            _copy(values, start, count, take_roots, powers)
        else:
            _copy(values, start, count, take_roots, inputs)
            multiply(inputs, count, projection, powers)
        _centre_and_square(powers, count, densities.centre)
        if balance is None:
            multiply(powers, count, densities.panels, scores)
        else:
            _round(powers, count, balance, integers, units)
            multiply(integers.view(np.int32), count, densities.panels, scores)
        _list_likely(scores, count, units, densities, likely)
        if balance is not None:
            _score_exactly(powers, count, densities, likely)
        _exponentiate(likely.odds, np.int64(bounds[count]))
        _add(powers, count, likely, mass, moments)


@exact_inlined
def _copy(values: np.ndarray, start: int, count: int, take_roots: bool, out: np.ndarray) -> None:
    width = values.shape[1]
    for i in range(count):
        for step in range(0, width, WIDTH):
            d = min(step, width - WIDTH)  # The last vector overlaps, so as to end with the row.
            x = load(values, (start + i) * width + d)
            if take_roots:
                x = signed(root(absolute(x)), x)
            store(out, i * out.shape[1] + d, x)


@exact_inlined
def _centre_and_square(powers: np.ndarray, count: int, centre: np.ndarray) -> None:
    """Turn rows that start with a descriptor into [x, x**2], with x measured from the centre."""
    half = len(centre)
    for i in range(count):
        for d in range(0, half, WIDTH):
            x = load(powers, 2 * half * i + d) - load(centre, d)
            store(powers, 2 * half * i + d, x)
            store(powers, 2 * half * i + half + d, x * x)


@inlined
def _round(
    powers: np.ndarray, count: int, balance: np.ndarray, integers: np.ndarray, units: np.ndarray
) -> None:
    """Write each balanced row as integers of `INTEGER_LENGTH`, and what 1 then stands for."""
    width = len(balance)
    for i in range(count):
        squares = filled(0)
        for d in range(0, width, WIDTH):
            x = load(powers, i * width + d) * load(balance, d)
            squares = squares + x * x
        units[i] = max(np.sqrt(total(squares)) / INTEGER_LENGTH, np.float32(1e-30))
    for i in range(count):
        scale = np.float32(1) / units[i]
        for d in range(width):
            integers[i, d] = np.int32(np.rint(powers[i, d] * balance[d] * scale))


@exact_inlined
def _list_likely(
    scores: np.ndarray, count: int, units: np.ndarray, densities: Densities, likely: _Likely
) -> None:
    """List the components whose posterior may be over the floor, given the scores' doubt."""
    components = scores.shape[1]
    tops = _bound_scores(scores, count, units, densities)
    listed = np.uint64(0)
    for i in range(count):
        limit = max(tops[i] + LOG_POSTERIOR_FLOOR, LOWEST)
        for first in range(0, components, MASK_BITS):
            bits = np.uint64(0)
            for k in range(0, min(MASK_BITS, components - first), WIDTH):
                lanes = load(scores, i * components + first + k)
                bits |= bits_at_least(lanes, limit) << np.uint64(k)
            while bits:
                component = np.uint64(first + lowest_bit(bits))
                likely.components[listed] = component
                likely.odds[listed] = scores[i, component] - tops[i]
                listed += np.uint64(1)
                bits &= bits - np.uint64(1)
        likely.bounds[i + 1] = listed


@exact_inlined
def _bound_scores(
    scores: np.ndarray, count: int, units: np.ndarray, densities: Densities
) -> np.ndarray:
    """Turn products into the most that each log density can be. Gives the least for the best."""
    components = scores.shape[1]
    tops = np.empty(count, np.float32)
    for i in range(count):
        top = filled(LOWEST)
        for k in range(0, components, WIDTH):
            unit = load(densities.units, k) * units[i]
            score = load(scores, i * components + k) * unit + load(densities.offsets, k)
            top = larger(top, score - unit * densities.doubt)
            store(scores, i * components + k, score + unit * densities.doubt)
        tops[i] = largest(top)
    return tops


@exact_inlined
def _score_exactly(powers: np.ndarray, count: int, densities: Densities, likely: _Likely) -> None:
    half = len(densities.centre)
    for i in range(count):
        top = LOWEST
        for j in range(likely.bounds[i], likely.bounds[i + 1]):
            k = np.int64(likely.components[j])
            linear = filled(0)
            square = filled(0)
            for d in range(0, half, WIDTH):
                x = load(powers, 2 * half * i + d)
                linear = linear + x * load(densities.matrix, 2 * half * k + d)
                square = square + x * x * load(densities.matrix, 2 * half * k + half + d)
            likely.odds[j] = total(linear + square) + densities.offsets[k]
            top = max(top, likely.odds[j])
        for j in range(likely.bounds[i], likely.bounds[i + 1]):
            likely.odds[j] -= top


@exact_inlined
def _exponentiate(odds: np.ndarray, count: int) -> None:
    """exp(x) as the 32nd power of a short series in x / 32, or 0 under the floor."""
    for j in range(0, count, WIDTH):
        x = load(odds, j)
        power = filled(1)
        for n in range(6, 0, -1):
            power = power * (x * np.float32(1 / (32 * n))) + 1
        for _ in range(5):
            power = power * power
        store(odds, j, if_greater(LOG_POSTERIOR_FLOOR, x, 0, power))


@exact_inlined
def _add(
    powers: np.ndarray, count: int, likely: _Likely, mass: np.ndarray, moments: np.ndarray
) -> None:
    width = moments.shape[1]
    for i in range(count):
        whole = np.float32(0)
        for j in range(likely.bounds[i], likely.bounds[i + 1]):
            whole += likely.odds[j]
        scale = np.float32(1) / whole
        for j in range(likely.bounds[i], likely.bounds[i + 1]):
            share = likely.odds[j] * scale
            k = likely.components[j]
            mass[k] += share
            for d in range(0, width, WIDTH):
                x = load(powers, i * powers.shape[1] + d)
                store(moments, k * width + d, load(moments, k * width + d) + x * share)
