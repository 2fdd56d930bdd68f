import logging
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("timm")

import torch

from mfhodg.encoding.cnn._classifier import classify, train
from mfhodg.encoding.cnn._network import Network
from mfhodg.encoding.cnn._params import CnnParams
from mfhodg.encoding.cnn._training import Trainer, TrainingSet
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
    return stacks, np.array([label == "right" for label in labels], int)


def trained(params, stacks, codes, mirrors=(-1, -1), checkpoint=None):
    data = TrainingSet(stacks, codes, np.array(mirrors)[codes])
    return train(data, 2, params, seed=0, checkpoint=checkpoint)


def scores(network, stacks):
    return classify(network, stacks, SMALL.batch)


def test_it_learns_and_survives_storage():
    network = trained(SMALL, *clips(0))
    stacks, codes = clips(1)
    assert scores(network, stacks).argmax(axis=1).tolist() == codes.tolist()
    loaded = Network.from_arrays(replace(SMALL.network, pretrained=True), 2, network.to_arrays())
    np.testing.assert_array_equal(scores(loaded, stacks), scores(network, stacks))


def test_a_clip_scores_the_mean_of_its_chunks_whatever_shares_its_batch():
    network = trained(replace(SMALL, epochs=2), *clips(0))
    stacks, _ = clips(1)
    alone = [
        scores(network, [s[i : i + 3] for i in range(max(len(s) - 2, 1))]).mean(axis=0)
        for s in stacks
    ]
    np.testing.assert_allclose(scores(network, stacks), alone, atol=1e-5)


def test_a_flip_swaps_the_label():
    stacks, codes = clips(0, ["left"] * 15)
    grey = np.full((3, 20, 24), 128, np.uint8)
    network = trained(SMALL, [*stacks, grey], np.append(codes, 1), mirrors=(1, -1))
    stacks, codes = clips(1)
    assert scores(network, stacks).argmax(axis=1).tolist() == codes.tolist()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, caplog):
    params = replace(SMALL, epochs=3, anneal=True)
    stacks, codes = clips(0)
    expected = scores(trained(params, stacks, codes), stacks)
    save = Trainer._save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_save", save_and_stop)
        trained(params, stacks, codes, checkpoint=tmp_path / "run.pt")
    with caplog.at_level(logging.INFO):
        network = trained(params, stacks, codes, checkpoint=tmp_path / "run.pt")
    assert "after epoch 1" in caplog.text
    assert "will take about" in caplog.text
    np.testing.assert_array_equal(scores(network, stacks), expected)


def test_foreign_and_damaged_checkpoints_are_passed_over(tmp_path):
    params = replace(SMALL, epochs=1)
    path = tmp_path / "run.pt"
    trained(params, *clips(0), checkpoint=path)
    stacks, codes = clips(1)
    fresh = scores(trained(params, stacks, codes), stacks)
    for _ in ("foreign", "damaged"):
        network = trained(params, stacks, codes, checkpoint=path)
        np.testing.assert_array_equal(scores(network, stacks), fresh)
        path.write_bytes(path.read_bytes()[:1000])


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="no_such_net"):
        trained(replace(SMALL, backbone="no_such_net"), *clips(0))
    with pytest.raises(InputError, match="cnn.epochs"):
        CnnParams(epochs=0)
