"""The working size, the region and the range of depth, picture by picture."""

import cv2
import numpy as np
import pytest

from mfhodg import InputError, extract
from mfhodg._recipes import recipe_of
from mfhodg.datasets.demo._footage import short_clip
from mfhodg.datasets.frames._pictures import Picture, picture_of
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.datasets.motion._view_params import ViewParams

TUNED = recipe_of("tuned").motion


def view_of(shape, *, depth=False, **settings):
    return WorkingView(TUNED, depth, shape, ViewParams(**settings))


@pytest.mark.parametrize(
    "shape, working",
    [
        ((144, 180), (144, 180)),
        ((86, 108), (144, 180)),
        ((1080, 1920), (144, 256)),
        ((1920, 1080), (256, 144)),
        ((481, 641), (144, 191)),
    ],
)
def test_a_disc_stays_round_and_in_place_at_the_working_side(shape, working):
    centre = shape[1] // 3, shape[0] // 2
    image = cv2.circle(np.zeros(shape, np.uint8), centre, min(shape) // 4, 200, -1)
    view = view_of(shape, rgb_side_px=144)
    pixels = view(Picture(image)).pixels
    assert pixels.shape == view.shape == working
    rows, cols = np.nonzero(pixels > 100)
    assert abs(np.ptp(rows) - 72) <= 2 and abs(np.ptp(cols) - 72) <= 2
    found = view.in_source(np.array([cols.mean(), rows.mean()]))
    assert np.abs(found - centre).max() <= max(view.scale, 1)


def test_shrinking_averages_away_what_would_alias():
    noise = np.random.default_rng(0).integers(256, size=(1080, 1920), dtype=np.uint8)
    assert view_of(noise.shape, rgb_side_px=144)(Picture(noise)).pixels.std() < noise.std() / 4


@pytest.mark.parametrize("shape", [(40, 50), (21, 30), (240, 320), (481, 641), (1080, 1920)])
def test_the_camera_that_was_trained_on_is_scaled_as_without_a_working_side(shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    own = view_of(shape)
    learnt = view_of(shape, rgb_side_px=own.side_px)
    assert learnt.scale == own.scale
    assert cv2.absdiff(learnt(Picture(image)).grey, own(Picture(image)).grey).max() <= 1


def test_depth_is_never_blended():
    depth = np.random.default_rng(0).choice([0, 1000, 3000], (100, 130)).astype(np.uint16)
    for side in (37, 170):
        pixels = view_of(depth.shape, depth=True, depth_side_px=side)(Picture(depth)).pixels
        assert set(np.unique(pixels)) == {0, 1000, 3000}


def test_a_region_crops_luma_and_colour_and_keeps_the_scale():
    rgb = np.random.default_rng(0).integers(256, size=(100, 200, 3), dtype=np.uint8)
    view = view_of((100, 200), rgb_side_px=100, region=(0.25, 0.1, 0.75, 0.9))
    whole = picture_of("frame", rgb, depth=False)
    seen = view(whole)
    np.testing.assert_array_equal(seen.pixels, whole.pixels[10:90, 50:150])
    np.testing.assert_array_equal(seen.colour(), rgb[10:90, 50:150])
    plain = WorkingView(MotionParams(), False, (100, 200))
    np.testing.assert_array_equal(plain(whole).colour(), rgb)


def test_a_small_region_of_a_large_picture_keeps_its_detail():
    assert view_of((1080, 1920), region=(0.5, 0.5, 0.75, 0.75)).shape == (270, 480)


@pytest.mark.parametrize("dtype, unit", [(np.uint16, 1), (np.float32, 0.001)])
def test_depth_out_of_range_becomes_holes(dtype, unit):
    depth = (np.tile([500, 1000, 2000, 4000], (64, 16)) * unit).astype(dtype)
    view = view_of(depth.shape, depth=True, depth_range=(900 * unit, 2100 * unit))
    np.testing.assert_array_equal(view(Picture(depth)).pixels, depth * np.tile([0, 1, 1, 0], 16))
    assert view(Picture(np.full_like(depth, depth.max()))).pixels is None


def test_points_stay_in_the_sources_pixels():
    rgb, _ = short_clip(0, np.random.default_rng(0))
    wide = np.zeros((len(rgb), 192, 256, 3), np.uint8)
    wide[:, 96:, 128:] = rgb
    alone = extract(rgb, desc="hof", jobs=1)["hof"]
    within = extract(wide, desc="hof", settings={"view.region": "0.5,0.5,1,1"}, jobs=1)["hof"]
    assert len(alone.values)
    np.testing.assert_array_equal(within.values, alone.values)
    np.testing.assert_array_equal(within.points, alone.points + (128, 96, 0))


@pytest.mark.parametrize(
    "name, value",
    [
        ("view.region", "10,10,200,100"),
        ("view.region", "0,0,1"),
        ("view.region", "0.6,0,0.4,1"),
        ("view.depth_range", "3000,500"),
        ("view.depth_range", "3000"),
        ("view.rgb_side_px", "100000"),
        ("view.depth_fps", "1e9"),
        ("view.copies", "1000"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        recipe_of("tuned", {name: value})
