"""Answers are on the recording's own clock, whatever form it was saved in."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfhodg
from tests.commands import run
from tests.faults.own_data import ACTIONS, footage, predicted, table, trained
from tests.takes import FORMS, FPS, Take, take, write_mkv, write_tracks


def changes(segments):
    """The labels in order, and the seconds at which each but the first begins."""
    return [one["label"] for one in segments], [one["start_s"] for one in segments[1:]]


def labels_at(segments, seconds):
    return [next(one["label"] for one in segments if one["end_s"] > second) for second in seconds]


def first_cue_s(path):
    hours, minutes, seconds = Path(path).read_text().split()[1].replace(",", ".").split(":")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds)


@pytest.fixture(scope="module")
def fused(classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("fused") / "model.npz"
    classifier.save(path)
    return path


@pytest.fixture(scope="module")
def from_one_file(fused, tmp_path_factory):
    path, _ = write_mkv(tmp_path_factory.mktemp("take"), take())
    return predicted(fused, path, "--timeline")


def test_a_file_of_several_tracks_needs_nothing_more(from_one_file):
    seconds = np.array([30, 50, 90, 110, 150, 170]) / FPS  # beside each change
    wanted = ["background", "chop", "chop", "wipe", "wipe", "background"]
    assert labels_at(from_one_file, seconds) == wanted


@pytest.mark.parametrize("form", [form for form in FORMS if form != "mkv"])
@pytest.mark.floors
def test_every_form_of_a_take_gives_one_timeline(home, fused, from_one_file, form):
    rgb, depth = FORMS[form](home, take())
    words = [rgb] if rgb == depth else [rgb, "--depth", depth]
    labels, starts_s = changes(predicted(fused, *words, "--timeline"))
    assert labels == changes(from_one_file)[0]
    np.testing.assert_allclose(starts_s, changes(from_one_file)[1], atol=1 / FPS)


@pytest.mark.parametrize("column", ["file", "rgb"])
def test_a_manifest_that_names_one_file_of_two_tracks_gives_both(home, column):
    rows = []
    for n in range(4):
        rgb, depth = footage([(n % 2, 24)], n)
        path, _ = write_mkv(home, Take(dict(enumerate(rgb)), dict(enumerate(depth))))
        rows.append(f"{shutil.move(path, f'{n}.mkv')},{ACTIONS[n % 2]}")
    assert "trained on 4 clips" in trained(table(f"{column},label", rows), "--desc", "hof+hodg")


def test_depth_keeps_its_place_beside_rgb_that_drops_frames(home, model_of):
    rgb, depth = footage([(0, 90), (1, 90), (2, 90)], 3)
    kept = {tick: image for tick, image in enumerate(rgb) if tick >= 90 or tick % 3 == 0}
    video = write_tracks(home / "rgb.mkv", {"": ("mpeg4", "yuv420p", kept)})
    write_tracks(home / "depth.mkv", {"": ("ffv1", "gray16le", dict(enumerate(depth)))})
    segments = predicted(model_of("hodg+dflow"), video, "--depth", "depth.mkv", "--timeline")
    assert labels_at(segments, [2.7, 3.3, 5.7, 6.3]) == ["wipe", "chop", "chop", "stir"]
    assert segments[-1]["end_frame"] == len(kept)


def test_a_stream_that_starts_late_keeps_its_times_in_timelines_and_bounds(home, model):
    """The colour starts 2 s after the depth, and the action 1 s after that."""
    rgb, depth = footage([(None, 90), (1, 60), (None, 30)])
    late = dict(list(enumerate(rgb))[60:])
    path, _ = write_mkv(home, Take(late, dict(enumerate(depth))))
    run("predict", model, path, "--timeline", "-o", "found.csv", "--jobs", 1)
    (action,) = pd.read_csv("found.csv").query("label != 'background'").itertuples()
    assert action.start_s == pytest.approx(3, abs=0.35)
    assert action.start_s == pytest.approx(2 + action.start_frame / FPS, abs=0.002)
    assert first_cue_s("found.srt") == action.start_s
    in_seconds = mfhodg.Clip(path, start_s=3, end_s=5)
    in_frames = mfhodg.Clip(path, start_frame=30, end_frame=90)
    classifier = mfhodg.ActionClassifier.load(model)
    np.testing.assert_array_equal(*classifier.class_scores([in_seconds, in_frames]))
