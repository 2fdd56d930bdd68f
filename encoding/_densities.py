"""A mixture's log densities as one matrix, laid out for the kernel that sums statistics.

Many components are first scored in 16-bit integers, at twice the speed. That only rules
components out: the few that are left are scored again in floats.
"""

from typing import NamedTuple

import numpy as np

from mfhodg.encoding._tiles import aligned_zeros, padded, panels_of

MIN_SCREENED_COMPONENTS = 128  # of fewer, too large a share would be scored twice
# Both factors are scaled to this length, so no item overflows 16 bits and no product 32.
INTEGER_LENGTH = np.float32(32_000)
# Six deviations of a product's error. Rounding adds a variance of 1/12 to each factor's items.
INTEGER_DOUBT = np.float32(6 * np.sqrt(2 / 12) * INTEGER_LENGTH)


class Densities(NamedTuple):
    """Log joint densities are `matrix @ [x, x**2] + offsets`, with x measured from `centre`.

    D dimensions and K components are padded to whole vectors. `centre` is (D,), `matrix` (K, 2 D)
    and `offsets` (K,). `panels` is the matrix for `multiply`: a product with them is in the (K,)
    `units`, and off by `doubt` at most.
    """

    centre: np.ndarray
    matrix: np.ndarray
    offsets: np.ndarray
    panels: np.ndarray
    units: np.ndarray
    doubt: np.float32


def densities_of(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray, centre: np.ndarray
) -> tuple[Densities, np.ndarray | None]:
    """Those of a mixture, and for integer panels the (2 D,) factors to balance [x, x**2] by."""
    means = means.astype(np.float64) - centre
    count, width = means.shape
    matrix = _side_by_side(means / variances, -0.5 / variances, rows=padded(count))
    offsets = np.full(len(matrix), -np.inf, np.float32)
    spread = np.log(2 * np.pi * variances) + means**2 / variances
    offsets[:count] = np.log(weights) - spread.sum(axis=1) / 2
    centre = np.pad(centre, (0, padded(width) - width))
    if count < MIN_SCREENED_COMPONENTS:
        units = np.ones(len(matrix), np.float32)
        return Densities(centre, matrix, offsets, panels_of(matrix.T), units, np.float32(0)), None
    balance = _balance(matrix, weights @ (means**2 + variances))
    panels, units = _integer_panels(matrix / np.where(balance, balance, 1))
    return Densities(centre, matrix, offsets, panels, units, INTEGER_DOUBT), balance


def _side_by_side(linear: np.ndarray, square: np.ndarray, *, rows: int) -> np.ndarray:
    count, width = linear.shape
    matrix = aligned_zeros(rows, 2 * padded(width))
    matrix[:count, :width] = linear
    matrix[:count, padded(width) :][:, :width] = square
    return matrix


def _balance(matrix: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """(2 D,) factors that make each power about as large as its column, which loses least."""
    powers = _side_by_side(np.sqrt(variances)[None], variances[None], rows=1)[0]
    columns = np.linalg.norm(matrix.astype(np.float64), axis=0)
    return np.sqrt(columns / np.where(powers, powers, 1)).astype(np.float32)


def _integer_panels(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    units = np.maximum(np.linalg.norm(matrix, axis=1) / INTEGER_LENGTH, np.float32(1e-30))
    integers = np.rint(matrix / units[:, None]).astype(np.int16)
    return panels_of(integers.view(np.int32).T), units
