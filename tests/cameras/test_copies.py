"""Copies of training clips: where they go, and what never counts them."""

from dataclasses import replace

import numpy as np
import pytest

from mfhodg import Clip, FrameMethod
from mfhodg._channels import Pass, passes_of
from mfhodg._recipes import recipe_of
from mfhodg.datasets.demo._footage import short_clip
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.encoding._svm import fit_dual
from mfhodg.pipeline._describe import describe
from mfhodg.pipeline._encoded import Encoded
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._training import Trainer
from mfhodg.pipeline.cameras._copies import Copier, Copy
from mfhodg.pipeline.cameras._copying import with_copies
from mfhodg.pipeline.heads._svm_fit import DiskFit, GramFit
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner

SMALL = {"fisher.components": 8, "fisher.samples": 2000, "view.copies": 2}
LABELS = Labels(np.arange(2), np.array([0, 1] * 4), list("aabbccdd"))
TAUGHT = Training(np.arange(6), 0)
PLAIN = Copy(number=1, seed=0, zoom=1.0, shake=0.0, step=1)


@pytest.fixture(scope="module")
def clips():
    rng = np.random.default_rng(0)
    return [Clip(depth=short_clip(code, rng)[1]) for code in LABELS.codes]


def inputs_of(clips, desc="hodg", **settings):
    passes = passes_of([desc], recipe_of("tuned", SMALL | settings))
    return Inputs(clips, passes, Runner(Cache(), 1))


def trainer_of(clips, **settings):
    return Trainer(inputs_of(clips, **settings), [TAUGHT], LABELS, Runner(Cache(), 1))


def test_a_copy_is_only_in_the_training_sets_of_its_original(clips):
    inputs = inputs_of(clips)
    given = [Training(np.arange(4), 0), Training(np.arange(2, 6), 0)]
    more, trainings = with_copies(inputs, inputs.passes, given)
    assert len(more) == 8 + 2 * 6
    for training in trainings:
        assert sorted(training.copies.values()) == training.clips.repeat(2).tolist()
        for copy, original in training.copies.items():
            assert more.placements[copy].clip is more.placements[original].clip


def test_copies_do_not_read_their_recording_again(clips):
    inputs = inputs_of(clips)
    more, _ = with_copies(inputs, inputs.passes, [TAUGHT])
    assert len(more.recordings(inputs.passes[0])) == len(clips)


def test_large_training_sets_and_features_get_none(clips):
    large = inputs_of(clips, **{"view.max_copied_clips": 5})
    features = inputs_of([Clip(features=np.full(3, k + 1.0)) for k in range(8)], "features")
    for inputs in (large, features):
        more, (training,) = with_copies(inputs, inputs.passes, [TAUGHT])
        assert len(more) == 8 and not training.copies


def test_test_clips_have_no_say_in_the_model(clips):
    others = [*clips[:6], Clip(depth=clips[0].depth[:, ::-1, :100]), clips[6]]
    heads = [trainer_of(own).model("hodg", 0).head for own in (clips, others)]
    np.testing.assert_allclose(*(head.readout.matrices["hodg"] for head in heads), atol=1e-5)


def test_copies_change_the_weights_but_no_count(clips):
    trainers = [trainer_of(clips), trainer_of(clips, **{"view.copies": 0})]
    copied, plain = (trainer.model("hodg", 0) for trainer in trainers)
    assert not np.allclose(copied.head.readout.biases, plain.head.readout.biases)
    assert copied.trained_on == plain.trained_on
    assert copied.head.calibration.clip_frames == plain.head.calibration.clip_frames
    assert trainers[0].motion() == trainers[1].motion()


@pytest.mark.parametrize("solver", [GramFit, DiskFit])
def test_inner_folds_hold_out_a_clip_with_its_copies(clips, solver):
    inputs = inputs_of(clips)
    more, trainings = with_copies(inputs, inputs.passes, [TAUGHT])
    encoded = Encoded(more, inputs.passes, trainings, Runner(Cache(), 1))
    encoded.vectors(["hodg"])
    found = solver(encoded, ["hodg"], 0, LABELS).held_out_scores()
    originals = dict(enumerate(range(6))) | trainings[0].copies
    gram = encoded.gram("hodg", 0, np.arange(len(more)))
    assert len(found) == 6
    for clip in range(6):
        kept = [k for k, own in originals.items() if LABELS.groups[own] != LABELS.groups[clip]]
        targets = LABELS.targets(np.array([originals[k] for k in kept]))
        dual, biases = fit_dual(gram[np.ix_(kept, kept)], targets, inputs.recipe.svm)
        np.testing.assert_allclose(found[clip], gram[clip, kept] @ dual + biases, atol=1e-3)


def cut_out():
    depth = np.zeros((100, 200), np.uint16)
    depth[30:70, 80:120] = 2000
    return depth


def test_a_copy_zooms_about_the_centre():
    depth = cut_out()
    seen = Copier(replace(PLAIN, zoom=0.5), depth=True)(Picture(depth), 0).pixels
    rows, cols = np.nonzero(seen)
    assert (rows.min(), rows.max(), cols.min(), cols.max()) == (40, 59, 90, 109)


def test_a_shaken_copy_moves_by_its_share_of_the_width():
    depth = cut_out()
    copier = Copier(replace(PLAIN, shake=0.02), depth=True)
    lefts = [np.nonzero(copier(Picture(depth), tick).pixels)[1].min() for tick in range(200)]
    assert np.std(lefts) == pytest.approx(4 / np.sqrt(2), rel=0.2)


def test_a_method_of_single_pictures_does_not_describe_copies(clips):
    seen = []

    class Mean(FrameMethod):
        channels = {"mean": "depth"}

        def width(self, channel):
            return 1

        def describe(self, picture):
            seen.append(picture)
            return {"mean": picture.pixels.mean(keepdims=True)}

    inputs = inputs_of(clips)
    more, _ = with_copies(inputs, inputs.passes, [TAUGHT])
    reading = Pass("depth", Mean(inputs.recipe), ("mean",))
    recording = more.recordings(reading)[0]
    numbers = [k for k, batch in describe(recording.reel, reading, recording.stretches) if batch]
    assert len(seen) == len(clips[0].depth)
    assert np.bincount(numbers).tolist() == [len(seen)] * 3
