"""Folders of frames, arrays and stacks."""

import logging
import zipfile

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from mfhodg import InputError
from mfhodg.datasets.demo._footage import film
from mfhodg.datasets.frames._sources import probe, read_images, read_pictures, streams_in

RGB, DEPTH = map(np.stack, zip(*film([(2, 14)], np.random.default_rng(5)), strict=True))
RGB = np.array([cv2.resize(image, (160, 120)) for image in RGB])
DEPTH = np.array([cv2.resize(image, (160, 120)) for image in DEPTH])
COUNT = len(DEPTH)


def folder_of(folder, name_of, frames=DEPTH):
    for index, image in enumerate(frames):
        path = folder / name_of(index)
        if path.suffix == ".npy":
            np.save(path, image)
        else:
            cv2.imwrite(str(path), image[..., ::-1] if image.ndim == 3 else image)
    return folder


def check_depth(source):
    assert "depth" in streams_in(source)
    info = probe(source, depth=True)
    assert (info.frames, *info.shape) == DEPTH.shape
    np.testing.assert_array_equal(list(read_images(source, depth=True)), DEPTH)
    later = [picture.pixels for _, picture in read_pictures(source, depth=True, first=9)]
    np.testing.assert_array_equal(later, DEPTH[9:])
    return info


def check_colour(source):
    assert "rgb" in streams_in(source)
    assert probe(source, depth=False).frames == COUNT
    pictures = [picture for _, picture in read_pictures(source, depth=False)]
    assert all(picture.full_range for picture in pictures)
    np.testing.assert_array_equal([picture.colour() for picture in pictures], RGB)


@pytest.mark.parametrize(
    ("name_of", "epoch_s"),
    [
        (lambda i: f"{round(100 + i / 30, 6)}.png", 100),
        (lambda i: f"{i / 30:g}.png", 0),
        (lambda i: f"depth_{1_700_000_000.9 + i / 30}.npy", 1_700_000_000.9),
        (lambda i: f"{1_700_000_000_000 + round(i * 1000 / 30)}.png", 1_700_000_000),
        (lambda i: f"cam2_{i}_{1_700_000_000 * 10**9 + i * 10**9 // 30}.png", 1_700_000_000),
        (lambda i: f"d-{1_315_166_703 + i / 30:.6f}-{2_466_101_449 + i}.pgm", 1_315_166_703),
    ],
)
def test_names_that_are_times_give_a_clock(tmp_path, name_of, epoch_s):
    info = check_depth(folder_of(tmp_path, name_of))
    assert info.epoch_s == pytest.approx(epoch_s, abs=1e-5)
    assert info.fps == pytest.approx(30, abs=0.1)
    np.testing.assert_allclose(info.times_s, np.arange(COUNT) / 30, atol=1e-3)


@pytest.mark.parametrize(
    "name_of",
    [
        lambda i: f"{i}.npy",
        lambda i: f"{i}_{'walk' if i < 10 else 'run'}.png",
        lambda i: f"{i:03}_{i * 2_654_435_761 % 2**24:x}.png",
        lambda i: f"{i * 33}.png",
        lambda i: f"{float(i)}.png",
        lambda i: f"take1.{i}.png",
        lambda i: f"take2.{i:03}.png",
        lambda i: f"{1_298_554_679 + i * 33_333:016}-d.pgm",
        lambda i: f"2024-05-01_12-00-{10 + i // 4}_{i % 4 * 250:03}.png",
        lambda i: f"{i}.{'png' if i % 5 else 'TIF'}",
    ],
)
def test_other_numbers_only_give_the_order(tmp_path, name_of):
    info = check_depth(folder_of(tmp_path, name_of))
    assert (info.fps, info.times_s, info.epoch_s) == (None, None, None)


@pytest.mark.parametrize(
    ("one", "other"), [("{}_1.png", "{}_2.png"), ("1_{}.png", "2_{}.png"), ("{}.png", "{}.tif")]
)
def test_two_series_are_refused_until_one_is_named(tmp_path, one, other):
    folder_of(folder_of(tmp_path, one.format), other.format, DEPTH[::-1])
    with pytest.raises(InputError, match="several series"):
        probe(tmp_path, depth=True)
    check_depth(f"{tmp_path}#{one.format('*')}")


def test_colour_and_depth_may_share_a_folder_or_archive(tmp_path):
    (tmp_path / "a").mkdir()
    folder = folder_of(folder_of(tmp_path / "a", "d{}.png".format), "c{}.png".format, RGB)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"{file.name[0]}/{file.name[1:]}")
    for source in (folder, tmp_path / "a.zip"):
        check_depth(source)
        check_colour(source)


def test_strays_are_named_once_and_are_no_frames(tmp_path, caplog):
    folder_of(folder_of(tmp_path, "{}.png".format), "preview{}.jpg".format, RGB[:2])
    (tmp_path / "notes.txt").write_text("words")
    (tmp_path / ".DS_Store").write_text("hidden")
    with caplog.at_level(logging.WARNING):
        check_depth(tmp_path)
        probe(tmp_path, depth=True)
    assert streams_in(tmp_path) == ("depth",)
    (message,) = caplog.messages
    assert message.endswith("notes.txt, preview0.jpg, preview1.jpg")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("03.png", cv2.imencode(".png", DEPTH[0])[1].tobytes(), "have the same number"),
        ("3.png", cv2.imencode(".png", RGB[0, ..., 0])[1].tobytes(), "uint16 to uint8 at frame 3"),
        ("99.pgm", b"P5\n64 6x\n65535\n" + bytes(8192), "99.pgm: the image is"),
        ("99.npy", b"\x93NUMPY\1\0\x10\0{'shape': (3,  \n", "99.npy: it is truncated"),
    ],
)
def test_an_odd_frame_is_refused(tmp_path, name, content, cause):
    (folder_of(tmp_path, "{}.png".format) / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list(read_images(tmp_path, depth=True))


def save_tiff(path, frames):
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others)


def save_mat73(path, **variables):
    """HDF5 after MATLAB's own header, with each variable's axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            file.create_dataset(name, data=array.T, compression="gzip")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


TIME_LAST = np.moveaxis(DEPTH, 0, 2)
DEPTH_FILES = {
    "stack.tif": lambda path: save_tiff(path, DEPTH),
    "float.tiff": lambda path: save_tiff(path, np.float32(DEPTH)),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(DEPTH)),
    "time last.npy": lambda path: np.save(path, TIME_LAST),
    "channel.npy": lambda path: np.save(path, DEPTH[:, None]),
    "plain.npz": lambda path: np.savez(path, DEPTH),
    "packed.npz": lambda path: np.savez_compressed(path, depth=DEPTH, intrinsics=np.eye(4)),
    "time last.npz": lambda path: np.savez(path, TIME_LAST),
    "time first.mat": lambda path: savemat(path, {"d": DEPTH}),
    "packed.mat": lambda path: savemat(
        path, {"who": {"name": "a"}, "d": TIME_LAST, "note": "words"}, do_compression=True
    ),
    "hdf5.mat": lambda path: save_mat73(path, d=TIME_LAST, rate=np.ones((1, 1))),
    "hdf5 time first.mat": lambda path: save_mat73(path, d=DEPTH),
}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", DEPTH_FILES)
def test_a_file_of_depth_is_read_whole_or_refused_when_cut(tmp_path, name):
    path = tmp_path / name
    DEPTH_FILES[name](path)
    check_depth(path)
    assert streams_in(path) == ("depth",)
    with pytest.raises(InputError, match="it is depth"):
        probe(path, depth=False)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert streams_in(path)
    with pytest.raises(InputError, match="truncated"):
        list(read_images(path, depth=True))


def test_files_that_hold_colour_and_depth(tmp_path):
    variables = {"colour": RGB.transpose(1, 2, 3, 0), "d": TIME_LAST}
    savemat(tmp_path / "a.mat", variables)
    save_mat73(tmp_path / "b.mat", **variables)
    np.savez(tmp_path / "c.npz", colour=RGB, d=DEPTH)
    for path in tmp_path.iterdir():
        check_colour(path)
        check_depth(path)
    save_tiff(tmp_path / "d.tif", RGB)
    check_colour(tmp_path / "d.tif")


def test_two_arrays_of_depth_are_refused_until_one_is_named(tmp_path):
    np.savez(tmp_path / "a.npz", raw=DEPTH[::-1], filled=DEPTH)
    with pytest.raises(InputError, match="#raw, #filled"):
        probe(tmp_path / "a.npz", depth=True)
    check_depth(tmp_path / "a.npz#filled")


def test_a_crop_of_any_shape_is_read_as_documented_or_refused_but_never_transposed():
    rng = np.random.default_rng(0)
    grey = RGB[..., 1]
    for height, width in rng.integers(33, 96, (30, 2)):
        crop = grey[:, :height, :width]
        assert probe(crop, depth=False).shape == (height, width)
    with pytest.raises(InputError, match="may be time"):
        probe(np.moveaxis(grey[:, :90, :101], 0, 2), depth=False)


def test_what_files_and_arrays_hold(tmp_path):
    events = np.zeros(9, [(name, "i8") for name in "xytp"])
    assert streams_in(events) == streams_in(np.zeros((9, 4))) == ("events",)
    assert streams_in(np.zeros((9, 40))) == ()
    texts = {
        "notes.csv": "a,b\n1,2\n",
        "README": "words\n" * 99,
        "a.docx": "PK",
        "e.csv": "x,y,t\n",
    }
    for name, text in (texts | {"cut.mp4": "nothing"}).items():
        (tmp_path / name).write_text(text)
    np.savez(tmp_path / "e.npz", x=events["x"], y=events["y"], t=events["t"])
    cv2.imwrite(str(tmp_path / "cover.tif"), RGB[0])
    for name, array in [("clips", DEPTH), ("tables", np.zeros((99, 4)))]:
        (tmp_path / name).mkdir()
        folder_of(tmp_path / name, "{}.npy".format, [array] * 2)
    found = {path.name: streams_in(path) for path in tmp_path.iterdir() if streams_in(path)}
    assert found == {"e.csv": ("events",), "e.npz": ("events",), "cut.mp4": ("rgb",)}
