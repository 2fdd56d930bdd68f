from collections import Counter
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import mfhodg
from mfhodg.datasets.frames._writing import write_video
from mfhodg.datasets.motion._vectors import bridge
from tests import scenes

Q3 = {"qmin": "3", "qmax": "3"}
QUIET_X265 = {"x265-params": "log-level=none:pools=none"}
# name: suffix, codec, options, pixel format, where the fields come from
CODECS = {
    "mpeg1": ("mpg", "mpeg1video", Q3, "yuv420p", "stream"),
    "mpeg2": ("mpg", "mpeg2video", Q3, "yuv420p", "stream"),
    "mpeg2 B": ("ts", "mpeg2video", {**Q3, "bf": "2"}, "yuv420p", "estimated"),
    "mpeg2 interlaced": (
        "ts",
        "mpeg2video",
        {**Q3, "flags": "+ilme+ildct"},
        "yuv420p",
        "estimated",
    ),
    "mpeg4": ("avi", "mpeg4", Q3, "yuv420p", "stream"),
    "mpeg4 qpel": ("avi", "mpeg4", {**Q3, "flags": "+qpel+mv4"}, "yuv420p", "stream"),
    "mpeg4 B": ("avi", "mpeg4", {**Q3, "bf": "2"}, "yuv420p", "estimated"),
    "mpeg4 intra": ("avi", "mpeg4", {**Q3, "g": "1"}, "yuv420p", "estimated"),
    "msmpeg4": ("avi", "msmpeg4", Q3, "yuv420p", "stream"),
    "msmpeg4v2": ("avi", "msmpeg4v2", Q3, "yuv420p", "stream"),
    "wmv1": ("asf", "wmv1", Q3, "yuv420p", "stream"),
    "wmv2": ("asf", "wmv2", Q3, "yuv420p", "estimated"),
    "flv": ("flv", "flv", Q3, "yuv420p", "stream"),
    "h264": ("mp4", "libx264", {}, "yuv420p", "estimated"),
    "h264 raw": ("h264", "libx264", {}, "yuv420p", "estimated"),
    "h264 references": ("mp4", "libx264", {"bf": "0", "refs": "4"}, "yuv420p", "estimated"),
    "h264 camera": ("mp4", "libx264", {"profile": "baseline", "refs": "1"}, "yuv420p", "stream"),
    "h264 one reference": ("mp4", "libx264", {"bf": "0", "refs": "1"}, "yuv420p", "stream"),
    "h264 ultrafast": (
        "mkv",
        "libx264",
        {"preset": "ultrafast", "crf": "14"},
        "yuv420p",
        "estimated",
    ),
    "h264 10-bit": ("mp4", "libx264", {}, "yuv420p10le", "estimated"),
    "h264 4:4:4": ("mp4", "libx264", {}, "yuv444p", "estimated"),
    "h264 rgb": ("mkv", "libx264rgb", {}, "rgb24", "estimated"),
    "hevc": ("mp4", "libx265", QUIET_X265, "yuv420p", "estimated"),
    "vp8": ("webm", "libvpx", {"b": "2M"}, "yuv420p", "estimated"),
    "vp9": ("webm", "libvpx-vp9", {"cpu-used": "8", "b": "1M"}, "yuv420p", "estimated"),
    "av1": ("mkv", "libsvtav1", {"preset": "10", "crf": "20"}, "yuv420p", "estimated"),
    "mjpeg": ("avi", "mjpeg", Q3, "yuvj420p", "estimated"),
    "ffv1 grey": ("mkv", "ffv1", {}, "gray", "estimated"),
    "raw": ("avi", "rawvideo", {}, "bgr24", "estimated"),
    "raw packed": ("avi", "rawvideo", {}, "yuyv422", "estimated"),
    "y4m": ("y4m", "wrapped_avframe", {}, "yuv420p", "estimated"),
}
SHIFTS = [(3, 0), (0, -2), (0.5, 0), (-1.5, 2.5), (1.25, -0.75), (-0.3, 0.7), (-12, 7), (2, 16)]


@pytest.mark.parametrize("name", CODECS)
def test_known_shifts_in_every_codec(tmp_path, name):
    suffix, codec, options, pix_fmt, source = CODECS[name]
    for shift in SHIFTS:
        frames = scenes.luma(*shift, height=192, width=256)
        path = write_video(tmp_path / f"a.{suffix}", frames, codec, options, pix_fmt, fps=25)
        fields = list(mfhodg.motion_fields(path))
        assert len(fields) == len(frames)
        assert not fields[0].valid.any()
        assert np.abs(scenes.medians(fields) - shift).max() <= 0.3001, shift
        if shift == (-1.5, 2.5):
            assert Counter(f.source for f in fields).most_common(1)[0][0] == source


@pytest.mark.parametrize("size", [(121, 163), (1080, 1920), (2160, 3840)])
def test_flow_is_in_the_pixels_of_the_source(size):
    frames = scenes.luma(2.5, -1, frames=3, height=size[0], width=size[1])
    fields = list(mfhodg.motion_fields(frames))
    assert fields[1].flow_px.shape == (-(-size[0] // 8), -(-size[1] // 8), 2)
    assert np.abs(scenes.medians(fields) - (2.5, -1)).max() <= 0.3


@pytest.mark.parametrize("codec", ["mpeg4", "libx264"])
@pytest.mark.parametrize(("degrees", "upright"), [(90, (1, -3)), (180, (-3, -1)), (-90, (-1, 3))])
def test_rotated_video_is_turned_upright(tmp_path, codec, degrees, upright):
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = container.add_stream(codec, 25, Q3, width=192, height=144)
        stream.set_display_rotation(degrees)
        for image in scenes.luma(3, 1):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="gray")))
        container.mux(stream.encode())
    fields = list(mfhodg.motion_fields(tmp_path / "a.mov"))
    assert fields[0].valid.shape == ((18, 24) if degrees == 180 else (24, 18))
    assert np.abs(scenes.medians(fields) - upright).max() <= 0.3


def test_a_gap_in_time_makes_no_jump(tmp_path):
    moments = scenes.luma(2, 0, frames=36)
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("libx264", 25, width=192, height=144)
        for tick in (index + index // 3 * 4 for index in range(16)):
            frame = av.VideoFrame.from_ndarray(moments[tick], format="gray")
            frame.pts = tick
            frame.time_base = Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    np.testing.assert_allclose(
        scenes.medians(mfhodg.motion_fields(tmp_path / "a.mkv")), [(2, 0)] * 15, atol=0.3
    )


def test_woven_fields_give_the_motion_per_frame(tmp_path):
    moments = scenes.luma(2, 1.5, frames=24)
    woven = moments[::2].copy()
    woven[:, 1::2] = moments[1::2, 1::2]
    path = write_video(
        tmp_path / "a.ts", woven, "mpeg2video", {**Q3, "flags": "+ilme+ildct"}, fps=25
    )
    assert np.abs(scenes.medians(mfhodg.motion_fields(path)) - (4, 3)).max() <= 0.3


def test_a_shift_does_not_snap_to_whole_pixels_in_noisy_intra_video(tmp_path):
    frames = scenes.luma(2.5, 0) + np.random.default_rng(0).normal(0, 8, (16, 144, 192))
    path = write_video(tmp_path / "a.mp4", np.uint8(frames.clip(0, 255)), "libx264", {"g": "1"})
    assert np.abs(scenes.medians(mfhodg.motion_fields(path)) - (2.5, 0)).max() < 0.1


def test_still_is_known_and_zero(tmp_path):
    fields = list(mfhodg.motion_fields(write_video(tmp_path / "a.avi", scenes.luma(0, 0))))
    assert all(f.valid.all() and not np.median(f.flow_px) for f in fields[1:])


def test_bridging_makes_no_boundary_and_leaves_far_blocks_unknown():
    valid = np.zeros((6, 20), bool)
    valid[:, :3] = True
    flow = np.float32(valid[..., None] * [2, -1])
    bridge(flow, valid)
    assert valid[:, :7].all() and not valid[:, 7:].any()
    assert (flow[valid] == (2, -1)).all() and not flow[~valid].any()


def test_frame_folders_sort_by_number_and_ignore_strays(tmp_path):
    for index, image in enumerate(scenes.luma(2, 1)):
        cv2.imwrite(str(tmp_path / f"{index}.JPG"), image)
    for stray in ("Thumbs.db", "._3.jpg", "notes.txt", "cover.png", "plot1.png"):
        (tmp_path / stray).write_text("stray")
    np.testing.assert_allclose(
        scenes.medians(mfhodg.motion_fields(tmp_path)), [(2, 1)] * 15, atol=0.3
    )


@pytest.mark.parametrize("shift", [(3, 0), (-1.5, 1), (0, -6)])
def test_depth_moves_with_its_surface(shift):
    fields = mfhodg.motion_fields(scenes.depth_mm(*shift), depth=True)
    assert np.abs(scenes.medians(fields) - shift).max() <= 0.3


def test_dropped_depth_frames_make_no_jump():
    depth = scenes.depth_mm(2, 0)
    depth[[5, 9, 10]] = 0
    assert np.abs(scenes.medians(mfhodg.motion_fields(depth, depth=True)) - (2, 0)).max() <= 0.3


@pytest.mark.parametrize("hole_px", [1, 4, 12, 30])
def test_blinking_holes_and_noise_make_no_motion(hole_px):
    rng = np.random.default_rng(0)
    depth = np.uint16(scenes.depth_mm(0, 0, frames=30) + rng.normal(0, 5, (30, 144, 192)))
    for frame in depth:
        for y, x in rng.integers(0, (144, 192), (1400 // hole_px**2, 2)):
            frame[y : y + hole_px, x : x + hole_px] = 0
    moving = np.mean([f.flow_px.any(axis=2) for f in mfhodg.motion_fields(depth, depth=True)])
    assert moving < 0.002


def test_every_real_clip_gives_a_finite_field_per_frame(shared):
    for path in sorted((shared / "video").iterdir()):
        fields = list(mfhodg.motion_fields(path))
        with av.open(path) as container:
            assert len(fields) == sum(1 for _ in container.decode(video=0)), path
        assert all(np.isfinite(f.flow_px).all() for f in fields)
        assert np.mean([f.valid.mean() for f in fields[1:]]) > 0.9, path
