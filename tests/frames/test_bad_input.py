import av
import cv2
import numpy as np
import pytest
from scipy.io import savemat

import mfhodg
from mfhodg.datasets.frames._writing import write_video
from tests import scenes

FRAMES = scenes.luma(2, 1, frames=30, height=96, width=128)
CONTAINERS = {"avi": "mpeg4", "mp4": "libx264", "mkv": "libx264", "ts": "mpeg2video"}


def refused(match, *sources, **options):
    with pytest.raises(mfhodg.InputError, match=match) as caught:
        mfhodg.extract(*sources, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_missing_empty_and_foreign_files(tmp_path):
    path = tmp_path / "a.avi"
    assert str(path) in refused("no such file", path)
    path.touch()
    refused("empty", path)
    path.write_text("words\n" * 500)
    refused("no video", path)
    refused("no video", path.rename(tmp_path / "a.txt"))
    refused("no numbered images", tmp_path)


def test_audio_only(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame))
    refused("no video stream", tmp_path / "a.mkv")


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("share", [0.31, 0.62, 0.93])
def test_truncated_video(tmp_path, suffix, share):
    path = write_video(tmp_path / f"a.{suffix}", FRAMES, CONTAINERS[suffix], fps=25)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size) | 1])
    refused("truncated", path)


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_corrupt_video(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", FRAMES, CONTAINERS[suffix], fps=25)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 1500] = np.random.default_rng(0).bytes(1500)
    path.write_bytes(data)
    refused("corrupt", path)


@pytest.mark.parametrize("suffix", [".npy", ".mat"])
def test_truncated_arrays(tmp_path, suffix):
    np.save(tmp_path / "d.npy", FRAMES)
    savemat(tmp_path / "d.mat", {"d": np.dstack(FRAMES)})
    path = tmp_path / f"d{suffix}"
    path.write_bytes(path.read_bytes()[:-5000])
    refused("truncated", depth=path)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "d.npy", np.full((2, 2, 2), None), allow_pickle=True)
    refused("not an array of numbers", depth=tmp_path / "d.npy")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".pgm"])
def test_a_truncated_frame_is_named(tmp_path, suffix):
    for index, image in enumerate(FRAMES):
        data = cv2.imencode(suffix, image)[1]
        data[: len(data) // (1 + (index == 7))].tofile(tmp_path / f"{index}{suffix}")
    refused(f"7{suffix}: the image is empty, truncated", tmp_path)


def test_a_size_change_in_mid_stream(tmp_path):
    parts = [write_video(tmp_path / f"{w}.h264", FRAMES[..., :w], "libx264") for w in (128, 96)]
    (tmp_path / "a.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    refused("size changes from 128x96 to 96x96 at frame 30", tmp_path / "a.h264")


def test_colourised_depth(tmp_path):
    colour = np.array([cv2.applyColorMap(image, cv2.COLORMAP_JET) for image in FRAMES])
    refused("colourised", depth=colour)
    refused("colourised", depth=write_video(tmp_path / "d.avi", colour))


def test_pictures_too_small_or_too_large():
    refused("smaller than a 32 px volume", FRAMES[:, :20, :20])
    refused("over the limit of 8176 px", np.broadcast_to(np.uint8(0), (2, 9000, 9000)))


def test_mistyped_names():
    refused("did you mean hodg", FRAMES, desc="mf+hodq")
    refused("needs the depth stream", FRAMES, desc="hodg")
    refused("Choose among volume.sizes", FRAMES, settings={"volume.size": 32})
    refused("whole number", FRAMES, settings={"volume.cell_frames": "2.5"})


@pytest.mark.parametrize("name", ["a b.avi", "été.avi", "take%d.avi", "http:a.avi", "-a.avi"])
def test_odd_names_are_plain_files(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.avi", FRAMES).rename(name)
    np.testing.assert_allclose(scenes.medians(mfhodg.motion_fields(name)), [(2, 1)] * 29, atol=0.3)


def test_matroska_written_to_a_pipe_is_whole_until_it_is_cut(tmp_path):
    with av.open(tmp_path / "a.webm", "w", options={"live": "1"}) as container:
        stream = container.add_stream("libvpx", 25, width=128, height=96)
        for image in FRAMES:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="gray")))
        container.mux(stream.encode())
    assert len(list(mfhodg.motion_fields(tmp_path / "a.webm"))) == 30
    (tmp_path / "a.webm").write_bytes((tmp_path / "a.webm").read_bytes()[:-20])
    refused("truncated", tmp_path / "a.webm")
