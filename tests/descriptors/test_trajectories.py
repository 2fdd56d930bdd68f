import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

import mfhodg
from mfhodg.descriptors import _flow, _patches
from mfhodg.descriptors._improved import ImprovedDescriber
from mfhodg.descriptors._tracks import TrackParams
from mfhodg.descriptors._trajectories import TrackDescriber
from mfhodg.errors import InputError
from tests import scenes
from tests.descriptors import naive


def test_flow_at_one_scale_equals_opencv():
    a, b = scenes.luma(1.2, -0.7, frames=2)
    ours = np.zeros((2, *a.shape), np.float32)
    _flow.refine(*(_flow.expand(cv2.GaussianBlur(np.float32(i), (3, 3), 0)) for i in (a, b)), ours)
    theirs = cv2.calcOpticalFlowFarneback(
        a, b, None, 0.5, 0, 10, 2, 7, 1.5, cv2.OPTFLOW_FARNEBACK_GAUSSIAN
    )
    assert np.percentile(np.abs(np.dstack(ours) - theirs), 99) < 0.01


@pytest.mark.parametrize("kind", ["hog", "hodg", "hof"])
def test_patches_equal_the_naive_version(kind):
    rng = np.random.default_rng(0)
    height, width = (50, 75)
    bins = 8 + (kind == "hof")
    points = np.float32(rng.uniform(0, (width, height), (40, 2)))
    order, lefts, starts = _patches.sort_by_row(points, (height, width), 32)
    sums = np.zeros((40, 4 * bins + _patches.SPARE), np.float32)
    where = (order, lefts, starts, 32)
    floor = 0.0 if kind == "hodg" else 0.05
    if kind == "hof":
        field = np.float32(rng.normal(0, 1, (2, height, width)))
        _patches.add_flow_patches(field, 0.4, where, sums)
        votes = naive.flow_votes(np.dstack(field))
    else:
        plane = rng.integers(0, 12, (height, width), np.uint8)
        hole = 0.0 if kind == "hodg" else -1.0
        _patches.add_gradient_patches(plane, hole, floor, where, sums)
        votes = naive.gradient_votes(plane, plane > hole)
    corners = np.int64(np.rint(points) - 16).clip(0, (width - 32, height - 32))
    wanted = np.array([naive.cells(votes, *corner, 32) + floor for corner in corners])
    wanted = np.sqrt(wanted / wanted.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(sums[:, : 4 * bins], wanted, atol=1e-3)


@pytest.mark.parametrize("method", ["farneback", "dis"])
def test_tracks_follow_a_pan(method):
    found = mfhodg.extract(
        scenes.luma(2, -1, frames=18), desc="dt", settings={"tracks.flow": method}
    )
    widths = {name: one.values.shape[1] for name, one in found.items()}
    assert widths == {"dt-shape": 30, "dt-hog": 96, "dt-hof": 108, "dt-mbhx": 96, "dt-mbhy": 96}
    steps = np.median(np.diff(found["dt-hog"].tracks, axis=1), axis=0)
    np.testing.assert_allclose(steps, [(2, -1)] * 15, atol=0.1)
    shape = np.median(found["dt-shape"].values, axis=0)
    np.testing.assert_allclose(shape, np.tile([2, -1], 15) / np.sqrt(5) / 15, atol=0.005)


def test_tracks_follow_depth_and_still_ones_are_pruned():
    moving, still = (scenes.depth_mm(dx, 0, frames=17) for dx in (2, 0))
    tracks = mfhodg.extract(depth=moving, desc="dt-hodg")["dt-hodg"].tracks
    np.testing.assert_allclose(np.median(np.diff(tracks, axis=1), axis=(0, 1)), (2, 0), atol=0.1)
    assert mfhodg.extract(depth=still, desc="dt-hodg")["dt-hodg"].values.shape == (0, 96)


def test_agrees_with_the_authors_output(shared):
    reference = np.load(shared / "dense_trajectories" / "reference.npz")
    found = mfhodg.extract(
        shared / "dense_trajectories" / "person01_boxing_d1_uncomp.avi", desc="dt"
    )
    info = reference["info"]
    ours = found["dt-hog"]
    assert abs(len(ours.values) / len(info) - 1) < 0.1
    levels = [np.int64(np.rint(2 * np.log2(s))) for s in (ours.sizes_px / 32, info[:, 6])]
    np.testing.assert_allclose(np.bincount(levels[0]), np.bincount(levels[1]), rtol=0.15)
    mine = np.column_stack([ours.points[:, :2], 10 * (ours.points[:, 2] + 8), 10 * levels[0]])
    distance, nearest = KDTree(mine).query(
        np.column_stack([info[:, 1:3], 10 * info[:, 0], 10 * levels[1]])
    )
    matched = distance < 1
    assert matched.mean() > 0.5
    for name, one in found.items():
        a = one.values[nearest[matched]]
        b = np.float32(reference[name[3:]][matched])
        cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
        assert np.median(cosines) > 0.99, name


def tracks_of(describer_class, frames, **timing):
    describer = describer_class(["shape", "hof"], TrackParams(scales=3), frames[0].shape)
    return [batch for frame in frames for batch in describer.push(frame, **timing)]


def test_a_picture_may_stand_for_two_ticks():
    batches = tracks_of(TrackDescriber, scenes.luma(4, -2, frames=10), ticks=2, elapsed=2.0)
    steps = np.median(np.diff(batches[0].tracks, axis=1), axis=0)
    np.testing.assert_allclose(steps, [(2, -1)] * 15, atol=0.1)
    assert (batches[0].points[0, 2], batches[-1].points[0, 2]) == (8, 11)


def test_improved_tracks_leave_out_a_turning_and_zooming_camera():
    scene = scenes.luma(0, 0, frames=1, height=240, width=320)[0]
    moves = [cv2.getRotationMatrix2D((60, 200), 0.5 * t, 1 + 0.005 * t) for t in range(17)]
    frames = [cv2.warpAffine(scene, move, (320, 240))[48:192, 64:256].copy() for move in moves]
    plain, improved = (
        sum(len(batch.points) for batch in tracks_of(describer_class, frames))
        for describer_class in (TrackDescriber, ImprovedDescriber)
    )
    assert plain > 500
    assert improved < 0.02 * plain


def test_improved_tracks_follow_an_object_and_describe_it_without_the_pan():
    frames = scenes.luma(2, 0, frames=16)
    thing = scenes.luma(0, 0, frames=1, height=56, width=56, seed=1)[0]
    for t, frame in enumerate(frames):
        frame[20 + 3 * t :, 40 + 2 * t :][:56, :56] = thing
    (batch,) = tracks_of(ImprovedDescriber, frames)
    inside = np.abs(batch.tracks[:, 0] - (68, 48)).max(axis=1) < 20
    steps = np.median(np.diff(batch.tracks[inside], axis=1), axis=(0, 1))
    np.testing.assert_allclose(steps, (2, 3), atol=0.15)
    shape = np.median(batch.values["shape"][inside], axis=0)
    np.testing.assert_allclose(shape, np.tile([0, 1 / 15], 15), atol=0.01)
    assert batch.values["hof"].reshape(-1, 9)[:, :8].sum(axis=0).argmax() == 2


def test_improved_tracks_survive_blank_pictures():
    assert not tracks_of(ImprovedDescriber, np.zeros((17, 32, 32), np.uint8))


@pytest.mark.parametrize("name", ["scales", "cell_frames", "patch_px"])
def test_runaway_settings_are_refused(name):
    with pytest.raises(InputError, match=f"tracks.{name}: 100000 is out of range"):
        TrackParams(**{name: 100_000})
