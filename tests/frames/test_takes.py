"""Tracks, topics and their clocks."""

import struct

import numpy as np
import pytest

from mfhodg import InputError
from mfhodg.datasets.frames._sources import file_of, probe, read_images, read_pictures, streams_in
from tests import takes

TAKE = takes.take(((1, 42),))
COLOUR = TAKE.rgb[0]
DEPTH = TAKE.depth[4].copy()
DEPTH[10:20, 30:50] = 0


def bag_of(tmp_path, suffix=".bag", **topics):
    named = {f"/{name}": dict.fromkeys(range(3), fields) for name, fields in topics.items()}
    return takes.write_bag(tmp_path / f"a{suffix}", named)


@pytest.mark.parametrize("form", takes.FORMS)
def test_every_form_gives_the_same_frames_at_the_same_times(tmp_path, form):
    rgb, depth = takes.FORMS[form](tmp_path, TAKE)
    assert {*streams_in(rgb), *streams_in(depth)} == {"rgb", "depth"}
    zero_s = probe(rgb, depth=False).epoch_s or 0
    for source, frames, is_depth in [(rgb, TAKE.rgb, False), (depth, TAKE.depth, True)]:
        info = probe(source, depth=is_depth)
        ticks = (info.times_s + ((info.epoch_s or 0) - zero_s)) * takes.FPS
        np.testing.assert_allclose(ticks, list(frames), atol=0.02)
        assert info.fps == pytest.approx(takes.FPS, abs=0.01)
        for first in (0, 17):
            pictures = dict(read_pictures(source, depth=is_depth, first=first))
            assert list(pictures) == list(range(first, info.frames))
            found = [p.pixels if is_depth else p.colour() for p in pictures.values()]
            np.testing.assert_array_equal(found, list(frames.values())[first:])


def test_a_track_is_chosen_by_number_or_title(tmp_path):
    path, _ = takes.write_mkv(tmp_path, TAKE)
    for wish in ("2", "IR", "ir"):
        assert file_of(f"{path}#{wish}") == path
        assert streams_in(f"{path}#{wish}") == ("depth",)
        first = next(read_images(f"{path}#{wish}", depth=True))
        np.testing.assert_array_equal(first, TAKE.depth[4] // 7)
    with pytest.raises(InputError, match=r"#0 \(COLOR\), #1 \(DEPTH\), #2 \(IR\)"):
        probe(f"{path}#7", depth=True)
    with pytest.raises(InputError, match="it is depth"):
        probe(f"{path}#DEPTH", depth=False)


def test_a_name_that_exists_is_taken_whole(tmp_path):
    path, _ = takes.write_mkv(tmp_path, TAKE)
    odd = path.rename(tmp_path / "take#2.mkv")
    assert file_of(odd) == file_of(f"{odd}#1") == odd
    assert probe(odd, depth=True).frames == len(TAKE.depth)


def test_the_main_colour_track_is_not_a_preview_or_depth(tmp_path):
    tracks = {
        "": ("ffv1", "gray16le", {0: DEPTH}),
        "small": ("mpeg4", "yuv420p", {0: COLOUR[::2, ::2]}),
        "large": ("mpeg4", "yuv420p", {0: COLOUR}),
    }
    path = takes.write_tracks(tmp_path / "a.mkv", tracks)
    assert probe(path, depth=False).shape == COLOUR.shape[:2]
    np.testing.assert_array_equal(next(read_images(path, depth=True)), DEPTH)


def test_two_tracks_that_may_be_depth_are_listed(tmp_path):
    track = ("ffv1", "gray16le", {0: DEPTH})
    path = takes.write_tracks(tmp_path / "a.mkv", {"left": track, "right": track})
    with pytest.raises(InputError, match=r"#0 \(left\), #1 \(right\).*a.mkv#0"):
        probe(path, depth=True)


def test_infrared_is_not_taken_for_missing_depth(tmp_path):
    tracks = {"COLOR": ("ffv1", "bgr0", {0: COLOUR}), "IR": ("ffv1", "gray16le", {0: DEPTH})}
    path = takes.write_tracks(tmp_path / "a.mkv", tracks)
    assert streams_in(path) == ("rgb",)
    with pytest.raises(InputError, match="in colour"):
        probe(path, depth=True)


@pytest.mark.parametrize("suffix", [".bag", ".db3", ".mcap"])
def test_topics_that_fit_are_listed_and_one_can_be_named(tmp_path, suffix):
    near = takes.raw(DEPTH, "16UC1")
    path = bag_of(tmp_path, suffix, near=near, far=takes.raw(DEPTH * 2, "mono16"), ir=near)
    assert streams_in(path) == ("depth",)
    with pytest.raises(InputError, match="#/far, #/near. Choose"):
        probe(path, depth=True)
    np.testing.assert_array_equal(next(read_images(f"{path}#/far", depth=True)), DEPTH * 2)
    with pytest.raises(InputError, match="it is depth"):
        probe(f"{path}#near", depth=False)


def inverse_depth():
    """As compressed_depth_image_transport codes metres, with its default settings."""
    scale = 100 * 101
    offset = 1 - scale / 10
    stored = np.where(DEPTH, scale / np.maximum(DEPTH / 1000, 0.2) + offset, 0).astype(np.uint16)
    header = struct.pack("<iff", 0, scale, offset)
    return takes.compressed(stored, "32FC1; compressedDepth", header)


def padded_rows():
    padded = takes.raw(np.pad(DEPTH, [(0, 0), (0, 3)]), "16UC1")
    return padded | {"width": DEPTH.shape[1]}


@pytest.mark.parametrize(
    ("fields", "unit"),
    [
        (takes.raw(DEPTH.astype(">u2"), "16UC1"), 1),
        (padded_rows(), 1),
        (takes.raw(np.where(DEPTH, DEPTH / 1000, np.nan).astype("f4"), "32FC1"), 1000),
        (takes.compressed(DEPTH, "16UC1; png compressed "), 1),
        (inverse_depth(), 1000),
    ],
)
def test_depth_encodings(tmp_path, fields, unit):
    found = next(read_images(bag_of(tmp_path, ".mcap", depth=fields), depth=True))
    np.testing.assert_allclose(found * unit, DEPTH, rtol=1e-3)


def test_rvl_worked_by_hand(tmp_path):
    # Two holes and two values, +100 and -1; one hole and one value, +0. 200 is 0o310.
    words = struct.pack("<II", 0x22_893_1_11, 0x0000_0000)
    data = bytes(12) + struct.pack("<II", 3, 2) + words
    fields = {"format": "16UC1; compressedDepth rvl", "data": np.frombuffer(data, np.uint8)}
    found = next(read_images(bag_of(tmp_path, depth=fields), depth=True))
    assert found.tolist() == [[0, 0, 100], [99, 0, 99]]
    cut = bag_of(tmp_path, ".mcap", depth=fields | {"data": fields["data"][:-4]})
    with pytest.raises(InputError, match="truncated"):
        probe(cut, depth=True)


@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("bgr8", [[[10, 60, 200]]]),
        ("rgba8", [[[200, 60, 10, 255]]]),
        ("bayer_rggb8", [[200, 60], [60, 10]]),
        ("bayer_gbrg8", [[60, 10], [200, 60]]),
        ("yuv422", [[[85, 99], [193, 99]]]),
        ("yuv422_yuy2", [[[99, 85], [99, 193]]]),
    ],
)
def test_colour_encodings(tmp_path, encoding, tile):
    tile = np.uint8(tile)
    image = np.tile(tile, (8, 8, 1)[: tile.ndim])
    path = bag_of(tmp_path, colour=takes.raw(image, encoding))
    _, picture = next(read_pictures(path, depth=False))
    np.testing.assert_allclose(picture.colour()[4, 4], (200, 60, 10), atol=3)


def test_messages_without_stamps_go_by_the_bag_s_clock(tmp_path):
    frames = dict.fromkeys([0, 1, 2, 5, 6], takes.raw(DEPTH, "16UC1"))
    topics = {"/a": frames, "/b": frames}
    path = takes.write_bag(tmp_path / "a.bag", topics, delays_s={"/b": 1}, stamped=False)
    times_s = probe(f"{path}#/b", depth=True).times_s
    np.testing.assert_allclose(times_s * takes.FPS, [30, 31, 32, 35, 36], atol=1e-3)


@pytest.mark.parametrize("suffix", [".bag", ".db3", ".mcap"])
def test_a_cut_bag_is_refused(tmp_path, suffix):
    path = bag_of(tmp_path, suffix, depth=takes.raw(DEPTH, "16UC1"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert streams_in(path)
    with pytest.raises(InputError, match="truncated or corrupt"):
        probe(path, depth=True)


@pytest.mark.parametrize(
    ("name", "colour_shape", "depth_shape"),
    [
        ("azure_kinect_recording.mkv", (720, 1280), (576, 640)),
        ("realsense_single_depth_color_640x480.bag", (480, 640), (480, 640)),
    ],
)
def test_real_sensors(shared, name, colour_shape, depth_shape):
    path = shared / "sensors" / name
    assert streams_in(path) == ("rgb", "depth")
    assert next(read_images(path, depth=False)).shape == colour_shape
    depth = next(read_images(path, depth=True))
    assert depth.shape == depth_shape
    assert 300 < np.median(depth[depth > 0]) < 5000
