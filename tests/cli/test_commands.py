import io
import json
import subprocess
import sys

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mfhodg
from tests.commands import CHECKOUT, SMALL, benchmark, errors, run, start


@pytest.fixture(scope="module")
def model(classifier, tmp_path_factory):
    classifier.save(path := tmp_path_factory.mktemp("model") / "model.npz")
    return path


def test_help_loads_nothing_heavy_and_the_classical_path_no_torch():
    code = (
        "import sys, mfhodg.cli.main; assert not {'numpy', 'av', 'numba'} & set(sys.modules);"
        "import mfhodg.benchmarks._experiment, mfhodg._classifier;"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT).returncode == 0


def test_extract_stores_what_python_gives(untrimmed, tmp_path):
    run("extract", untrimmed[0], "--depth", untrimmed[1], "-o", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as stored:
        assert stored["format_version"] == 1
        for name, found in mfhodg.extract(*untrimmed).items():
            np.testing.assert_array_equal(stored[name], found.values)
            np.testing.assert_array_equal(stored[f"{name}_points"], found.points)
    assert "also the input" in errors("extract", untrimmed[0], "-o", untrimmed[0])[0]


@pytest.mark.parametrize(("desc", "columns"), [("mf", 406), ("dt", 436)])
def test_text_has_the_original_programs_columns(examples, desc, columns):
    video = examples[0].clip.rgb
    table = np.loadtxt(io.StringIO(run("extract", video, "--desc", desc, "--format", "text")))
    found = list(mfhodg.extract(video, desc=desc).values())
    assert table.shape == (len(found[0].values), columns)
    np.testing.assert_allclose(table[:, 10:], np.hstack([one.values for one in found]), atol=1e-6)
    centres = table[:, 1:3] if desc == "dt" else table[:, :2] * (128, 96)
    np.testing.assert_allclose(centres, found[0].points[:, :2], atol=1e-3)


def test_a_trained_model_scores_as_the_benchmark_in_a_new_process(manifest, tmp_path):
    rows = pd.read_csv(manifest).assign(depth=lambda t: f"{manifest.parent}/" + t["depth"])
    rows["split"] = np.where(rows["group"] > "p4", "test", "train")
    rows.drop(columns="rgb").to_csv(data := tmp_path / "clips.csv", index=False)
    text = run("train", data, "-o", tmp_path / "model.npz", "--jobs", 1, *SMALL)
    assert "hodg+dflow, trained on 12 clips" in text and "cross-validated accuracy" in text
    benchmark("custom", tmp_path, "--root", data, "--recipe", "tuned", "--cache", tmp_path / "c")
    wanted, out = pd.read_csv(tmp_path / "scores.csv"), tmp_path / "found.csv"
    assert start("predict", tmp_path / "model.npz", *wanted["clip"], "-o", out).wait() == 0
    found = pd.read_csv(out)
    np.testing.assert_allclose(found.filter(like="score:"), wanted.filter(like="score:"), atol=1e-4)


def test_predict_prints_text_and_json(model, examples):
    words = "predict", model, examples[-1].clip.rgb, "--depth", examples[-1].clip.depth
    (line,) = json.loads(run(*words, "--format", "json"))
    assert line["label"] == "stir" and set(line["scores"]) == {"chop", "stir", "wipe"}
    assert run(*words).splitlines()[2].split()[1] == "stir"
    assert "no depth stream" in errors(*words[:3])[0]
    assert "no mfhodg model" in errors("predict", words[2], words[2])[0]


def test_a_timeline_is_written_as_csv_and_subtitles(model, untrimmed, tmp_path):
    run(
        "predict",
        model,
        untrimmed[0],
        "--depth",
        untrimmed[1],
        "--timeline",
        "-o",
        tmp_path / "t.csv",
    )
    actions = pd.read_csv(tmp_path / "t.csv").query("label != 'background'")
    np.testing.assert_allclose(actions["start_s"], actions["start_frame"] / 30, atol=1e-3)
    with av.open(tmp_path / "t.srt") as subtitles:
        cues = [
            (bytes(p).decode(), float(p.pts * p.time_base)) for p in subtitles.demux() if p.size
        ]
    assert cues == [(a.label, pytest.approx(a.start_s, abs=1e-3)) for a in actions.itertuples()]
    assert actions["label"].tolist() == ["chop", "wipe"]


def test_features_are_aligned_with_labels_and_tell_them_apart(tmp_path):
    from sklearn.linear_model import RidgeClassifier

    from mfhodg.datasets import ace

    ace.write_demo(tmp_path / "ace", seed=0)
    out, options = tmp_path / "out", ("--dataset", "ace", "--desc", "mf", "--jobs", 1, *SMALL)
    run("features", tmp_path / "ace", "-o", out, "--dimensions", 40, *options)
    known, sides = (out / "mapping.txt").read_text().split()[1::2], []
    for side in ("train", "test"):
        names = (out / f"splits/{side}.split1.bundle").read_text().split()
        values = [np.load(out / "features" / name.replace(".txt", ".npy")) for name in names]
        labels = [(out / "groundTruth" / name).read_text().split() for name in names]
        assert [v.shape for v in values] == [(40, len(own)) for own in labels]
        sides.append((np.hstack(values).T, np.hstack(labels)))
    assert set(sides[1][1]) == set(known)
    for values, _ in sides:
        np.testing.assert_allclose(np.mean(values**2, axis=1), 1, atol=1e-4)
    assert RidgeClassifier().fit(*sides[0]).score(*sides[1]) > 0.6


@pytest.mark.parametrize(
    "what", ["vectors", "points", "gradients", "trajectories", "events", "evidence"]
)
def test_show_draws_each_kind(model, examples, tmp_path, what):
    clip, out = examples[0].clip, tmp_path / "sheet.png"
    more = {
        "gradients": ["--depth", clip.depth],
        "evidence": ["--depth", clip.depth, "--model", model],
    }
    run("show", clip.rgb, "--what", what, "-o", out, "--frames", 4, *more.get(what, []))
    sheet = np.int64(Image.open(out))
    assert sheet.shape == (484, 4 * 644, 3)
    marked = np.abs(sheet[50:-2] - 128).max(axis=2) if what == "events" else np.ptp(sheet, axis=2)
    assert 0.001 < np.mean(marked > 60) < 0.99


def test_show_writes_a_video_of_every_frame(untrimmed, tmp_path):
    run("show", untrimmed[0], "-o", tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as container:
        assert sum(1 for _ in container.decode(video=0)) == 210
