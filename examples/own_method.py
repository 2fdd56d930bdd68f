"""A descriptor of one's own, in a file outside the package.

mfhodg benchmark custom --root clips.csv --method examples/own_method.py:Streaks --desc mf+streaks
"""

import cv2
import numpy as np

import mfhodg

GRID = 6
FRAMES = 8


class Streaks(mfhodg.Method):
    """Where the picture has changed in the last few frames, on a coarse grid."""

    channels = {"streaks": "rgb"}
    follows_motion = True
    length_ticks = FRAMES + 1
    margin_ticks = FRAMES // 2 + 1
    lag_ticks = FRAMES // 2

    def width(self, channel):
        return GRID * GRID

    def pooling(self, channel):
        return mfhodg.MeanPooling()

    def describer(self, channels, opening):
        return StreakDescriber(opening)


class StreakDescriber:
    def __init__(self, opening):
        self.shape = opening.view.shape
        self.tick = opening.first - 1
        self.greys = []

    def push(self, picture, ticks):
        self.tick += ticks
        if picture.grey is not None:
            self.greys = [*self.greys[-FRAMES:], picture.grey]
        changed = np.ptp(self.greys, axis=0) > 20
        if len(self.greys) <= FRAMES or changed.mean() < 0.01:
            return []
        grid = cv2.resize(np.float32(changed), (GRID, GRID), interpolation=cv2.INTER_AREA)
        values = {"streaks": grid.reshape(1, -1)}
        return [mfhodg.whole_picture(values, self.shape, self.tick - FRAMES // 2)]

    def finish(self):
        return []
