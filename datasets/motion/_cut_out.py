"""Take the room away from behind a person in depth, for models that have never seen one.

Floors and walls run on to the picture's edge. A person has something farther on both sides, and
is the nearest such thing in most of the rows that have any. No length here has a unit.
"""

import cv2
import numpy as np

from mfhodg._kernels import kernel

CUT_OUT_HOLES = 0.75  # a picture with this share of holes is of people who are cut out
ROOM_HOLES = 0.5  # and one with fewer than this shows a room
CLEARANCE = 1.06  # what is on both sides of a person is this many times as far
THICKNESS = 1.17  # of a person: the back's distance over the front's
OPEN_SHARE = 0.1  # of the width; so many holes in a row are space beyond the sensor's reach
MIN_ROW_PX = 4  # fewer are noise


def is_cut_out(depth: np.ndarray) -> bool:
    return int(np.count_nonzero(depth)) < (1 - CUT_OUT_HOLES) * depth.size


def shows_room(depth: np.ndarray) -> bool:
    return int(np.count_nonzero(depth)) > (1 - ROOM_HOLES) * depth.size


def standing_out(depth: np.ndarray) -> np.ndarray:
    """The (H, W) depth, with holes for all that has nothing farther on both sides."""
    return depth * _stands_out(np.ascontiguousarray(depth, np.float32))


def nearest_person(depth: np.ndarray) -> np.ndarray:
    """Of (H, W) depth that stands out, only what is not behind the person."""
    rows = depth[np.count_nonzero(depth, axis=1) >= MIN_ROW_PX]
    if not len(rows):
        return np.zeros_like(depth)
    fronts = rows.min(axis=1, where=rows > 0, initial=rows.max())
    front = np.float32(np.median(fronts))
    near = (depth > 0) & (depth <= THICKNESS * front)
    # Things at the limit would blink in and out, so a piece must also reach the person's front.
    count, labels = cv2.connectedComponents(near.view(np.uint8))
    pieces = np.asarray(labels, np.int32)
    is_kept = np.zeros(count, bool)
    is_kept[pieces[near & (depth <= CLEARANCE * front)]] = True
    return depth * is_kept[pieces]


@kernel
def _stands_out(depth: np.ndarray) -> np.ndarray:
    found = np.empty(depth.shape, np.bool_)
    left = np.empty(depth.shape[1], np.float32)
    right = np.empty(depth.shape[1], np.float32)
    for y in range(depth.shape[0]):
        _farthest_so_far(depth[y], left, 0, 1)
        _farthest_so_far(depth[y], right, depth.shape[1] - 1, -1)
        for x in range(depth.shape[1]):
            found[y, x] = depth[y, x] * CLEARANCE < min(left[x], right[x])
    return found


@kernel
def _farthest_so_far(row: np.ndarray, out: np.ndarray, start: int, step: int) -> None:
    farthest = 0.0
    holes = 0
    for k in range(len(row)):
        x = start + k * step
        holes = 0 if row[x] > 0 else holes + 1
        farthest = 1e30 if holes > OPEN_SHARE * len(row) else max(farthest, row[x])
        out[x] = farthest
