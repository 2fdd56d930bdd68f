"""Time per stage, without the time that Numba takes to compile or load its kernels."""

import time
from collections import Counter

from numba.core import event


class _CompilerTime(event.Listener):
    """Adds up the time under Numba's compiler lock, which nests."""

    seconds = 0.0
    _depth = 0
    _since = 0.0

    def on_start(self, _: event.Event) -> None:
        if not self._depth:
            self._since = time.perf_counter()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.perf_counter() - self._since


_compiler = _CompilerTime()
event.register("numba:compiler_lock", _compiler)


def _now() -> float:
    return time.perf_counter() - _compiler.seconds


class Stopwatch:
    """What reading some `frames` cost: `seconds` by stage, and in `motion` the count of frames
    by the source of their motion."""

    def __init__(self) -> None:
        self.frames = 0
        self.seconds: dict[str, float] = {}
        self.motion: Counter[str] = Counter()
        self._last = _now()

    def lap(self, stage: str) -> None:
        """Book the time since the last lap to `stage`."""
        now = _now()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + now - self._last
        self._last = now
