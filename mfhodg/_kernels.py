"""The Numba decorators that every compiled function uses."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

log = logging.getLogger(__name__)
_INLINE: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}


@cache
def _announce() -> None:
    log.info("compiling kernels for this machine, which takes up to a minute, once")


class _QuickCache(FunctionCache):
    """Loads a kernel without first importing Numba's compiler and SciPy's BLAS, which would take
    longer than a short clip does."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():  # type: ignore[attr-defined]
            if compiled := self._load_overload(sig, target_context):  # type: ignore[attr-defined]
                return compiled
        _announce()
        return None


def _kept(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator for kernels that are compiled at their first call, and kept on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = njit(nogil=True, error_model="numpy", **options)(function)
        dispatcher._cache = _QuickCache(function)
        return dispatcher

    return decorate


# The compiler may reorder sums in these two, and assumes that no value is NaN or infinite.
kernel = _kept(fastmath=True)
inlined = njit(fastmath=True, error_model="numpy", **_INLINE)

# These two keep to IEEE arithmetic.
exact_kernel = _kept()
exact_inlined = njit(error_model="numpy", **_INLINE)
