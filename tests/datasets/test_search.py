import cv2
import numpy as np
import pytest
from numba import njit

from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.frames._sources import read_images
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._tracker import MotionTracker
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.datasets.motion._windows import MARGIN, compare, pyramid
from mfhodg.descriptors._volumes import VolumeDescriber, VolumeParams
from tests import scenes

SHAPE = 144, 192


def fields_of(frames, *, depth=False, elapsed=1.0, **settings):
    params = MotionParams(**{"source": "estimate", "estimator": "search", **settings})
    view = WorkingView(params, depth, frames[0].shape)
    tracker = MotionTracker(params, view)
    return [tracker.push(view(Picture(frame, elapsed=elapsed))) for frame in frames]


def flows_of(frames, **settings):
    return np.array([field.flow_px for field in fields_of(frames, **settings)[1:]])


def volumes_in(frames, **settings):
    params = VolumeParams(cell_frames=4, stride_frames=2)
    describer = VolumeDescriber(["hof"], params, frames[0].shape)
    fields = fields_of(frames, **settings)
    batches = [b for field in fields for b in describer.push(None, field.flow_px, field.valid)]
    assert batches
    return sum(len(batch.points) for batch in batches)


def noisy(frames, deviation):
    noise = np.random.default_rng(1).normal(0, deviation, frames.shape)
    return np.rint(frames + noise).clip(0, np.iinfo(frames.dtype).max).astype(frames.dtype)


def shaken(frames):
    """Shifted by about 1% of the width, and turned a little, in every frame."""
    rng = np.random.default_rng(2)
    height, width = frames[0].shape
    for frame in frames:
        move = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 0.2), 1)
        move[:, 2] += rng.normal(0, width / 100, 2)
        moved = cv2.warpAffine(frame, move, (width, height), flags=cv2.INTER_CUBIC)
        yield moved[16:-16, 16:-16]


def with_foreground(background, foreground, share):
    """`foreground` in the middle `share` of the width, from the bottom almost to the top."""
    frames = background.copy()
    side = round(frames.shape[2] * (1 - share) / 2)
    frames[:, 16:, side:-side] = foreground[:, 16:, side:-side]
    return frames


def test_a_window_is_compared_as_in_the_naive_version():
    images = np.random.default_rng(0).integers(0, 256, (2, 40, 50), np.uint8)
    now, before = (np.float64(image).reshape(20, 2, 25, 2).mean(axis=(1, 3)) for image in images)
    source = cv2.getRectSubPix(np.float32(before), (8, 8), (6 + 3.5 - 1.25, 5 + 3.5 + 2.5))
    window = np.s_[5:13, 6:14]
    d = source - now[window]
    y, x = (2 * slope[window] for slope in np.gradient(now))
    noise_left = (1 + (0.25**2 + 0.75**2) * 0.5) / 2
    planes = [pyramid(image)[0] for image in images]
    compiled = njit(lambda now, before, place, shift: compare(now, before, place, shift))
    found = compiled(*planes, (MARGIN + 6, MARGIN + 5), (np.float32(1.25), np.float32(-2.5)))
    wanted = d.var() / noise_left, d.sum(), (d * x).sum(), (d * y).sum()
    np.testing.assert_allclose(found, wanted, rtol=1e-4)


@pytest.mark.parametrize("shift", [(0.3, 0), (-1.5, 2.5), (5.25, -0.75), (-12, 7), (2, 16)])
def test_nearly_every_block_finds_a_shift(shift):
    errors = np.linalg.norm(flows_of(scenes.luma(*shift, frames=3)) - shift, axis=3)
    assert np.percentile(errors[:, 3:-3, 3:-3], 95) < 0.25


@pytest.mark.parametrize("depth", [False, True])
@pytest.mark.parametrize("shift", [(0.5, 0), (-1.5, 2.5), (-12, 7)])
def test_the_encoder_finds_a_shift_too(shift, depth):
    frames = (scenes.depth_mm if depth else scenes.luma)(*shift, frames=4)
    fields = fields_of(frames, depth=depth, estimator="mpeg4")
    assert np.abs(scenes.medians(fields) - shift).max() <= 0.3


def test_flow_is_per_tick():
    fields = fields_of(scenes.luma(3, -1.5, frames=3), elapsed=1.5)
    assert np.abs(scenes.medians(fields) - (2, -1)).max() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (17, 15), (33, 129)])
def test_any_size_gives_a_vector_per_block(shape):
    flows = flows_of(np.random.default_rng(0).integers(0, 256, (3, *shape), np.uint8))
    assert flows.shape[1:3] == tuple(-(-n // 8) for n in shape)
    assert np.isfinite(flows).all()


def test_a_small_object_is_followed():
    frames = scenes.luma(0, 0, frames=2)
    frames[0, 64:88, 60:84] = frames[1, 64:88, 64:88] = scenes.luma(0, 0, 1, 24, 24, seed=1)[0]
    flow = flows_of(frames)[0]
    np.testing.assert_allclose(flow[9, 9], (4, 0), atol=0.2)
    assert np.abs(flow[:, 16:]).max() < 0.05


@pytest.mark.parametrize("steady", [False, True])
@pytest.mark.parametrize(("contrast", "noise"), [(1, 2), (1, 10), (0.1, 4), (0, 1), (0, 8)])
def test_noise_and_exposure_make_no_volume(contrast, noise, steady):
    exposure = 1 + 0.1 * np.sin(np.arange(24) / 2)[:, None, None]
    frames = np.uint8((30 + 0.7 * contrast * scenes.luma(0, 0, frames=24)) * exposure)
    assert volumes_in(noisy(frames, noise), steady=steady) == 0


def test_motion_in_the_dark_is_found():
    frames = with_foreground(scenes.luma(0, 0), scenes.luma(2, 0, seed=1), 0.4)
    flows = flows_of(noisy(frames // 6 + 20, 2), steady=True)
    np.testing.assert_allclose(np.median(flows[:, 4:, 9:15], axis=(0, 1, 2)), (2, 0), atol=0.3)


@pytest.mark.parametrize("estimator", ["search", "mpeg4"])
@pytest.mark.parametrize("hole_px", [1, 4, 12, 30])
def test_blinking_holes_and_noise_make_no_volume(hole_px, estimator):
    rng = np.random.default_rng(0)
    depth = noisy(scenes.depth_mm(0, 0, frames=30), 5)
    for frame in depth:
        for y, x in rng.integers(0, SHAPE, (1400 // hole_px**2, 2)):
            frame[y : y + hole_px, x : x + hole_px] = 0
    assert volumes_in(depth, depth=True, estimator=estimator, steady=estimator == "search") == 0


@pytest.mark.parametrize("estimator", ["search", "mpeg4"])
def test_steady_cancels_a_shaking_camera(estimator):
    frames = list(shaken(scenes.luma(0, 0, frames=20, height=272, width=352)))
    plain = volumes_in(frames, estimator=estimator)
    left = volumes_in(frames, estimator=estimator, steady=True)
    assert left < plain * (0.02 if estimator == "search" else 0.5)


def test_steady_cancels_a_shake_of_sharp_edges():
    scene = scenes.luma(0, 0, frames=1, height=272, width=352)[0]
    scene[60:210, 80:270] = 30
    for y in range(70, 170, 20):
        cv2.line(scene, (90, y), (260, y + 35), 220, 3, cv2.LINE_AA)
    frames = list(shaken([scene] * 20))
    assert volumes_in(frames, steady=True) < 0.05 * volumes_in(frames)


def test_steady_cancels_a_shake_of_a_real_picture(shared):
    picture = next(read_images(shared / "kinect" / "rgb.avi", depth=False))
    scene = cv2.resize(picture, (320, 240), interpolation=cv2.INTER_AREA)
    assert volumes_in(list(shaken(noisy(np.array([scene] * 20), 2))), steady=True) == 0


def test_steady_cancels_a_shaking_depth_camera():
    depth = scenes.depth_mm(0, 0, frames=20, height=272, width=352)
    frames = list(shaken(depth))
    assert volumes_in(frames, depth=True, steady=True) < 0.02 * volumes_in(frames, depth=True)


@pytest.mark.parametrize("background", ["still", "panning", "plain", "cut out"])
def test_steady_keeps_a_large_foreground(background):
    depth = background == "cut out"
    scene = scenes.depth_mm if depth else scenes.luma
    pan = -2 if background == "panning" else 0
    behind = scene(pan, 0, frames=4) * (background in ("still", "panning"))
    frames = with_foreground(behind, scene(3, 1, frames=4, seed=1), 0.6)
    flows = flows_of(frames, depth=depth, steady=True)
    middle = np.median(flows[:, 4:, 7:17], axis=(1, 2))
    np.testing.assert_allclose(middle, [(3 - pan, 1)] * 3, atol=0.3)
