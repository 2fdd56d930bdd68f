"""A new kind of method, from one file outside the package."""

import json
import runpy
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import mfhodg
from mfhodg.datasets.frames._sources import read_pictures
from mfhodg.pipeline import _jobs
from tests.commands import CHECKOUT, SMALL, benchmark, errors, run, start

EXAMPLE = CHECKOUT / "examples/own_method.py"
FEW = {"fisher.components": 8, "fisher.samples": 2000}


@pytest.fixture
def data(examples):
    taught = [e for e in examples if e.group != "p6"]
    unseen = [e.clip.rgb for e in examples if e.group == "p6"]
    return [e.clip.rgb for e in taught], [e.label for e in taught], unseen


def test_it_trains_fuses_is_cached_saved_and_followed_live(data, tmp_path, monkeypatch):
    clips, labels, unseen = data
    mfhodg.register(runpy.run_path(str(EXAMPLE))["Streaks"])
    options = {"recipe": "paper", "settings": FEW, "n_jobs": 1, "cache": tmp_path}
    alone = mfhodg.ActionClassifier("streaks", **options).fit(clips, labels)
    assert alone.score(clips, labels) > 0.9
    fused = mfhodg.ActionClassifier("hof+streaks", **options).fit(clips, labels)
    assert fused.predict(unseen).tolist() == ["wipe", "chop", "stir"]
    with monkeypatch.context() as unreadable:
        unreadable.setattr(_jobs, "describe", None)
        mfhodg.ActionClassifier("hof+streaks", **options).fit(clips, labels).save(tmp_path / "m")
    loaded = mfhodg.ActionClassifier.load(tmp_path / "m")
    np.testing.assert_allclose(loaded.class_scores(unseen), fused.class_scores(unseen), atol=1e-5)
    live = alone.live()
    for _, picture in read_pictures(clips[0], depth=False):
        live.push(picture.colour())
    timeline = alone.timeline(clips[0])
    assert live.label == labels[0]
    wanted = timeline.scores[timeline.end_frames == live.end_frame][0]
    np.testing.assert_allclose(live.scores, wanted, atol=0.05)
    assert mfhodg.extract(clips[0], desc="streaks")["streaks"].values.shape[1] == 36


def test_a_model_runs_only_the_code_that_the_user_names(manifest, data, tmp_path):
    file = shutil.copy(EXAMPLE, tmp_path / "mine.py")
    named = "--method", f"{file}:Streaks"
    model = tmp_path / "model.npz"
    run("train", manifest, "-o", model, "--desc", "hof+streaks", "--jobs", 2, *named, *SMALL)
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    refusal = start("predict", model, data[2][0], **piped).communicate()[1]
    assert "--method FILE.py:Class" in refusal and "Traceback" not in refusal
    answer = start("predict", model, data[2][0], "--format", "json", *named, **piped)
    assert json.loads(answer.communicate()[0])[0]["label"] == "wipe"
    assert "defines no Other" in errors("predict", model, "--method", f"{file}:Other")[0]


def test_an_edit_to_the_file_is_never_stale(manifest, tmp_path):
    file = tmp_path / "mine.py"
    scores = []
    for limit in ("> 20", "> 60"):
        file.write_text(EXAMPLE.read_text().replace("> 20", limit))
        options = "--root", manifest, "--desc", "streaks", "--method", f"{file}:Streaks"
        benchmark("custom", tmp_path / "out", *options)
        scores.append(pd.read_csv(tmp_path / "out/scores.csv").filter(like="score:"))
    assert not np.allclose(*scores)


def test_a_method_of_single_pictures_needs_two_functions(data):
    @mfhodg.register
    class Rows(mfhodg.FrameMethod):
        channels = {"rows": "rgb"}
        per_second = 10

        def width(self, channel):
            return 8

        def describe(self, picture):
            return {"rows": picture.pixels[::16, :8]}

    found = mfhodg.extract(data[2][0], desc="rows")["rows"]
    frames = [picture.pixels for _, picture in read_pictures(data[2][0], depth=False)]
    np.testing.assert_array_equal(found.values, np.vstack([f[::16, :8] for f in frames[1::3]]))
    Rows.channels = {"hog": "rgb"}
    with pytest.raises(mfhodg.InputError, match="cannot be used"):
        mfhodg.register(Rows)
