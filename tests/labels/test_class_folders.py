import os
import sys
from collections import Counter

import numpy as np
import pytest

from mfhodg.datasets import custom
from mfhodg.datasets.demo._footage import write_image
from mfhodg.datasets.frames._writing import write_video
from tests.takes import FORMS, take

FRAMES = np.zeros((3, 48, 64, 3), np.uint8)


@pytest.fixture
def load(tmp_path):
    video = write_video(tmp_path / "video.avi", FRAMES).read_bytes()

    def filled_and_loaded(*videos, others=()):
        for name in (*videos, *others):
            (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            content = video + os.fsencode(name) if name in videos else b"clip,note\n"
            (tmp_path / "data" / name).write_bytes(content)  # Identical files would share a fold.
        return custom.load(tmp_path / "data", custom.Protocol())

    return filled_and_loaded


def labels(dataset):
    return {example.name: example.label for example in dataset.examples}


def test_class_folders_give_stratified_folds(load):
    videos = [f"{label}/{k}.avi" for label in "ab" for k in range(10)]
    dataset = load(*videos, others=["a/Thumbs.db", "a/.DS_Store", "__MACOSX/a/1.avi"])
    counts = Counter((e.label, e.fold) for e in dataset.examples)
    assert counts == {(label, fold): 2 for label in "ab" for fold in range(5)}
    assert not dataset.notes


def test_clips_are_found_at_any_depth_under_any_name(load, tmp_path):
    for frame in range(3):
        write_image(tmp_path / f"data/chop/day2/take/{frame}.png", FRAMES[0])
    write_image(tmp_path / "data/wipe/day1/1.jpg", FRAMES[0])  # a thumbnail
    (tmp_path / "data/wipe/loop").symlink_to(tmp_path / "data")
    dataset = load("wipe/day1/1.avi", "wipe/take", "BACKGROUND/1.avi")
    assert labels(dataset) == {
        "wipe/day1/1.avi": "wipe",
        "wipe/take": "wipe",
        "chop/day2/take": "chop",
        "BACKGROUND/1.avi": "background",
    }


def test_strays_are_named_and_damaged_clips_are_kept(load):
    strays = ["a/notes.csv", "a/README", "b/notes.txt", "clips.csv"]
    dataset = load("a/1.avi", "b/1.avi", others=[*strays, "b/2.avi", "b/3.npy", "results/run.json"])
    assert set(labels(dataset)) == {"a/1.avi", "b/1.avi", "b/2.avi", "b/3.npy"}
    assert dataset.notes == (
        "files and folders not used: a/README, a/notes.csv, b/notes.txt, clips.csv, results",
    )


def test_a_damaged_clip_has_the_stream_of_the_others(load, tmp_path):
    load(others=["a/1.npy"])
    for name in ("2.npy", "3.npy"):
        np.save(tmp_path / "data/a" / name, np.ones((5, 40, 50), np.uint16))
    rows = "".join(f"data/a/{number}.npy,a\n" for number in (1, 2, 3, 4))
    (tmp_path / "clips.csv").write_text("file,label\n" + rows)
    examples = load().examples + custom.load(tmp_path / "clips.csv", custom.Protocol()).examples
    assert [(e.clip.rgb, bool(e.clip.depth)) for e in examples] == [(None, True)] * 7


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are any bytes")
def test_folders_differ_in_case_and_encoding(load):
    dataset = load("Wipe/1.avi", "wipe/2.avi", os.fsdecode(b"r\xfchren/1.avi"))
    assert labels(dataset) == {"Wipe/1.avi": "Wipe", "wipe/2.avi": "Wipe", "rühren/1.avi": "rühren"}


def test_train_and_test_folders_are_a_split(load):
    dataset = load("train/a/1.avi", "train/b/1.avi", "Val/a/2.avi", "test/b/2.avi", "test/3.avi")
    found = {(e.label, *e.sides) for e in dataset.examples}
    assert found == {("a", "train"), ("b", "train"), ("a", "val"), ("b", "test")}
    assert dataset.notes == ("files and folders not used: test/3.avi",)


def test_train_can_be_a_class(load):
    dataset = load("train/1.avi", "train/day1/2.avi", "bus/1.avi")
    assert set(labels(dataset).values()) == {"train", "bus"} and not dataset.splits


def test_a_folder_without_classes_gives_its_manifests(load, tmp_path):
    load("videos/1.avi", "videos/2.avi", "videos/3.avi")
    for number, label in ((1, "a"), (2, "b")):
        (tmp_path / f"data/{number}.csv").write_text(f"file,label\nvideos/{number}.avi,{label}\n")
    dataset = load()
    assert labels(dataset) == {"videos/1.avi": "a", "videos/2.avi": "b"}
    assert dataset.notes == ("files and folders not used: videos/3.avi",)


def test_manifests_named_train_and_test_are_a_split(load, tmp_path):
    load("videos/1.avi", "videos/2.avi")
    (tmp_path / "data/train.csv").write_text("file,label\nvideos/1.avi,a\n")
    (tmp_path / "data/test_clips.csv").write_text("file,label\nvideos/2.avi,a\n")
    sides = {example.name: example.sides for example in load().examples}
    assert sides == {"videos/1.avi": ("train",), "videos/2.avi": ("test",)}


@pytest.mark.parametrize("form", ["mkv", "db3"])
def test_one_recording_gives_both_its_streams(tmp_path, form):
    if form == "db3":
        pytest.importorskip("rosbags")
    (tmp_path / "data/a").mkdir(parents=True)
    FORMS[form](tmp_path / "data/a", take())
    (path,) = (tmp_path / "data/a").iterdir()
    datasets = [custom.load(tmp_path / "data", custom.Protocol())]
    for column in ("rgb", "file"):
        (tmp_path / "clips.csv").write_text(f"{column},label\ndata/a/{path.name},a\n")
        datasets.append(custom.load(tmp_path / "clips.csv", custom.Protocol()))
    streams = [(e.clip.rgb, e.clip.depth) for dataset in datasets for e in dataset.examples]
    assert streams == [(path, path)] * 3
