"""The descriptors' building blocks, written for clarity alone."""

import numpy as np


def votes(x, y):
    """(..., 8): each vector's length, split between the two nearest of eight directions."""
    position = np.arctan2(y, x) % (2 * np.pi) / (np.pi / 4)
    distance = np.abs((position[..., None] - np.arange(8) + 4) % 8 - 4)
    return np.hypot(x, y)[..., None] * np.maximum(1 - distance, 0)


def gradient_votes(plane, known=True):
    """(H, W, 8), from [1, 0, -1] gradients that touch only known pixels."""
    p = np.pad(np.where(known, np.float64(plane), np.nan), 1, constant_values=np.nan)
    x = p[1:-1, 2:] - p[1:-1, :-2]
    y = p[2:, 1:-1] - p[:-2, 1:-1]
    whole = np.isfinite(x + y + p[1:-1, 1:-1])
    return votes(np.where(whole, x, 0), np.where(whole, y, 0))


def flow_votes(flow, known=True, still_px=0.4):
    """(H, W, 9), from (H, W, 2) flow."""
    moving = np.linalg.norm(flow, axis=2) > still_px
    directed = votes(flow[..., 0], flow[..., 1]) * (moving & known)[..., None]
    return np.dstack([directed, ~moving & known])


def cells(pixel_votes, left, top, side):
    """A patch's four histograms: top left, bottom left, top right, bottom right."""
    half = side // 2
    corners = [(left + i, top + j) for i in (0, half) for j in (0, half)]
    return np.hstack([pixel_votes[y : y + half, x : x + half].sum(axis=(0, 1)) for x, y in corners])
