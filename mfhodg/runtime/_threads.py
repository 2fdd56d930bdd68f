"""Keep BLAS, OpenCV and torch from starting threads of their own beside ours."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_restore = ExitStack()
_users = 0


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _limit() -> None:
    if torch := sys.modules.get("torch"):
        _restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
    _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
    _restore.enter_context(_libraries().limit(limits=1))
    cv2.setNumThreads(1)


@contextmanager
def one_thread() -> Iterator[None]:
    """The limits are the whole process's, so the last to leave puts them back."""
    global _users
    with _lock:
        if not _users:
            _limit()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore.close()
