import numpy as np
import pytest

import mfhodg
from mfhodg.datasets.frames._writing import write_video
from mfhodg.descriptors._change import JUMP_SHARE, STEP_SHARE, change_planes
from mfhodg.descriptors._volumes import VolumeDescriber, VolumeParams
from mfhodg.descriptors._votes import SAMPLE_PX
from mfhodg.errors import InputError
from tests import scenes
from tests.descriptors import naive

KINDS = ("hog", "hof", "mbhx", "mbhy", "hodg")


def random_frames(count, height, width):
    rng = np.random.default_rng(0)
    blocks = (-(-height // 8), -(-width // 8))
    for _ in range(count):
        pixels = np.uint8(
            rng.integers(1, 256, (height, width)) * (rng.random((height, width)) > 0.1)
        )
        valid = rng.random(blocks) > 0.15
        yield pixels, np.float32(rng.normal(0, 1, (*blocks, 2)) * valid[..., None]), valid


def naive_votes(kind, pixels, flow, valid):
    if kind == "hog":
        height, width = (n // 2 for n in pixels.shape)
        half = pixels[: 2 * height, : 2 * width].reshape(height, 2, width, 2).mean(axis=(1, 3))
        return naive.gradient_votes(half)
    if kind == "hodg":
        return naive.gradient_votes(pixels, pixels > 0)
    if kind == "hof":
        return naive.flow_votes(flow, valid)
    return naive.gradient_votes(flow[..., int(kind == "mbhy")], valid)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("shape", "params"),
    [
        ((64, 96), VolumeParams(sampling="all")),
        ((75, 141), VolumeParams((32, 48), sampling="all")),
        ((57, 70), VolumeParams((48,), 6, stride_px=8, stride_frames=2, sampling="all")),
    ],
)
def test_volumes_equal_the_naive_version(kind, shape, params):
    frames = list(random_frames(22, *shape))
    describer = VolumeDescriber([kind], params, shape)
    batches = [batch for frame in frames for batch in describer.push(*frame)]
    assert len(batches) == (22 - params.length_frames) // params.stride_frames + 1
    votes = np.array([naive_votes(kind, *frame) for frame in frames])
    step = SAMPLE_PX[kind]
    for batch in batches:
        start = int(batch.points[0, 2]) - params.length_frames // 2
        slices = [v.sum(axis=0) for v in np.split(votes[start:][: params.length_frames], 3)]
        for values, (x, y, _), size in zip(
            batch.values[kind], batch.points, batch.sizes_px, strict=False
        ):
            place = int(x - size / 2) // step, int(y - size / 2) // step, int(size) // step
            parts = [naive.cells(one, *place) for one in slices]
            wanted = np.hstack([part / max(np.linalg.norm(part), 1e-30) for part in parts])
            np.testing.assert_allclose(values, wanted, atol=1e-3)


def strongest_bins(found):
    return set(found.values.reshape(len(found.values), 12, -1).sum(axis=1).argmax(axis=1))


@pytest.mark.parametrize(("shift", "bin"), [((3, 0), 0), ((2, 2), 1), ((-3, 0), 4), ((0, -3), 6)])
def test_a_pan_fills_its_direction_and_has_no_motion_boundaries(tmp_path, shift, bin):
    video = write_video(tmp_path / "a.avi", scenes.luma(*shift, frames=30))  # with I-frames
    found = mfhodg.extract(video)
    assert {k: v.values.shape[1] for k, v in found.items()} == dict(
        zip(KINDS, (96, 108, 96, 96), strict=False)
    )
    assert strongest_bins(found["hof"]) == {bin}
    assert np.mean(np.abs(found["mbhx"].values).max(axis=1) == 0) > 0.3


@pytest.mark.parametrize(("slope", "bin"), [((5, 0), 0), ((0, 5), 2), ((-5, -5), 5)])
def test_a_ramp_fills_one_bin_and_its_holes_make_no_edge(slope, bin):
    y, x = np.mgrid[:64, :80]
    depth = np.uint16(2000 + slope[0] * x + slope[1] * y) * np.ones((15, 1, 1), np.uint16)
    depth[np.random.default_rng(0).random(depth.shape) < 0.05] = 0
    depth[:, 20:26, 30:40] = 65535
    values = mfhodg.extract(depth=depth, sampling="all")["hodg"].values.reshape(-1, 8)
    assert values[:, bin].min() > 0.3 and not np.delete(values, bin, axis=1).any()


def test_only_volumes_that_hold_motion_are_kept():
    frames = scenes.luma(0, 0, frames=20)
    assert not len(mfhodg.extract(frames)["hog"].values)
    frames[:, 48:96, 96:144] = scenes.luma(3, 0, frames=20, height=48, width=48, seed=1)
    points = mfhodg.extract(frames)["hog"].points
    assert len(points) and np.abs(points[:, :2] - (120, 72)).max() <= 40


def test_a_clip_shorter_than_a_volume_is_described():
    assert strongest_bins(mfhodg.extract(scenes.luma(0, 3, frames=4))["hof"]) == {2}


def test_change_planes_equal_the_naive_version():
    rng = np.random.default_rng(0)
    now, was = np.uint16(rng.normal(1000, 30, (2, 34, 50)) * (rng.random((2, 34, 50)) > 0.1))
    grey, grey_was = rng.integers(0, 256, (2, 34, 50), np.uint8)

    def halved(plane):
        return np.float64(plane).reshape(17, 2, 25, 2).sum(axis=(1, 3))

    a, b = (np.where(depth > 0, np.float64(depth), 1e30) for depth in (now, was))
    share = (a - b) / np.maximum(np.maximum(now, was), 1)
    away = np.clip(share / STEP_SHARE, -1, 1) * (np.abs(share) <= JUMP_SHARE)
    dz = halved(away), halved(-np.sign(share) * (np.abs(share) > JUMP_SHARE))
    level = halved(grey / 2 + grey_was / 2)
    change = halved(np.float64(grey) - grey_was)
    wanted = [
        dz,
        (2 * np.gradient(level, axis=1), change),
        (2 * np.gradient(level, axis=0), change),
    ]
    found = change_planes(now, was, grey, grey_was, 1.0)[..., :25]
    np.testing.assert_allclose(found[..., 1:-1, 1:-1], np.array(wanted)[..., 1:-1, 1:-1], atol=1e-3)


def test_with_mirror_a_scene_and_its_mirror_image_differ_in_hof_alone():
    kinds = [*KINDS, "dz", "xt", "yt"]
    params = VolumeParams(sampling="all", mirror=True)
    plain, mirrored = (VolumeDescriber(kinds, params, (32, 32)) for _ in range(2))
    for pixels, flow, valid in random_frames(15, 32, 32):
        a = plain.push(pixels, flow, valid, pixels)
        pixels, flow, valid = (np.flip(array, 1).copy() for array in (pixels, flow, valid))
        b = mirrored.push(pixels, flow * np.float32([-1, 1]), valid, pixels)
    assert [k for k in kinds if not np.allclose(a[0].values[k], b[0].values[k], atol=1e-4)] == [
        "hof"
    ]


def test_a_picture_of_three_ticks_counts_as_three_pictures():
    params = VolumeParams(cell_frames=2, stride_frames=1, sampling="all")
    at_once, one_by_one = (VolumeDescriber(KINDS, params, (32, 48), 10) for _ in range(2))
    frames = list(random_frames(4, 32, 48))
    found = [batch for frame in frames for batch in at_once.push(*frame, ticks=3)]
    wanted = [batch for frame in frames for _ in range(3) for batch in one_by_one.push(*frame)]
    assert [batch.points[0, 2] for batch in found] == list(range(13, 20))
    for a, b in zip(found, wanted, strict=True):
        np.testing.assert_equal(a.values, b.values)


def test_change_is_per_tick():
    start = scenes.depth_mm(0, 0, frames=1)[0]
    grey = np.full(start.shape, 100, np.uint8)
    slow = change_planes(start + 6, start, grey + 4, grey, 1.0)
    fast = change_planes(start + 12, start, grey + 8, grey, 2.0)
    np.testing.assert_allclose(fast, slow, rtol=0.01)


def test_a_size_that_does_not_fit_has_no_volumes():
    params = VolumeParams((48, 96), 1, stride_px=16, sampling="all")
    describer = VolumeDescriber(["hog"], params, (64, 80))
    (batch,) = describer.push(*next(random_frames(1, 64, 80)), ticks=3)
    assert list(batch.sizes_px) == [48] * 6


@pytest.mark.parametrize("setting", [{"sizes": (1_600_000,)}, {"cell_frames": 10**9}])
def test_runaway_settings_are_refused(setting):
    with pytest.raises(InputError, match="out of range"):
        VolumeParams(**setting)
