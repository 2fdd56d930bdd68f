"""Dense optical flow at every scale of a pyramid, frame after frame.

Farnebäck's method (SCIA 2003) is here rather than called from OpenCV, whose function cannot
keep a frame's polynomials for the next pair, nor share one pyramid among the scales.
"""

from functools import cache

import cv2
import numpy as np

from mfhodg._kernels import kernel

POLY_RADIUS = 7
POLY_SIGMA = 1.5
WINDOW_PX = 11
WINDOW_SIGMA = 1.5
ITERATIONS = 2
MEDIAN_PX = 5
BORDER_TRUST = np.asarray([0.14, 0.14, 0.4472, 0.4472, 0.4472], np.float32)  # as in OpenCV
REGULARISER = np.float32(1e-3)

Flow = np.ndarray  # (2, H, W) float32: x and y, in that scale's pixels
Sizes = list[tuple[int, int]]  # width and height, from fine to coarse
Prepared = list[np.ndarray]


@cache
def _polynomial_filters() -> list[tuple[np.ndarray, np.ndarray]]:
    """Separable least-squares filters (along x, along y) for the terms x, y, xx, yy and xy."""
    x = np.arange(-POLY_RADIUS, POLY_RADIUS + 1)
    g = np.exp(-(x**2) / (2 * POLY_SIGMA**2))
    g /= g.sum()
    second = g @ x**2
    fourth = g @ x**4
    slope = g * x / second
    curve = g * (x**2 - second) / (fourth - second**2)
    pairs = [(slope, g), (g, slope), (curve, g), (g, curve), (slope, slope)]
    return [(a.astype(np.float32), b.astype(np.float32)) for a, b in pairs]


def expand(image: np.ndarray) -> np.ndarray:
    """(5, H, W): the quadratic that fits each neighbourhood of a float32 image."""
    terms = np.empty((5, *image.shape), np.float32)
    for term, (along_x, along_y) in zip(terms, _polynomial_filters(), strict=True):
        cv2.sepFilter2D(image, -1, along_x, along_y, term, borderType=cv2.BORDER_REPLICATE)
    return terms


def refine(before: np.ndarray, after: np.ndarray, flow: Flow) -> None:
    """Improve `flow` between two expansions, in place."""
    system = np.empty_like(before)
    window = cv2.getGaussianKernel(WINDOW_PX, WINDOW_SIGMA, cv2.CV_32F)
    smooth = np.empty_like(before)
    for _ in range(ITERATIONS):
        _constraints(before, after, flow, system)
        for plane, out in zip(system, smooth, strict=True):
            cv2.sepFilter2D(plane, -1, window, window, out, borderType=cv2.BORDER_REPLICATE)
        _solve(smooth.reshape(5, -1), flow.reshape(2, -1))


@kernel
def _trust(count: int) -> np.ndarray:
    trust = np.ones(count, np.float32)
    for i in range(min(len(BORDER_TRUST), count)):
        trust[i] *= BORDER_TRUST[i]
        trust[count - 1 - i] *= BORDER_TRUST[i]
    return trust


@kernel
def _warp_row(after: np.ndarray, before: np.ndarray, flow: Flow, y: int, out: np.ndarray) -> None:
    """The terms of `after` where row y's pixels went; outside, no slope and the old curvature."""
    _, height, width = after.shape
    for x in range(width):
        fx = np.float32(x) + flow[0, y, x]
        fy = np.float32(y) + flow[1, y, x]
        if 0 <= fx < width - 1 and 0 <= fy < height - 1:
            left = np.uint32(fx)
            top = np.uint32(fy)
            right = np.uint32(left + 1)
            bottom = np.uint32(top + 1)
            a = fx - np.float32(left)
            b = fy - np.float32(top)
            for k in range(5):
                upper = after[k, top, left] + a * (after[k, top, right] - after[k, top, left])
                lower = after[k, bottom, left] + a * (
                    after[k, bottom, right] - after[k, bottom, left]
                )
                out[k, x] = upper + b * (lower - upper)
        else:
            for k in range(5):
                out[k, x] = before[k, y, x] if k >= 2 else 0


@kernel
def _constraints(before: np.ndarray, after: np.ndarray, flow: Flow, out: np.ndarray) -> None:
    """Each pixel's normal equations for its displacement: Gxx, Gxy, Gyy, hx and hy."""
    _, height, width = before.shape
    along_x = _trust(width)
    along_y = _trust(height)
    moved = np.empty((5, width), np.float32)
    for y in range(height):
        _warp_row(after, before, flow, y, moved)
        for x in range(width):
            trust = along_x[x] * along_y[y]
            half = np.float32(0.5)
            xx = (before[2, y, x] + moved[2, x]) * half * trust
            yy = (before[3, y, x] + moved[3, x]) * half * trust
            xy = (before[4, y, x] + moved[4, x]) * half * half * trust
            u = flow[0, y, x]
            v = flow[1, y, x]
            bx = (before[0, y, x] - moved[0, x]) * half * trust + xx * u + xy * v
            by = (before[1, y, x] - moved[1, x]) * half * trust + xy * u + yy * v
            out[0, y, x] = xx * xx + xy * xy
            out[1, y, x] = (xx + yy) * xy
            out[2, y, x] = yy * yy + xy * xy
            out[3, y, x] = xx * bx + xy * by
            out[4, y, x] = xy * bx + yy * by


@kernel
def _solve(system: np.ndarray, flow: np.ndarray) -> None:
    for i in range(system.shape[1]):
        # In double precision: along an edge the determinant is a difference of near equals.
        xx = np.float64(system[0, i])
        xy = np.float64(system[1, i])
        yy = np.float64(system[2, i])
        inverse = 1 / (max(xx * yy - xy * xy, 0.0) + REGULARISER)
        flow[0, i] = (yy * system[3, i] - xy * system[4, i]) * inverse
        flow[1, i] = (xx * system[4, i] - xy * system[3, i]) * inverse


def _resized(flow: Flow, size: tuple[int, int], factor: float) -> Flow:
    out = np.empty((2, size[1], size[0]), np.float32)
    for plane, into in zip(flow, out, strict=True):
        cv2.resize(plane, size, into, interpolation=cv2.INTER_LINEAR)
    out *= np.float32(factor)
    return out


class FarnebackPyramid:
    """Coarse to fine over the tracker's own scales, with a median after each."""

    def __init__(self, sizes: Sizes, step: float) -> None:
        self._sizes = sizes
        self._step = step

    def prepare(self, grey: np.ndarray) -> Prepared:
        """What `between` needs of a picture: its expansion at each scale."""
        image = grey.astype(np.float32)
        return [self._expand(image, level) for level in range(len(self._sizes))]

    def between(self, before: Prepared, after: Prepared) -> list[Flow]:
        """The flow at each scale."""
        flows: list[Flow] = []
        flow = np.zeros_like(before[-1][:2])
        for level in reversed(range(len(before))):
            if flows:
                flow = _resized(flows[-1], self._sizes[level], self._step)
            refine(before[level], after[level], flow)
            flows.append(np.empty_like(flow))
            for plane, out in zip(flow, flows[-1], strict=True):
                cv2.medianBlur(plane, MEDIAN_PX, out)
        return flows[::-1]

    def _expand(self, image: np.ndarray, level: int) -> np.ndarray:
        sigma = (self._step**level - 1) / 2
        side = max(round(sigma * 5) | 1, 3)
        smooth = cv2.GaussianBlur(image, (side, side), sigma)
        return expand(cv2.resize(smooth, self._sizes[level], interpolation=cv2.INTER_LINEAR))


class DisPyramid:
    """OpenCV's dense inverse search (Kroeger et al. 2016) once, resized to the other scales."""

    def __init__(self, sizes: Sizes, step: float) -> None:
        self._sizes = sizes
        self._step = step
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        # The preset stops at a quarter of the size, which leaves little of a small picture.
        self._search.setFinestScale(int(np.clip(np.log2(min(sizes[0]) / 64), 0, 2)))

    def prepare(self, grey: np.ndarray) -> Prepared:
        """What `between` needs of a picture: itself."""
        return [grey]

    def between(self, before: Prepared, after: Prepared) -> list[Flow]:
        """The flow at each scale."""
        flows = [np.empty((2, *after[0].shape), np.float32)]
        found = self._search.calc(before[0], after[0], None)  # type: ignore[call-overload]
        cv2.split(found, list(flows[0]))
        for size in self._sizes[1:]:
            flows.append(_resized(flows[-1], size, 1 / self._step))
        return flows


FLOWS: dict[str, type[FarnebackPyramid | DisPyramid]] = {
    "farneback": FarnebackPyramid,
    "dis": DisPyramid,
}
