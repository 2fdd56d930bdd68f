import threading
from itertools import count, islice

import pytest

from mfhodg.runtime._ahead import ahead, using_cores


def makers(items):
    return ((item, threading.get_ident()) for item in items)


@pytest.mark.parametrize("length", [0, 1, 4, 101])
def test_the_items_are_the_same_from_any_number_of_cores(length):
    here = threading.get_ident()
    assert list(ahead(makers(range(length)))) == [(k, here) for k in range(length)]
    with using_cores(2):
        found = list(ahead(ahead(makers(range(length)))))
    assert [item for item, _ in found] == list(range(length))
    assert here not in {thread for _, thread in found}


def test_an_error_reaches_the_reader():
    with using_cores(2), pytest.raises(ZeroDivisionError):
        list(ahead(1 / k for k in range(-50, 50)))


def test_stopping_early_closes_the_source_after_a_few_more():
    made = []

    def endless():
        try:
            for k in count():
                made.append(k)
                yield k
        finally:
            made.append("closed")

    threads = threading.active_count()
    with using_cores(2):
        items = ahead(endless())
        assert list(islice(items, 3)) == [0, 1, 2]
        items.close()
    assert made[-1] == "closed" and len(made) < 30 and threading.active_count() == threads
