"""`live`, and what `train`, `predict`, `show` and the benchmarks say of detections."""

import json
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mfhodg import ActionClassifier, Clip
from mfhodg.datasets import utd_mhad
from mfhodg.datasets.demo._events import orbiting_discs
from mfhodg.datasets.demo._footage import film
from mfhodg.export._drawing_timeline import GREY, _colour
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner
from mfhodg.temporal import _real_time
from tests.commands import SMALL, benchmark, errors, run
from tests.takes import FORMS, SCRIPT, take


@pytest.fixture(scope="module")
def model(classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    classifier.save(path)
    return path


def check_chop_then_wipe(lines, atol=0.3):
    assert [line["label"] for line in lines] == ["chop", "wipe"]
    seconds = [(line["start_s"], line["end_s"]) for line in lines]
    np.testing.assert_allclose(seconds, np.array([(40, 100), (100, 160)]) / 30, atol=atol)


def detections(*words):
    return [json.loads(line) for line in run("live", *words).splitlines()]


def test_live_follows_a_pair_of_files(model, untrimmed):
    check_chop_then_wipe(detections(model, untrimmed[0], "--depth", untrimmed[1], "--speed", 0))


@pytest.mark.parametrize("form", ["mkv", "ros1"])
def test_live_follows_a_file_of_both_streams(model, form, tmp_path):
    if form != "mkv":
        pytest.importorskip("rosbags")
    path, _ = FORMS[form](tmp_path, take())
    check_chop_then_wipe(detections(model, path, "--speed", 0))


class Machine:
    """A clock that only waiting and describing move."""

    def __init__(self, cost_s, monkeypatch):
        self.now_s = 0.0
        self.pushed = 0
        push = _real_time.Follower.push

        def costly(*arguments):
            self.now_s += cost_s
            self.pushed += 1
            push(*arguments)

        monkeypatch.setattr(_real_time.Follower, "push", costly)
        monkeypatch.setattr(_real_time, "_warm_up", lambda *_: None)
        monkeypatch.setattr(_real_time, "time", SimpleNamespace(monotonic=lambda: self.now_s))

    def wait(self, seconds):
        self.now_s += max(seconds, 0)

    def is_set(self):
        return False


@pytest.mark.parametrize(("cost_s", "drops"), [(0.001, False), (0.03, True)])
def test_a_recording_takes_its_own_time_on_any_machine(
    classifier, untrimmed, monkeypatch, cost_s, drops
):
    machine = Machine(cost_s, monkeypatch)
    inputs = classifier.model_.inputs([Clip(*untrimmed)], Runner(Cache(), 1))
    options = {"speed": 1, "stop": machine}
    found = _real_time.follow_recording(classifier.model_, inputs.placements[0], **options)
    check_chop_then_wipe([vars(one) for one in found], atol=0.4)
    assert machine.now_s == pytest.approx(7, abs=0.35)
    assert (machine.pushed < 2 * 210) == drops


def test_stopping_gives_the_action_that_is_going_on(classifier, untrimmed):
    inputs = classifier.model_.inputs([Clip(*untrimmed)], Runner(Cache(), 1))
    stop = threading.Event()
    labels = []
    for one in _real_time.follow_recording(
        classifier.model_, inputs.placements[0], speed=0, stop=stop
    ):
        labels.append(one.label)
        stop.set()
    assert labels[0] == "chop" and one.end_frame < 140


class Webcam:
    """Stands in for OpenCV's, with generated frames."""

    def __init__(self, frames):
        self.frames = iter(frames)
        self.given = 0
        self.released = False

    def read(self):
        self.given += 1
        image = next(self.frames, None)
        return image is not None, image

    def get(self, _):
        return 30.0

    def release(self):
        self.released = True


def test_live_follows_a_webcam(examples, tmp_path, monkeypatch):
    clips = [example.clip.rgb for example in examples]
    trained = ActionClassifier(n_jobs=1).fit(clips, [example.label for example in examples])
    trained.save(tmp_path / "rgb.npz")
    webcam = Webcam(rgb[..., ::-1].copy() for rgb, _ in film(SCRIPT, np.random.default_rng(7)))
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: webcam)
    monkeypatch.setattr(_real_time, "WAITING_FRAMES", 1000)
    clock = SimpleNamespace(monotonic=lambda: webcam.given / 30, sleep=time.sleep)
    monkeypatch.setattr(_real_time, "time", clock)
    check_chop_then_wipe(detections(tmp_path / "rgb.npz"))
    assert webcam.released
    assert "gives no picture" in errors("live", tmp_path / "rgb.npz", 0)[0]


def test_live_refuses_what_it_cannot_follow(model, tmp_path, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Webcam([]))
    assert "RGB alone" in errors("live", model)[0]
    assert "--speed" in errors("live", model, "--speed", 2)[0]
    assert len(errors("live", model, tmp_path / "missing.mkv")) == 1


def test_predict_says_background_in_a_field_of_its_own(model, tmp_path):
    words = []
    for name, action in (("stir", 2), ("push", 5), ("rest", None)):
        rgb, depth = zip(*film([(action, 45)], np.random.default_rng(1)), strict=True)
        np.save(tmp_path / f"{name}.npy", rgb)
        np.save(tmp_path / f"{name}-depth.npy", depth)
        words += [tmp_path / f"{name}.npy", "--depth", tmp_path / f"{name}-depth.npy"]
    lines = json.loads(run("predict", model, *words, "--format", "json"))
    assert [line["background"] for line in lines] == [False, True, True]
    assert lines[1]["label"] in ("wipe", "chop", "stir")


def test_train_names_a_wrong_label_beside_a_class_of_one_take(manifest, tmp_path):
    table = pd.read_csv(manifest)
    table["rgb"] = [manifest.parent / path for path in table["rgb"]]
    table.loc[1, "label"] = "stir"
    table.loc[8, "label"] = "lone"
    table.drop(columns="depth").to_csv(tmp_path / "clips.csv", index=False)
    said = run("train", tmp_path / "clips.csv", "-o", tmp_path / "model.npz", "--jobs", 1, *SMALL)
    lines = said.splitlines()
    first = lines[lines.index("most confidently wrong, so check their labels and bounds:") + 1]
    assert first.endswith("2.avi: labelled stir, looks like wipe")
    assert "stir taken for wipe: 1 clip" in said and "cross-validated accuracy" in said


def test_show_draws_the_timeline_in_the_colours_of_its_classes(model, untrimmed, tmp_path):
    out = tmp_path / "sheet.png"
    run("show", untrimmed[0], "--depth", untrimmed[1], "--model", model, "-o", out, "--frames", 1)
    image = np.asarray(Image.open(out))
    bar = image[2 + 480 + 45, 2:-2]
    shown = [tuple(bar[frame * len(bar) // 210]) for frame in (20, 70, 130, 190)]
    assert shown == [GREY, _colour(0), _colour(2), GREY]


def test_cgd2011_reports_edit_errors_of_timelines_and_live(tmp_path):
    benchmark("cgd2011", tmp_path, "--demo", "--set", "fisher.components=32")
    table = pd.read_csv(tmp_path / "segmentation.csv")
    assert table["mode"].tolist() == ["timeline", "live"]
    assert (table["edit_errors_per_100"] <= 25).all()


def test_the_recognisers_trials_count_every_clip(tmp_path):
    utd_mhad.write_demo(tmp_path / "utd", seed=0)
    benchmark("recogniser", tmp_path / "out", "--utd-mhad", tmp_path / "utd", "--minutes", 0.05)
    stream = pd.read_csv(tmp_path / "out" / "stream.csv")
    table = pd.read_csv(tmp_path / "out" / "recogniser.csv")
    assert len(stream) == 24 == table["of"][0]
    right = 100 * (stream["reported"] == stream["label"]).mean()
    assert table["value"][0] == pytest.approx(right, abs=0.01)


def test_live_follows_a_file_of_events(tmp_path):
    rng = np.random.default_rng(0)
    orbits = {"across": (0.5, 0.5, 0.3, 0), "down": (0.5, 0.5, 0, 0.3)}
    labels = list(orbits) * 3
    takes = [orbiting_discs([orbits[label]], (128, 128), 0, 2_000_000, rng) for label in labels]
    ActionClassifier("mf", n_jobs=1).fit(takes, labels).save(tmp_path / "model.npz")
    takes[1]["t"] += 3_000_000
    np.save(tmp_path / "events.npy", np.concatenate(takes[:2]))
    lines = detections(tmp_path / "model.npz", tmp_path / "events.npy", "--speed", 0)
    assert [line["label"] for line in lines] == ["across", "down"]
