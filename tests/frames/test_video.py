"""A video's frames, times and shape, against what FFmpeg decodes."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

import mfhodg
from mfhodg.datasets.clips import Joined
from mfhodg.datasets.frames._clock import undo_pulldown
from mfhodg.datasets.frames._demux import Decoder
from mfhodg.datasets.frames._pictures import UPRIGHT
from mfhodg.datasets.frames._sources import probe, read_images, read_pictures, streams_in
from mfhodg.datasets.frames._writing import write_video
from mfhodg.datasets.motion._vectors import EXPORT, VectorReader
from tests import scenes, takes

FRAMES = scenes.luma(3, 1, frames=48, height=96, width=128)
DEPTH = scenes.depth_mm(2, 1, frames=6, height=48, width=64) - 1000
DEPTH[:, 11:21, 13:29] = 0
OPEN_GOP = {"x264-params": "open-gop=1:keyint=12:min-keyint=12:scenecut=0:b-adapt=0:bframes=3"}
P_ONLY = {"x264-params": "keyint=12:bframes=0:ref=1:scenecut=0"}
X265 = "log-level=none:pools=none:frame-threads=1"
CODINGS = {
    "h264 open.mkv": ("libx264", OPEN_GOP),
    "h264 open.ts": ("libx264", OPEN_GOP),
    "h264 open.mp4": ("libx264", OPEN_GOP),
    "h264 plain.mp4": ("libx264", P_ONLY),
    "h264 plain.ts": ("libx264", P_ONLY),
    "h264 plain.flv": ("libx264", P_ONLY),
    "hevc.mkv": ("libx265", {"x265-params": f"{X265}:keyint=12:scenecut=0", "preset": "ultrafast"}),
    "mpeg2.ts": ("mpeg2video", {"g": "12", "bf": "2"}),
    "mpeg2.mpg": ("mpeg2video", {"g": "12", "bf": "2"}),
    "mpeg4.avi": ("mpeg4", {"g": "12"}),
    "mpeg4 b.avi": ("mpeg4", {"g": "12", "bf": "2"}),
    "vp8.webm": ("libvpx", {"g": "12"}),
    "vp9.webm": ("libvpx-vp9", {"g": "12", "cpu-used": "8"}),
    "wmv2.wmv": ("wmv2", {"g": "12"}),
}


def coded(folder, name):
    return write_video(folder / name, FRAMES, *CODINGS[name])


def remuxed(source, target, edit=lambda packets: packets, prepare=lambda stream: None):
    with av.open(source) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        prepare(stream)
        for packet in edit([packet for packet in old.demux() if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return target


def like(packet, data, shift=0):
    made = av.Packet(data)
    made.pts = made.dts = packet.dts + shift
    made.time_base = packet.time_base
    made.is_keyframe = packet.is_keyframe and len(data) > 10
    return made


def ffmpeg_luma(path):
    frames = []
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for packet in container.demux(video=0):
            try:
                frames += [frame.to_ndarray()[: frame.height] for frame in packet.decode()]
            except av.FFmpegError:
                continue
    return frames


def check_as_ffmpeg(path):
    wanted = ffmpeg_luma(path)
    info = probe(path, depth=False)
    assert info.frames == len(info.times_s) == len(wanted)
    assert (np.diff(info.times_s) > 0).all()
    np.testing.assert_array_equal(list(read_images(path, depth=False)), wanted)
    return info


@pytest.fixture
def decoded(monkeypatch):
    """The packets that have been given to a decoder."""
    packets = []
    decode = Decoder.decode

    def counting(self, packet, **options):
        packets.append(packet)
        return decode(self, packet, **options)

    monkeypatch.setattr(Decoder, "decode", counting)
    return packets


@pytest.mark.parametrize("name", CODINGS)
def test_a_probe_is_exact_and_decodes_little(tmp_path, decoded, name):
    path = coded(tmp_path, name)
    info = probe(path, depth=False)
    assert len(decoded) <= 6
    assert info.fps == 30
    np.testing.assert_allclose(info.times_s, np.arange(48) / 30, atol=1e-3)
    check_as_ffmpeg(path)


@pytest.mark.parametrize("name", [n for n in CODINGS if n.endswith((".mkv", ".ts", ".avi"))])
@pytest.mark.parametrize("cut", ["at a key frame", "between two"])
def test_a_stream_may_start_anywhere(tmp_path, name, cut):
    def late(packets):
        second_key = [at for at, packet in enumerate(packets) if packet.is_keyframe][1]
        return packets[second_key - 4 * (cut == "between two") :]

    info = check_as_ffmpeg(remuxed(coded(tmp_path, name), tmp_path / f"late {name}", late))
    assert info.frames >= 36


@pytest.mark.parametrize("name", ["h264 open.mkv", "h264 plain.mp4"])
def test_a_damaged_first_frame_is_no_late_start(tmp_path, name):
    def garbled(packets):
        packets[0].update(b"\xff" * 8 + bytes(packets[0])[8:])
        return packets

    path = remuxed(coded(tmp_path, name), tmp_path / f"bad {name}", garbled)
    with pytest.raises(mfhodg.InputError, match="corrupt"):
        probe(path, depth=False)


def test_a_late_start_keeps_its_time(tmp_path):
    path = remuxed(coded(tmp_path, "h264 plain.ts"), tmp_path / "a.ts", lambda packets: packets[3:])
    np.testing.assert_allclose(probe(path, depth=False).times_s * 30, np.arange(9, 45), atol=1e-3)


def test_a_capture_may_start_within_a_transport_packet(tmp_path):
    path = coded(tmp_path, "h264 plain.ts")
    path.write_bytes(path.read_bytes()[1000:])
    assert check_as_ffmpeg(path).frames == 36


@pytest.mark.parametrize("name", ["h264 open.ts", "mpeg2.ts", "mpeg2.mpg"])
def test_joined_files_are_stitched(tmp_path, name):
    path = coded(tmp_path, name)
    path.write_bytes(path.read_bytes() * 2)
    np.testing.assert_allclose(check_as_ffmpeg(path).times_s * 30, np.arange(96), atol=1e-3)


def test_an_encoder_s_filler_is_no_frame_and_takes_no_time(tmp_path):
    def filled(packets):
        later = [like(packet, bytes(packet), shift=1) for packet in packets[1:]]
        return [packets[0], like(packets[1], b"\x7f"), *later]

    path = remuxed(coded(tmp_path, "mpeg4.avi"), tmp_path / "a.avi", filled)
    np.testing.assert_allclose(check_as_ffmpeg(path).times_s * 30, np.arange(48))


def test_a_picture_that_is_not_coded_is_a_gap(tmp_path):
    # A P-picture at tick 20, between two marker bits, whose vop_coded is 0.
    not_coded = b"\0\0\1\xb6" + (0b01_0_1_10100_1_0_01111).to_bytes(2)

    def skipping(packets):
        return [*packets[:20], like(packets[20], not_coded), *packets[21:]]

    path = remuxed(coded(tmp_path, "mpeg4.avi"), tmp_path / "a.avi", skipping)
    np.testing.assert_allclose(check_as_ffmpeg(path).times_s * 30, np.delete(np.arange(48), 20))


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mp4"])
def test_the_rate_is_that_between_gaps(tmp_path, suffix):
    kept = {tick: FRAMES[tick] for tick in range(48) if tick % 10 < 7}
    path = takes.write_tracks(tmp_path / f"a{suffix}", {"": ("mpeg4", "yuv420p", kept)})
    info = check_as_ffmpeg(path)
    assert info.fps == 30
    np.testing.assert_allclose(info.times_s * 30, list(kept), atol=0.02)


@pytest.mark.parametrize("fps", [12, 30])
def test_a_bare_stream_runs_at_the_rate_that_it_states(tmp_path, fps):
    path = write_video(tmp_path / "a.h264", FRAMES, "libx264", fps=fps).rename(tmp_path / "a")
    assert streams_in(path) == ("rgb",)
    assert check_as_ffmpeg(path).fps == fps


def summary(pairs):
    return [
        (index, p.pixels.tobytes(), p.vectors and p.vectors.records["motion_x"].tolist())
        for index, p in pairs
    ]


@pytest.mark.parametrize("name", CODINGS)
def test_reading_from_a_frame_gives_the_same_pictures(tmp_path, decoded, name):
    path = coded(tmp_path, name)
    whole = summary(read_pictures(path, depth=False))
    for first in (1, 11, 12, 25, 47, 48, 40):
        decoded.clear()
        assert summary(read_pictures(path, depth=False, first=first)) == whole[first:]
    can_seek = name not in ("mpeg4 b.avi", "mpeg2.mpg")
    assert len(decoded) < 30 or not can_seek


def test_joined_sources_have_no_clock(tmp_path):
    joined = Joined((coded(tmp_path, "mpeg4.avi"), FRAMES[:5]))
    info = probe(joined, depth=False)
    assert (info.frames, info.fps, info.times_s) == (53, None, None)
    whole = summary(read_pictures(joined, depth=False))
    assert summary(read_pictures(joined, depth=False, first=40)) == whole[40:]


@pytest.mark.parametrize("name", ["h264 plain.mp4", "h264 open.mp4"])
@pytest.mark.parametrize(
    "matrix",
    [(-1, 0, 0, 1), (1, 0, 0, -1), (-1, 0, 0, -1), (0, 1, -1, 0), (0, -1, 1, 0), (0, 1, 1, 0)],
)
def test_motion_follows_the_display_matrix(tmp_path, name, matrix):
    a, b, c, d = matrix
    fixed = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    path = tmp_path / "a.mp4"
    remuxed(coded(tmp_path, name), path, prepare=lambda stream: stream.set_display_matrix(fixed))
    assert probe(path, depth=False).shape == ((96, 128) if a else (128, 96))
    motion = np.median(scenes.medians(mfhodg.motion_fields(path)), axis=0)
    np.testing.assert_allclose(motion, (3 * a + c, 3 * b + d), atol=0.3)


def test_wide_pixels_are_shown_wide(tmp_path):
    with av.open(tmp_path / "a.avi", "w") as container:
        stream = container.add_stream("mpeg4", 30, {"qmax": "3"}, width=128, height=96)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        for image in FRAMES:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="gray")))
    assert probe(tmp_path / "a.avi", depth=False).shape == (96, 171)
    assert next(read_pictures(tmp_path / "a.avi", depth=False))[1].colour().shape == (96, 171, 3)
    motion = np.median(scenes.medians(mfhodg.motion_fields(tmp_path / "a.avi")), axis=0)
    np.testing.assert_allclose(motion, (4, 1), atol=0.3)


def test_the_container_s_crop_is_applied(tmp_path):
    path = coded(tmp_path, "h264 plain.mp4")
    whole = next(read_images(path, depth=False))
    data = bytearray(path.read_bytes())
    # A clean aperture of 112x80 about the centre. The boxes around it come after the frames.
    aperture = struct.pack(">I4s8I", 40, b"clap", 112, 1, 80, 1, 0, 1, 0, 1)
    at = data.rindex(b"moov")
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(box, at)
        data[at - 4 : at] = (int.from_bytes(data[at - 4 : at]) + 40).to_bytes(4)
    at = data.index(b"avcC", at) - 4
    path.write_bytes(data[:at] + aperture + data[at:])
    np.testing.assert_array_equal(next(read_images(path, depth=False)), whole[8:-8, 8:-8])


@pytest.mark.parametrize("name", ["h264 plain.mp4", "h264 plain.ts"])
def test_vectors_are_not_trusted_from_a_disposable_slice_on(name, tmp_path):
    with av.open(coded(tmp_path, name)) as container:
        codec = container.streams.video[0].codec_context
        codec.thread_count = 1
        codec.options = dict(EXPORT)
        reader = VectorReader(codec, UPRIGHT)
        trust = []
        for number, packet in zip(range(16), container.demux(), strict=False):
            (frame,) = packet.decode()
            data = bytearray(packet)
            if number == 11:
                data[4 if name.endswith("mp4") else data.index(b"\0\0\1\x41") + 3] = 0x01
            reader.advance(frame, av.Packet(bytes(data)))
            trust.append(reader.trusted)
    assert trust == [True] * 11 + [False] * 5


def test_vectors_are_not_trusted_from_a_disposable_flv_frame_on(tmp_path):
    def marked(packets):
        data = bytearray(packets[11])
        data[4] ^= 0b01100000  # the type, after a size that has a code of its own, from 1 to 2
        return [*packets[:11], like(packets[11], bytes(data)), *packets[12:]]

    path = remuxed(write_video(tmp_path / "a.flv", FRAMES, "flv"), tmp_path / "b.flv", marked)
    trust = [picture.vectors is not None for _, picture in read_pictures(path, depth=False)]
    assert trust == [True] * 11 + [False] * 37


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "full"),
    [
        ("ffv1", "yuv420p", False),
        ("ffv1", "gray", True),
        ("ffv1", "bgr0", True),
        ("mjpeg", "yuvj420p", True),
        ("ffv1", "yuv420p10le", True),
    ],
)
def test_the_range_of_luma_is_told_truly(tmp_path, codec, pix_fmt, full):
    halves = np.repeat(np.uint8([0, 255]), 32 * 64).reshape(1, 64, 64)
    path = write_video(tmp_path / "a.mkv", halves, codec, pix_fmt=pix_fmt)
    assert streams_in(path) == ("rgb",)
    _, picture = next(read_pictures(path, depth=False))
    assert picture.full_range == full
    np.testing.assert_allclose(picture.pixels[[8, -8], 8], (0, 255) if full else (16, 235), atol=1)
    np.testing.assert_allclose(picture.colour()[[8, -8], 8, 1], (0, 255), atol=3)


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "options"),
    [
        ("jpeg2000", "gray16le", {"pred": "dwt53"}),
        ("jpegls", "gray16le", {}),
        ("png", "gray16be", {}),
    ],
)
def test_lossless_depth_is_exact(tmp_path, codec, pix_fmt, options):
    path = write_video(tmp_path / "a.nut", DEPTH, codec, options, pix_fmt)
    assert streams_in(path) == ("depth",)
    np.testing.assert_array_equal(list(read_images(path, depth=True)), DEPTH)
    with pytest.raises(mfhodg.InputError, match="it is depth"):
        probe(path, depth=False)


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"qp": "0"}),
        ("libx265", {"x265-params": f"{X265}:lossless=1"}),
        ("libvpx-vp9", {"lossless": "1"}),
    ],
)
def test_a_lossless_mode_keeps_the_rims_of_holes(tmp_path, codec, options):
    path = write_video(tmp_path / "a.mkv", np.uint8(DEPTH // 8), codec, options)
    np.testing.assert_array_equal(np.array(list(read_images(path, depth=True))) > 0, DEPTH > 0)


def test_near_things_are_no_holes_in_lossy_deep_video(tmp_path):
    path = write_video(tmp_path / "a.nut", DEPTH, "jpeg2000", {}, "gray16le")
    found = np.array(list(read_images(path, depth=True)))
    np.testing.assert_allclose(found[:, 30:], DEPTH[:, 30:], rtol=0.05)
    assert not found[:, 11:21, 13:29].any()


def test_real_videos_give_as_many_frames_as_they_probe_to(shared):
    for name, frames in [("v_ApplyEyeMakeup_g01_c01.avi", 164), ("video_90.mov", 3)]:
        path = shared / "video" / name
        assert (
            probe(path, depth=False).frames == len(list(read_images(path, depth=False))) == frames
        )


@pytest.mark.parametrize("phase", [0.0, 0.3, 0.5])
def test_25_fps_stamped_in_thirtieths_is_even(phase):
    slots = np.floor(np.arange(20) * 1.2 + phase)
    times_s, fps = undo_pulldown(slots / 30, 30.0)
    assert fps == 25
    np.testing.assert_allclose(np.diff(times_s), 0.04)
    for dropped in ([5], [5, 6], range(4, 30, 5), [3, 17, 21]):
        assert undo_pulldown(np.delete(np.arange(30), dropped) / 30, 30.0)[1] == 30
