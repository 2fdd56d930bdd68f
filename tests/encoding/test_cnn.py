import logging
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("timm")

import torch

from mfhodg.encoding.cnn._classifier import EventCnn
from mfhodg.encoding.cnn._params import CnnParams
from mfhodg.encoding.cnn._training import Trainer
from mfhodg.errors import InputError

SMALL = CnnParams("test_resnet", pretrained=False, input_px=32, epochs=12, batch=8, lr=3e-3)


@pytest.fixture(autouse=True)
def one_thread():
    """Threads only slow so small a network down."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def clips(seed, labels=("left", "right") * 8):
    """Read-only stacks of many sizes and lengths, bright on the side that the label names."""
    rng = np.random.default_rng(seed)
    stacks = []
    for index, label in enumerate(labels):
        stack = rng.integers(118, 138, (1 + index % 5, 20 + index % 3, 24), dtype=np.uint8)
        stack[:, :, slice(0, 8) if label == "left" else slice(16, 24)] = 250
        stack.flags.writeable = False
        stacks.append(stack)
    return stacks, list(labels)


@pytest.mark.parametrize("frozen", [False, True])
def test_learns_and_survives_storage(tmp_path, frozen):
    params = replace(SMALL, frozen=frozen)
    model = EventCnn(params).fit(*clips(0))
    stacks, labels = clips(1)
    assert model.predict(stacks).tolist() == labels
    np.savez(tmp_path / "model.npz", **model.to_arrays())
    with np.load(tmp_path / "model.npz") as arrays:
        loaded = EventCnn.from_arrays(replace(params, pretrained=True), arrays)
    np.testing.assert_array_equal(loaded.decision_function(stacks), model.decision_function(stacks))


def test_a_clip_scores_the_mean_of_its_chunks_whatever_shares_its_batch():
    model = EventCnn(replace(SMALL, epochs=2)).fit(*clips(0))
    stacks, _ = clips(1)
    alone = [
        model.decision_function([s[i : i + 3] for i in range(max(len(s) - 2, 1))]).mean(axis=0)
        for s in stacks
    ]
    np.testing.assert_allclose(model.decision_function(stacks), alone, atol=1e-5)


def test_a_flip_swaps_the_label():
    stacks, _ = clips(0, ["left"] * 15)
    grey = np.full((3, 20, 24), 128, np.uint8)
    model = EventCnn(SMALL, mirrored={"left": "right"})
    model.fit([*stacks, grey], ["left"] * 15 + ["right"])
    stacks, labels = clips(1)
    assert model.predict(stacks).tolist() == labels


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, caplog):
    params, (stacks, labels) = replace(SMALL, epochs=3, anneal=True), clips(0)
    expected = EventCnn(params).fit(stacks, labels).decision_function(stacks)
    model, save = EventCnn(params, checkpoint=tmp_path / "run.pt"), Trainer._save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_save", save_and_stop)
        model.fit(stacks, labels)
    with caplog.at_level(logging.INFO):
        model.fit(stacks, labels)
    assert "after epoch 1" in caplog.text
    assert "will take about" in caplog.text
    np.testing.assert_array_equal(model.decision_function(stacks), expected)


def test_foreign_and_damaged_checkpoints(tmp_path):
    params, path = replace(SMALL, epochs=1), tmp_path / "run.pt"
    EventCnn(params, checkpoint=path).fit(*clips(0))
    stacks, labels = clips(1)
    fresh, other = (EventCnn(params, checkpoint=c).fit(stacks, labels) for c in (None, path))
    np.testing.assert_array_equal(fresh.decision_function(stacks), other.decision_function(stacks))
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match="checkpoint"):
        other.fit(stacks, labels)


def test_embeddings_stand_in_for_stacks():
    params, (stacks, labels) = replace(SMALL, frozen=True), clips(0)
    embedder = EventCnn(params, random_state=5)
    features = [embedder.embed(stack) for stack in stacks]
    assert [len(chunks) for chunks in features[:5]] == [1, 1, 1, 2, 3]
    assert features[0].dtype == np.float32
    np.testing.assert_array_equal(
        EventCnn(params).fit(features, labels).decision_function(features),
        EventCnn(params).fit(stacks, labels).decision_function(stacks),
    )


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="no_such_net"):
        EventCnn(replace(SMALL, backbone="no_such_net")).fit(*clips(0))
    with pytest.raises(InputError, match="cnn.epochs"):
        CnnParams(epochs=0)
