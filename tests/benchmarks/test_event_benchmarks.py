import json

import numpy as np
import pandas as pd
import pytest

from mfhodg.benchmarks._command import DEMO_CNN
from mfhodg.datasets.demo._events import orbiting_discs
from tests.commands import benchmark, run

TINY = [f"--set={name}={value}" for name, value in DEMO_CNN.items()]


def test_mf_runs_on_event_frames(tmp_path):
    text = benchmark("dvs_gesture", tmp_path, "--demo", "--desc", "mf")
    assert "event frames" in text and pd.read_csv(tmp_path / "map.csv")["map"][0] > 50


def test_the_cnn_learns_gestures_at_each_window(tmp_path):
    pytest.importorskip("timm")
    benchmark("dvs_gesture", tmp_path, "--demo", "--sweep", "events.window_ms=80,50")
    summary = pd.read_csv(tmp_path / "map.csv")
    assert [text.split(", ")[-1] for text in summary["configuration"]] == ["80 ms", "50 ms"]
    assert summary["accuracy"].min() > 50


def test_ucf11_with_a_share_of_each_clip_observed(tmp_path):
    pytest.importorskip("timm")
    options = "--set=protocol.folds=5", "--set=cnn.frozen=true", "--sweep=evaluation.observed=0.1,1"
    benchmark("ucf11_events", tmp_path, "--demo", "--desc", "count-cnn", *options)
    early, whole = pd.read_csv(tmp_path / "map.csv")["accuracy"]
    assert early < whole and whole > 4 * 100 / 11  # four times chance, with an untrained network


def test_video_and_simulated_events_share_a_table(tmp_path, manifest):
    pytest.importorskip("timm")
    options = *TINY, "--set=cnn.frozen=true", "--desc=mf,timestamp-cnn"
    benchmark("custom", tmp_path, "--root", manifest, *options)
    assert pd.read_csv(tmp_path / "map.csv")["configuration"][1].startswith("simulated events")
    assert pd.read_csv(tmp_path / "scores.csv").groupby("clip")["fold"].nunique().max() == 1


@pytest.mark.parametrize("desc", ["timestamp-cnn", "mf"])
def test_event_models_go_through_train_and_predict(tmp_path, desc):
    if desc != "mf":
        pytest.importorskip("timm")
    rng, orbits = (
        np.random.default_rng(0),
        {"across": (0.5, 0.5, 0.3, 0), "down": (0.5, 0.5, 0, 0.3)},
    )
    for label, orbit in orbits.items():
        (tmp_path / "data" / label).mkdir(parents=True)
        for take in range(5):
            events = orbiting_discs([orbit], (128, 128), 0, 2_000_000, rng)
            np.save(tmp_path / "data" / label / f"{take}.npy", events)
    new = [
        (tmp_path / "data" / label / "4.npy").rename(tmp_path / f"{label}.npy") for label in orbits
    ]
    options = "--desc", desc, "--jobs", 1, "--set=protocol.folds=2", *TINY, "--set=cnn.epochs=8"
    run("train", tmp_path / "data", "-o", tmp_path / "model.npz", *options)
    lines = json.loads(run("predict", tmp_path / "model.npz", *new, "--format", "json"))
    assert [line["label"] for line in lines] == list(orbits)
