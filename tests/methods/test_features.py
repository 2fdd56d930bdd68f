"""Users' own vectors, in the column `features`."""

import runpy
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import mfhodg
from tests.commands import CHECKOUT, benchmark, errors, run


def with_features(manifest, folder, vectors_of):
    table = pd.read_csv(manifest).drop(columns="depth")
    table["rgb"] = f"{manifest.parent}/" + table["rgb"]
    table["features"] = [f"{k}.npy" for k in table.index]
    for name, code in zip(table["features"], pd.factorize(table["label"])[0], strict=True):
        np.save(folder / name, vectors_of(code))
    table.to_csv(folder / "clips.csv", index=False)
    return folder / "clips.csv"


def test_one_vector_a_clip_counts_in_any_units(manifest, tmp_path):
    rng = np.random.default_rng(0)
    units = np.array([1e-3, 1e-3, 1e-3, 1e4])  # the last is noise

    def vector(code):
        return (np.eye(4)[code] + rng.normal(0, 0.1, 4)) * units + 5

    data = with_features(manifest, tmp_path, vector)
    benchmark("custom", tmp_path / "out", "--root", data, "--desc", "features,hof+features")
    assert pd.read_csv(tmp_path / "out/map.csv")["accuracy"].min() > 90
    assert set(pd.read_csv(tmp_path / "out/gains.csv")["over"]) == {"hof", "features"}


def test_local_vectors_are_told_apart_by_more_than_their_mean(manifest, tmp_path):
    rng = np.random.default_rng(0)

    def vectors(code):
        half = rng.normal(0, 1 + 2 * np.eye(6)[code], (100, 6))
        return np.vstack([half, -half])

    data = with_features(manifest, tmp_path, vectors)
    benchmark("custom", tmp_path / "out", "--root", data, "--desc", "features")
    assert pd.read_csv(tmp_path / "out/map.csv")["accuracy"][0] > 90


def test_a_model_takes_features_beside_its_videos(manifest, tmp_path):
    rng = np.random.default_rng(0)
    data = with_features(manifest, tmp_path, lambda code: np.eye(3)[code] + rng.normal(0, 0.1, 3))
    model = tmp_path / "model.npz"
    assert "mf+features" in run("train", data, "-o", model, "--jobs", 1, "--recipe", "paper")
    video = manifest.parent / "wipe/1.avi"
    assert "wipe" in run("predict", model, video, "--features", tmp_path / "0.npy").split()
    assert "no features stream" in errors("predict", model, video)[0]
    np.save(tmp_path / "long.npy", np.ones(5))
    assert "5 values" in errors("predict", model, video, "--features", tmp_path / "long.npy")[0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(np.ones(4), "have 4 values"), (np.full(3, np.nan), "NaN"), (np.ones((2, 2, 3)), "shape")],
)
def test_unusable_features_are_named(bad, cause):
    clips = [mfhodg.Clip(features=own) for own in (*np.eye(3), bad)]
    with pytest.raises(mfhodg.InputError, match=cause):
        mfhodg.ActionClassifier("features").fit(clips, [0, 1, 0, 1])


def test_the_timm_example_fuses_with_mf(manifest, tmp_path, monkeypatch):
    timm = pytest.importorskip("timm")
    untrained = timm.create_model("test_resnet", num_classes=0)
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: untrained)
    folder = shutil.copytree(manifest.parent, tmp_path / "clips")
    monkeypatch.setattr(sys, "argv", ["", str(folder / "clips.csv"), "test_resnet"])
    runpy.run_path(str(CHECKOUT / "examples/timm_features.py"))
    options = "--root", folder / "with_features.csv", "--desc", "mf+features", "--recipe", "tuned"
    benchmark("custom", tmp_path / "out", *options)
    assert pd.read_csv(tmp_path / "out/map.csv")["accuracy"][0] > 80
    assert set(pd.read_csv(tmp_path / "out/scores_parts.csv")["desc"]) == {"mf", "features"}
