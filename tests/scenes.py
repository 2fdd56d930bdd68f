"""Pictures whose motion is known."""

import cv2
import numpy as np


def texture(height, width, seed=0):
    """Float noise in 0..1, with detail at several scales."""
    rng = np.random.default_rng(seed)
    layers = [
        cv2.GaussianBlur(rng.standard_normal((height, width)), (0, 0), s) * s for s in (1.5, 4, 10)
    ]
    return cv2.normalize(sum(layers), None, 0, 1, cv2.NORM_MINMAX).astype(np.float32)


def panning(dx, dy, frames=16, height=144, width=192, seed=0):
    """(frames, H, W) floats in 0..1, whose content moves by (dx, dy) a frame."""
    margin = int(max(abs(dx), abs(dy)) * frames) + 8
    scene = texture(height + 2 * margin, width + 2 * margin, seed)
    moves = [np.float32([[1, 0, t * dx - margin], [0, 1, t * dy - margin]]) for t in range(frames)]
    return np.stack(
        [cv2.warpAffine(scene, m, (width, height), flags=cv2.INTER_CUBIC) for m in moves]
    ).clip(0, 1)


def luma(*args, **kwargs):
    return (panning(*args, **kwargs) * 255).astype(np.uint8)


def depth_mm(*args, **kwargs):
    return (1500 + 600 * panning(*args, **kwargs)).astype(np.uint16)


def medians(fields):
    """(frames - 1, 2): the median known flow of each field after the first."""
    return np.array([np.median(f.flow_px[f.valid], axis=0) for f in list(fields)[1:]])
