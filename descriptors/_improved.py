"""Improved trajectories, after Wang and Schmid (ICCV 2013), without the person detector.

A homography between two pictures stands for the camera. HOF, MBH and the shape describe the flow
to the second picture with that homography undone, and tracks follow the whole motion.

Two departures. Features are ORB, as OpenCV's wheels lack SURF. And dense flow is computed once,
not twice: corners are matched by Lucas-Kanade, and tracks follow the warped flow and then the
homography.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mfhodg._kernels import kernel
from mfhodg.descriptors._flow import Flow
from mfhodg.descriptors._tracks import Ended
from mfhodg.descriptors._trajectories import FlowPair, TrackDescriber

FEATURES = 150
MATCH_WINDOW_PX = 25
CORNERS = 400
CORNER_QUALITY = 0.001
CORNER_WINDOW_PX = 11
MIN_MATCHES = 51
MIN_INLIERS = 26
INLIER_PX = 1.0
RANSAC_ROUNDS = 300


@dataclass(slots=True)
class _Landmarks:
    """A picture, its (n, 2) corners, and its (m, 2) features with their (m, 32) binary codes."""

    grey: np.ndarray
    corners: np.ndarray
    features: np.ndarray
    codes: np.ndarray | None


class ImprovedDescriber(TrackDescriber):
    """A `TrackDescriber` that takes out the camera's motion, and the tracks that it explains."""

    _min_move_px = 1.0
    _landmarks: _Landmarks | None = None

    def _flows_to(self, grey: np.ndarray, corners: np.ndarray) -> list[FlowPair]:
        before = self._landmarks
        self._landmarks = _landmarks_of(grey, corners)
        if before is None:
            return []
        camera = _homography(before, self._landmarks)
        pictures = before.grey, _undone(camera, grey, before.grey)
        warped = self._flow.between(*map(self._flow.prepare, pictures))
        return [
            (_with_camera(flow, camera, scale), flow)
            for flow, scale in zip(warped, self._scales, strict=True)
        ]

    def _steps_of(self, ended: Ended) -> np.ndarray:
        return ended.moves


def _landmarks_of(grey: np.ndarray, corners: np.ndarray) -> _Landmarks:
    # Consecutive pictures have one scale, and coarser levels would place features less exactly.
    orb = cv2.ORB.create(FEATURES, nlevels=1, edgeThreshold=16, scoreType=cv2.ORB_FAST_SCORE)
    features, codes = orb.detectAndCompute(grey, None)
    points = np.array([feature.pt for feature in features], np.float32).reshape(-1, 2)
    return _Landmarks(grey, _spread_corners(corners), points, codes)


@kernel
def _spread_corners(measure: np.ndarray) -> np.ndarray:
    """(n, 2): the best corner of each of about `CORNERS` squares, if it is good enough."""
    height, width = measure.shape
    side = max(int(np.sqrt(measure.size / CORNERS)), 3)
    least = CORNER_QUALITY * measure.max()
    points = np.empty(((height // side) * (width // side), 2), np.float32)
    count = 0
    for top in range(0, height - side + 1, side):
        for left in range(0, width - side + 1, side):
            y, x = divmod(measure[top : top + side, left : left + side].argmax(), side)
            points[count, 0] = left + x
            points[count, 1] = top + y
            count += measure[top + y, left + x] > least
    return points[:count]


def _corner_matches(before: _Landmarks, now: _Landmarks) -> np.ndarray:
    """(n, 4): x and y before and now, of the corners that could be followed."""
    if not len(before.corners):
        return np.empty((0, 4), np.float32)
    window = CORNER_WINDOW_PX, CORNER_WINDOW_PX
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before.grey, now.grey, before.corners, before.corners.copy(), winSize=window
    )
    return np.hstack([before.corners, ends])[found.ravel() > 0]


def _feature_matches(before: _Landmarks, now: _Landmarks) -> np.ndarray:
    """The same of the features that are each other's best match, and near."""
    if before.codes is None or now.codes is None:
        return np.empty((0, 4), np.float32)
    found = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(before.codes, now.codes)
    starts = before.features[[match.queryIdx for match in found]]
    ends = now.features[[match.trainIdx for match in found]]
    return np.hstack([starts, ends])[np.abs(ends - starts).max(axis=1) < MATCH_WINDOW_PX]


def _homography(before: _Landmarks, now: _Landmarks) -> np.ndarray:
    """(3, 3), from places before to places now; the identity if too few matches agree."""
    matches = np.vstack([_corner_matches(before, now), _feature_matches(before, now)])
    if len(matches) < MIN_MATCHES:
        return np.eye(3)
    matrix, inliers = cv2.findHomography(
        matches[:, :2], matches[:, 2:], cv2.RANSAC, INLIER_PX, maxIters=RANSAC_ROUNDS
    )
    return matrix if matrix is not None and inliers.sum() >= MIN_INLIERS else np.eye(3)


def _undone(camera: np.ndarray, grey: np.ndarray, before: np.ndarray) -> np.ndarray:
    """`grey` as the camera saw it from where it stood before. What left the view is as it was."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = grey.shape[::-1]
    return cv2.warpPerspective(grey, camera, size, before.copy(), flags, cv2.BORDER_TRANSPARENT)


@kernel
def _with_camera(warped: Flow, camera: np.ndarray, scale: float) -> Flow:
    """The whole flow, at a scale whose pixels are `scale` of the homography's."""
    whole = np.empty_like(warped)
    factors = np.array([scale, scale, 1.0])
    h = (camera * factors / factors.reshape(3, 1)).astype(np.float32)
    for row in range(warped.shape[1]):
        for col in range(warped.shape[2]):
            x = np.float32(col) + warped[0, row, col]
            y = np.float32(row) + warped[1, row, col]
            depth = max(h[2, 0] * x + h[2, 1] * y + h[2, 2], np.float32(1e-3))
            whole[0, row, col] = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) / depth - np.float32(col)
            whole[1, row, col] = (h[1, 0] * x + h[1, 1] * y + h[1, 2]) / depth - np.float32(row)
    return whole
