"""Events in NumPy arrays, and in `.npy` and `.npz` files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from mfhodg.datasets.events._blocks import BLOCK_EVENTS, Block, Decoded
from mfhodg.datasets.events._columns import NAME_THEM, checked_block, chosen_columns
from mfhodg.errors import bad_input

PLAIN_ORDERS = ("xytp", "txyp")


def read_numpy(path: Path) -> Decoded:
    """An `.npy` file, or an `.npz` file with one array per column or one array of events."""
    with path.open("rb") as file:
        try:
            stored = np.load(file, allow_pickle=False)
            arrays = {"events": stored} if isinstance(stored, np.ndarray) else dict(stored)
        except Exception as error:  # A damaged header raises anything, down to the tokenizer's.
            cause = "it is truncated, damaged, pickled or not a NumPy file"
            raise bad_input(path, cause, "Save plain arrays with numpy.save or savez") from error
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    if "events" in arrays:
        return read_array(arrays["events"], path)
    if len(arrays) == 1:
        return read_array(arrays.popitem()[1], path)
    return Decoded(_blocks(arrays, path))


def read_array(array: np.ndarray, what: object) -> Decoded:
    """A structured array, or a plain (n, 4) one where only one order puts the times in order."""
    if array.dtype.names:
        return Decoded(_blocks({name: array[name] for name in array.dtype.names}, what))
    if array.ndim != 2 or array.shape[1] != 4 or array.dtype.kind not in "iuf":
        cause = f"an array of shape {array.shape} and type {array.dtype} does not hold events"
        raise bad_input(what, cause, "Use a structured array with the fields x, y, t and p")
    rising = [(column[1:] >= column[:-1]).all() for column in array.T]
    orders = [order for order in PLAIN_ORDERS if rising[order.index("t")]]
    if len(orders) != 1 and len(array):
        raise bad_input(what, "the order of its columns is ambiguous", NAME_THEM)
    return Decoded(_blocks(dict(zip(orders[0], array.T, strict=True)), what))


def _blocks(arrays: Mapping[str, np.ndarray], what: object) -> Iterator[Block]:
    names = chosen_columns(list(arrays), what)
    shape = arrays[names["x"]].shape
    for name in names.values():
        if len(shape) != 1 or arrays[name].shape != shape:
            cause = f"{name} has the shape {arrays[name].shape}"
            raise bad_input(what, cause, "Give every column one value per event")
    for start in range(0, shape[0], BLOCK_EVENTS):
        columns = {key: arrays[name][start : start + BLOCK_EVENTS] for key, name in names.items()}
        yield checked_block(columns, names, what)
