"""Run the stages of one recording side by side, on cores that no other job needs.

Each stage does just what it would do alone, so results do not depend on the number of cores.
"""

import queue
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
HANDFUL = 4  # items handed over at a time, since each handover wakes a thread
WAITING_HANDFULS = 3

_cores: ContextVar[int] = ContextVar("cores", default=1)


@contextmanager
def using_cores(cores: int) -> Iterator[None]:
    """Let the work in this block, in this thread, take that many cores."""
    token = _cores.set(cores)
    try:
        yield
    finally:
        _cores.reset(token)


def ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """The same items. With a core to spare, another thread makes them a little in advance."""
    if _cores.get() < 2:
        yield from items
        return
    maker = _Maker(iter(items))
    thread = threading.Thread(target=copy_context().run, args=(maker.run,), daemon=True)
    thread.start()
    try:
        while handful := maker.made.get():
            yield from handful
    finally:
        maker.stop(thread)
    if maker.error:
        raise maker.error


class _Maker:
    """Puts lists of items into `made`, and an empty one at the end or after an `error`."""

    def __init__(self, items: Iterator) -> None:
        self.made: queue.Queue[list] = queue.Queue(WAITING_HANDFULS)
        self.error: BaseException | None = None
        self._items = items
        self._stopped = False

    def run(self) -> None:
        try:
            while not self._stopped and (handful := list(islice(self._items, HANDFUL))):
                self.made.put(handful)
        except BaseException as error:
            self.error = error
        finally:
            if isinstance(self._items, Generator):
                self._items.close()
            self.made.put([])

    def stop(self, thread: threading.Thread) -> None:
        self._stopped = True
        while not self.made.empty():  # which leaves room for all that it may still put
            self.made.get()
        thread.join()
