import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold

import mfhodg
from mfhodg import ActionClassifier, Clip, InputError
from mfhodg.datasets.frames._sources import read_pictures
from mfhodg.encoding._vocabulary import normalised
from mfhodg.runtime._arrays import read_arrays, to_json, write_arrays

SMALL = {"fisher.components": 8, "fisher.samples": 2000}


@pytest.fixture
def unseen(examples):
    return [e.clip for e in examples if e.group == "p6"]


def test_it_names_the_actions_of_a_new_person(classifier, unseen):
    assert classifier.model_.desc == "mf+hodg+dflow"
    assert classifier.predict(unseen).tolist() == ["wipe", "chop", "stir"]
    shares = classifier.predict_proba(unseen)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (classifier.classes_[shares.argmax(axis=1)] == classifier.predict(unseen)).all()


def test_a_segment_scores_the_descriptors_whose_middle_it_holds(classifier, untrimmed):
    found, head = (
        mfhodg.extract(*untrimmed, "mf+hodg+dflow", recipe="tuned"),
        classifier.model_.head.readout,
    )
    wanted = head.biases.copy()
    for name, encoder in head.encoders.items():
        vocabulary = encoder.vocabulary
        stats = vocabulary.accumulate(
            found[name].values[found[name].points[:, 2] < 90], vocabulary.empty()
        )
        wanted += normalised(vocabulary.gradient(stats)) @ head.matrices[name]
    scores = classifier.decision_function([Clip(*untrimmed, end_frame=90)])
    np.testing.assert_allclose(scores[0], wanted, atol=1e-3)


def test_a_clip_without_motion_gets_flat_probabilities(classifier):
    still = Clip(np.full((3, 96, 128), 9, np.uint8), np.full((3, 96, 128), 900, np.uint16))
    np.testing.assert_allclose(classifier.predict_proba([still]), 1 / 3)


def test_grid_search_by_group_on_plain_paths(examples):
    paths, labels, groups = zip(*((e.clip.rgb, e.label, e.group) for e in examples), strict=True)
    estimator = ActionClassifier("hof", settings=SMALL, n_jobs=1)
    search = GridSearchCV(estimator, {"svm__c": [0.1, 10]}, cv=GroupKFold(2), error_score="raise")
    best = search.fit(list(paths), list(labels), groups=groups).best_estimator_
    assert search.best_score_ > 0.8 and best.model_.recipe.svm.c == search.best_params_["svm__c"]
    with pytest.raises(NotFittedError):
        clone(best).predict(paths)


def test_two_classes_give_one_score_and_keep_their_type(examples):
    paths, labels = [e.clip.rgb for e in examples[:12]], [7] * 6 + [3] * 6
    model = ActionClassifier("hof", "paper", SMALL, n_jobs=1).fit(paths, labels)
    assert (model.decision_function(paths) > 0).tolist() == [True] * 6 + [False] * 6
    assert model.predict(paths).tolist() == labels


def test_solving_from_disk_equals_solving_by_gram_matrices(examples, unseen):
    clips, labels = [e.clip for e in examples], [e.label for e in examples]
    models = [
        ActionClassifier("mf", settings=SMALL | {"svm.max_gram_clips": limit}, n_jobs=1)
        for limit in (6000, 5)
    ]
    scores = [model.fit(clips, labels).decision_function(unseen) for model in models]
    np.testing.assert_allclose(*scores, atol=0.02)


def test_streams_may_differ_in_size_and_rate(classifier, untrimmed):
    coarse = np.load(untrimmed[1])[::2, 8:-8, 8:-8]
    clips = [Clip(untrimmed[0], coarse, None, a, a + 50) for a in (45, 105)]
    assert classifier.predict(clips).tolist() == ["chop", "wipe"]


def test_a_model_file_is_whole_or_refused(classifier, unseen, tmp_path):
    classifier.save(path := tmp_path / "model.npz")
    loaded = ActionClassifier.load(path)
    np.testing.assert_array_equal(loaded.predict_proba(unseen), classifier.predict_proba(unseen))
    arrays, data = read_arrays(path), path.read_bytes()
    for damaged in (data[: len(data) // 2], data[:9000] + b"????" + data[9004:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            ActionClassifier.load(path)
    np.savez(path, **arrays | {"biases": np.array([None])})
    with pytest.raises(InputError, match="no mfhodg model"):
        ActionClassifier.load(path)
    header = json.loads(str(arrays["header"]))
    write_arrays(path, arrays | {"header": to_json(header | {"version": 99})})
    with pytest.raises(InputError, match="Upgrade"):
        ActionClassifier.load(path)


def test_the_timeline_finds_actions_and_rests(classifier, untrimmed):
    segments = classifier.timeline(Clip(*untrimmed)).segments
    assert [s.label for s in segments] == ["background", "chop", "wipe", "background"]
    np.testing.assert_allclose([s.end_frame for s in segments], [40, 100, 160, 210], atol=8)


def test_a_window_scores_as_the_clip_of_its_frames(classifier, untrimmed):
    timeline, length = classifier.timeline(Clip(*untrimmed)), classifier.live().window_frames
    clip = Clip(*untrimmed, None, 120 - length, 120)
    found = timeline.scores[timeline.end_frames == 120]
    np.testing.assert_allclose(found, classifier.decision_function([clip]), atol=0.1)


def test_live_scores_equal_the_timeline(classifier, untrimmed):
    timeline, live = classifier.timeline(Clip(*untrimmed)), classifier.live()
    wanted, labels = dict(zip(timeline.end_frames, timeline.scores, strict=True)), []
    frames = zip(read_pictures(untrimmed[0], depth=False), np.load(untrimmed[1]), strict=True)
    for (_, picture), depth in frames:
        scores = live.push(picture.colour(), depth)
        labels.append(live.label)
        assert live.frames - live.end_frame <= live.delay_frames
        if live.end_frame:
            np.testing.assert_allclose(scores, wanted[live.end_frame], atol=0.05)
    assert [labels[k] for k in (30, 100, 160, 209)] == ["background", "chop", "wipe", "background"]
    with pytest.raises(InputError, match="size changes"):
        live.push(picture.pixels[:64], depth)


def test_a_missing_stream_is_named(classifier, unseen):
    with pytest.raises(InputError, match="no depth stream"):
        classifier.predict([replace(unseen[0], depth=None)])
