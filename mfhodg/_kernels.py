"""The Numba decorators that every compiled function uses."""

from typing import Any

from numba import njit

_INLINE: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}

# The compiler may reorder sums in these two, and assumes that no value is NaN or infinite.
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(fastmath=True, error_model="numpy", **_INLINE)

# These two keep to IEEE arithmetic.
exact_kernel = njit(cache=True, nogil=True, error_model="numpy")
exact_inlined = njit(error_model="numpy", **_INLINE)
