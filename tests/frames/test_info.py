import json

import numpy as np
import pytest

from tests import takes
from tests.commands import CHECKOUT, errors, run

TAKE = takes.take(((1, 42),))


def info(path):
    (facts,) = json.loads(run("info", path, "--format", "json"))
    return facts


def test_the_tracks_of_a_take(tmp_path):
    path, _ = takes.write_mkv(tmp_path, TAKE)
    colour, depth, infrared = info(path)["tracks"]
    assert (colour["stream"], colour["frames"], colour["fps"]) == ("rgb", len(TAKE.rgb), 30)
    assert colour["missing_frames"] == 42 - len(TAKE.rgb)
    assert (depth["gaps"], depth["missing_frames"]) == (1, 3)
    assert depth["start_s"] == pytest.approx(4 / 30, abs=1e-3)
    assert [track["main"] for track in (colour, depth, infrared)] == [True, True, False]
    assert "#1 DEPTH: depth, 128x96, 35 frames, 30 fps, 1.27 s from 0.13 s" in run("info", path)


def test_holes_and_events(tmp_path):
    depth = np.full((20, 48, 64), 900, np.uint16)
    depth[:, :12] = 0
    np.save(tmp_path / "d.npy", depth)
    assert "depth, 64x48, 20 frames, no clock, 25% holes" in run("info", tmp_path / "d.npy")
    (tmp_path / "e.csv").write_text("x,y,t,p\n1,1,500,1\n100,100,900500,0\n")
    assert "128x128 (guessed), 2 events, 0.900 s from 500 us" in run("info", tmp_path / "e.csv")


def test_a_model_of_the_first_release():
    path = CHECKOUT / "tests/released/cnn.npz"
    model = info(path)["model"]
    text = run("info", path)
    assert f"  classes: {', '.join(map(str, model['classes']))}\n" in text
    assert f"    svm.c: {model['settings']['svm.c']}\n" in text


def test_every_unusable_file_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("words")
    (tmp_path / "cut.mp4").write_text("words")
    lines = errors("info", *(tmp_path / name for name in ("notes.txt", "cut.mp4", "gone.avi")))
    for line, cause in zip(lines, ["no recording", "no video", "no such file"], strict=True):
        assert cause in line
