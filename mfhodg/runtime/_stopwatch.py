"""Time per stage, without the time that Numba takes to compile or load its kernels."""

import time
from collections import Counter
from dataclasses import dataclass, field

from numba.core import event


class _CompilerTime(event.Listener):
    """Adds up the time under Numba's compiler lock, which nests."""

    seconds = 0.0
    _depth = 0
    _since = 0.0

    def on_start(self, _: event.Event) -> None:
        self._since = self._since if self._depth else time.perf_counter()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        self.seconds += 0 if self._depth else time.perf_counter() - self._since


_compiler = _CompilerTime()
event.register("numba:compiler_lock", _compiler)


def now() -> float:
    return time.perf_counter() - _compiler.seconds


@dataclass
class Clock:
    """What one pass over a stream cost: `seconds` by stage, and frames by their motion's source."""

    frames: int = 0
    size: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    motion: dict[str, int] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._last = now()

    def lap(self, stage: str) -> None:
        """Book the time since the last lap to `stage`."""
        before, self._last = self._last, now()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + self._last - before
