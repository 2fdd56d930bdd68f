import zipfile

import cv2
import numpy as np
import pytest
from scipy.io import savemat

import mfhodg
from mfhodg.datasets.frames._writing import write_video
from tests import scenes

DEPTH = scenes.depth_mm(2, 1, frames=20, height=96, width=128)
DEPTH[:, 30:40, 50:70] = 0


def frames(folder, suffix, depth=DEPTH):
    folder.mkdir()
    for index, image in enumerate(depth):
        cv2.imwrite(str(folder / f"{index}{suffix}"), image)
    return folder


def zipped(path):
    with zipfile.ZipFile(path / "d.zip", "w") as archive:
        for file in frames(path / "d", ".png").iterdir():
            archive.write(file, f"take/{file.name}")
        archive.writestr("__MACOSX/take/._0.png", "stray")
    return path / "d.zip"


FORMS = {
    "png": lambda path: frames(path / "d", ".png"),
    "pgm": lambda path: frames(path / "d", ".pgm"),
    "little-endian pgm": lambda path: frames(path / "d", ".pgm", DEPTH.byteswap()),
    "zip": zipped,
    "npy": lambda path: np.save(path / "d.npy", DEPTH) or path / "d.npy",
    "mat": lambda path: savemat(path / "d.mat", {"d": np.dstack(DEPTH)}) or path / "d.mat",
    "ffv1": lambda path: write_video(path / "d.mkv", DEPTH, "ffv1", pix_fmt="gray16le"),
    "holes of 65535": lambda _: np.where(DEPTH, DEPTH, 65535),
    "metres with NaN": lambda _: np.where(DEPTH, DEPTH / 1000, np.nan),
    "fifths of a millimetre": lambda _: DEPTH * 5,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_and_unit_of_depth_gives_the_same_hodg(tmp_path, form):
    wanted, found = (mfhodg.extract(depth=d)["hodg"] for d in (DEPTH, FORMS[form](tmp_path)))
    assert len(wanted.values) > 50
    np.testing.assert_array_equal(found.points, wanted.points)
    np.testing.assert_allclose(found.values, wanted.values, atol=1e-3)


def test_lossy_depth_video_has_no_edge_at_its_holes(tmp_path):
    depth = np.uint8(np.broadcast_to(np.arange(128) + 80, (15, 96, 128)))
    depth[:, 30:60, 40:70] = 0
    found = mfhodg.extract(depth=write_video(tmp_path / "d.avi", depth), sampling="all")["hodg"]
    bins = found.values.reshape(-1, 8).sum(axis=0)
    assert bins[0] > 0.6 * bins.sum() and bins[4] < 0.1 * bins[0]


@pytest.mark.parametrize(
    ("rgb", "depth"),
    [
        ("kinect/rgb.avi", "kinect/depth"),
        ("utd_mhad/RGB/a7_s5_t2_color.avi", "utd_mhad/Depth/a7_s5_t2_depth.mat"),
    ],
)
def test_real_pairs_give_every_channel(shared, rgb, depth):
    found = mfhodg.extract(shared / rgb, shared / depth, "mf+hodg")
    assert list(found) == ["hog", "hof", "mbhx", "mbhy", "hodg"]
    for one in found.values():
        lengths = np.linalg.norm(one.values.reshape(len(one.values), 3, -1), axis=2)
        assert len(lengths) > 50 and np.mean(np.isclose(lengths, 1, atol=1e-3)) > 0.5
        assert (np.isclose(lengths, 1, atol=1e-3) | (lengths == 0)).all()
