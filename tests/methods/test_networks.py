"""Frozen networks as channels. The networks here are small and untrained, so nothing downloads."""

import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

import mfhodg
from mfhodg.datasets.frames._sources import read_pictures
from mfhodg.encoding.cnn._params import NetParams
from tests.commands import CHECKOUT, benchmark

NET = {
    "net.backbone": "test_resnet",
    "net.pretrained": False,
    "net.input_px": 32,
    "net.per_second": 6,
}
FROZEN = {"cnn.backbone": "test_resnet", "cnn.pretrained": False, "cnn.frozen": True}
FEW = {"fisher.components": 8, "fisher.samples": 2000, "cnn.input_px": 32}


def tinted(channel, rng, frames=30):
    """Clips that differ in colour alone: their luma is the same noise."""
    planes = np.full((frames, 64, 64, 3), 128, np.uint8)
    planes[..., 0] = rng.integers(90, 160, (frames, 64, 64))
    planes[..., channel] = 170
    return np.array([cv2.cvtColor(frame, cv2.COLOR_YCrCb2RGB) for frame in planes])


@pytest.fixture(scope="module")
def colour_model():
    pytest.importorskip("timm")
    rng = np.random.default_rng(0)
    clips = [tinted(1 + k % 2, rng) for k in range(8)]
    return mfhodg.ActionClassifier("net", settings=NET, n_jobs=2).fit(clips, ["red", "blue"] * 4)


def test_net_sees_colour_even_in_a_clip_of_two_frames(colour_model):
    rng = np.random.default_rng(1)
    clips = [tinted(1, rng), tinted(2, rng), tinted(1, rng, 2), tinted(2, rng, 2)]
    assert colour_model.predict(clips).tolist() == ["red", "blue", "red", "blue"]


def test_a_stored_model_holds_its_network(colour_model, tmp_path, monkeypatch):
    from mfhodg.encoding.cnn import _network

    clip = tinted(2, np.random.default_rng(1))
    wanted = colour_model.class_scores([clip])
    colour_model.save(tmp_path / "model.npz")
    monkeypatch.setattr(_network, "frozen_network", None)
    loaded = mfhodg.ActionClassifier.load(tmp_path / "model.npz")
    np.testing.assert_allclose(loaded.class_scores([clip]), wanted, atol=1e-5)


def test_net_works_in_timelines_and_live(colour_model):
    rng = np.random.default_rng(2)
    frames = np.concatenate([tinted(1, rng, 60), tinted(2, rng, 60)])
    timeline = colour_model.timeline(frames)
    assert timeline.frame_labels()[[30, 90]].tolist() == ["red", "blue"]
    live = colour_model.live()
    for frame in frames:
        live.push(frame)
    assert live.label == "blue"
    wanted = timeline.scores[timeline.end_frames == live.end_frame][0]
    np.testing.assert_allclose(live.scores, wanted, atol=1e-5)


def test_net_describes_a_few_frames_a_second(examples):
    pytest.importorskip("timm")
    video = examples[0].clip.rgb
    found = mfhodg.extract(video, desc="net", settings=NET | {"net.per_second": 5})["net"]
    frames = sum(1 for _ in read_pictures(video, depth=False))
    assert found.points[:, 2].tolist() == list(range(3, frames, 6))


def test_both_frozen_networks_fuse_and_are_timed(manifest, tmp_path):
    pytest.importorskip("timm")
    options = [f"--set={name}={value}" for name, value in (NET | FROZEN | FEW).items()]
    options += ["--recipe=tuned", "--desc=hof+net,hof+timestamp-cnn"]
    benchmark("custom", tmp_path, "--root", manifest, *options)
    assert pd.read_csv(tmp_path / "map.csv")["accuracy"].min() > 80
    assert set(pd.read_csv(tmp_path / "fps.csv")["stream"]) == {"rgb", "events", "all"}


def test_without_torch_net_is_one_line_with_the_remedy(manifest):
    hide = "import sys; sys.modules['torch'] = sys.modules['timm'] = None;"
    code = hide + "from mfhodg.cli.main import main; main()"
    words = "extract", manifest.parent / "wipe/1.avi", "--desc", "net", "--format", "text"
    result = subprocess.run([sys.executable, "-c", code, *words], cwd=CHECKOUT, capture_output=True)
    (line,) = result.stderr.decode().splitlines()
    assert 'pip install ".[cnn]"' in line


def test_net_settings_are_checked():
    with pytest.raises(mfhodg.InputError, match="net.per_second"):
        NetParams(per_second=0)
