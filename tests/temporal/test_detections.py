"""Timelines and live detections, on generated footage."""

import tracemalloc
from functools import cache

import numpy as np
import pytest

import mfhodg
from mfhodg import ActionClassifier, Clip, InputError
from mfhodg.benchmarks._command import DEMO_CNN
from mfhodg.datasets.demo._events import orbiting_discs
from mfhodg.datasets.demo._footage import film
from mfhodg.datasets.events._recording import cut
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner
from mfhodg.temporal._timeline import traces_of
from tests.commands import CHECKOUT

WIPE, CHOP, STIR, PUSH = 0, 1, 2, 5
NAMES = {WIPE: "wipe", CHOP: "chop", STIR: "stir"}
REPEATS = ((None, 20), (CHOP, 40), (None, 16), (CHOP, 40), (None, 16), (CHOP, 40), (WIPE, 50))


@cache
def take(script, seed=3):
    rgb, depth = zip(*film(script, np.random.default_rng(seed)), strict=True)
    return np.array(rgb), np.array(depth)


def followed(live, rgb, depth):
    """Each detection, and the frame at which it came."""
    found = []
    for frames in zip(rgb, depth, strict=True):
        live.push(*frames)
        found += [(detection, live.frames) for detection in live.detections()]
    return found + [(detection, live.frames) for detection in live.finish()]


def labels_of(segments):
    return [one.label for one in segments if one.label != "background"]


def test_each_repeat_comes_once_and_soon_and_the_end_gives_the_last(classifier):
    live = classifier.live()
    found, frames = zip(*followed(live, *take(REPEATS)), strict=True)
    assert labels_of(found) == ["chop", "chop", "chop", "wipe"]
    bounds = [(one.start_frame, one.end_frame) for one in found]
    np.testing.assert_allclose(bounds, [(20, 60), (76, 116), (132, 172), (172, 222)], atol=8)
    assert frames[0] - 60 <= 24 and frames[-1] == 222
    assert all(one.probability > 0.5 and one.end_s == one.end_frame / 30 for one in found)
    assert live.finish() == live.detections() == []
    with pytest.raises(InputError, match="finished"):
        live.push(*(frames[0] for frames in take(REPEATS)))


def test_a_stored_recording_gives_what_live_gives(classifier):
    wanted = [one for one, _ in followed(classifier.live(), *take(REPEATS))]
    (trace,) = traces_of(classifier.model_, [Clip(*take(REPEATS))], Runner(Cache(), 1))
    for one, other in zip(trace.detections(), wanted, strict=True):
        assert vars(one) == pytest.approx(vars(other), abs=1e-4)
    assert labels_of(trace.timeline().segments) == labels_of(wanted)


def test_activity_without_pauses_is_covered_whatever_its_lengths(classifier):
    script = ((WIPE, 30), (CHOP, 200), (STIR, 60), (WIPE, 90))
    segments = classifier.timeline(Clip(*take(script))).segments
    assert [one.label for one in segments] == ["wipe", "chop", "stir", "wipe"]
    np.testing.assert_allclose([one.end_frame for one in segments], [30, 230, 290, 380], atol=8)


def test_an_untaught_movement_is_background_unless_strictness_is_low(classifier):
    clip = Clip(*take(((PUSH, 50),)))
    taught = Clip(*take(((STIR, 50),)))
    assert classifier.is_background([clip, taught]).tolist() == [True, False]
    assert classifier.predict([clip])[0] in classifier.classes_
    assert labels_of(classifier.timeline(clip).segments) == []
    assert not classifier.is_background(clip, settings={"timeline.strictness": 0})
    strict = {"timeline.strictness": 5}
    assert labels_of(classifier.timeline(taught, settings=strict).segments) == []


def test_noise_and_drifting_exposure_are_rest(classifier):
    rgb, depth = take(((None, 150),))
    gains = 1 + 0.3 * np.sin(np.arange(150) / 15)[:, None, None, None]
    noise = np.random.default_rng(0).normal(0, 6, rgb.shape)
    live = classifier.live()
    for frames in zip((rgb * gains + noise).clip(0, 255).astype(np.uint8), depth, strict=True):
        live.push(*frames)
        assert live.label == "background"
    assert live.finish() == []


def test_one_take_of_each_class_is_enough():
    clips = [Clip(depth=take(((code, 45),), seed=code)[1]) for code in NAMES]
    model = ActionClassifier(n_jobs=1).fit(clips, list(NAMES.values()))
    assert model.predict_proba(Clip(depth=take(((CHOP, 45),), seed=9)[1])).max() > 0.7
    found = model.timeline(Clip(depth=take(REPEATS)[1])).segments
    assert labels_of(found) == ["chop", "chop", "chop", "wipe"]


@pytest.mark.parametrize("way", ["every other", "a gap", "twice as many", "jitter"])
def test_times_keep_detections_in_place(classifier, way):
    rgb, depth = take(((None, 60), (CHOP, 60), (None, 30)))
    places = {
        "every other": np.arange(0, 150, 2),
        "a gap": np.r_[:10, 50:150],
        "twice as many": np.arange(0, 150, 0.5),
        "jitter": np.arange(150) + np.random.default_rng(0).uniform(0, 0.4, 150),
    }
    live = classifier.live()
    for place in places[way]:
        live.push(rgb[int(place)], depth[int(place)], time_s=100 + place / 30)
    (found,) = live.finish()
    assert found.label == "chop"
    np.testing.assert_allclose([found.start_s, found.end_s], [102, 104], atol=0.3)
    np.testing.assert_allclose([found.start_frame, found.end_frame], [60, 120], atol=9)


def test_a_stated_rate_counts_the_cameras_own_frames(classifier):
    rgb, depth = (frames.repeat(2, axis=0) for frames in take(((None, 30), (CHOP, 50), (None, 9))))
    ((found, _),) = followed(classifier.live(fps=60), rgb, depth)
    np.testing.assert_allclose([found.start_frame, found.end_frame], [60, 160], atol=16)


def test_bad_times_rates_and_streams_are_refused(classifier):
    rgb, depth = take(REPEATS)
    live = classifier.live()
    live.push(rgb[0], depth[0], time_s=10)
    for time_s in (np.nan, 0, 1e9):
        with pytest.raises(InputError, match="time_s"):
            live.push(rgb[1], depth[1], time_s=time_s)
    with pytest.raises(InputError, match="reads frames"):
        live.push(events=np.empty(0))
    with pytest.raises(InputError, match="frame rate"):
        classifier.live(fps=0)


def test_memory_does_not_grow(classifier):
    live = classifier.live()
    held = []
    tracemalloc.start()
    for _ in range(4):
        for frames in zip(*(own[:76] for own in take(REPEATS)), strict=True):
            live.push(*frames)
        live.detections()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[3] < held[1] + 100_000


def test_a_saved_model_detects_the_same(classifier, tmp_path):
    classifier.save(tmp_path / "model.npz")
    loaded = ActionClassifier.load(tmp_path / "model.npz")
    assert followed(loaded.live(), *take(REPEATS)) == followed(classifier.live(), *take(REPEATS))


def test_a_model_of_the_first_release_detects_too():
    model = ActionClassifier.load(CHECKOUT / "tests/released/tuned.npz")
    found = [one for one, _ in followed(model.live(), *take(REPEATS))]
    assert labels_of(found) == ["chop", "chop", "chop", "wipe"]


ORBITS = {"across": (0.5, 0.5, 0.3, 0), "down": (0.5, 0.5, 0, 0.3)}


def orbit(label, start_s, end_s, rng):
    return orbiting_discs([ORBITS[label]], (128, 128), start_s * 10**6, end_s * 10**6, rng)


@pytest.mark.parametrize("desc", ["timestamp-cnn", "mf"])
def test_events_are_followed_as_they_come(desc):
    if desc != "mf":
        pytest.importorskip("timm")
    rng = np.random.default_rng(0)
    labels = list(ORBITS) * 4
    clips = [Clip(events=orbit(label, 0, 2, rng)) for label in labels]
    model = ActionClassifier(desc, settings=DEMO_CNN, n_jobs=1).fit(clips, labels)
    events = np.concatenate([orbit("down", 5, 8, rng), orbit("across", 10, 13, rng)])
    live = model.live()
    for start_us in range(0, 16_000_000, 130_000):
        end_us = start_us + 130_000
        live.push(events=cut(events, start_us, end_us), time_s=end_us / 1e6)
    timeline = [s for s in model.timeline(Clip(events=events)).segments if s.label != "background"]
    for found in (live.detections(), timeline):
        assert labels_of(found) == ["down", "across"]
        seconds = [(one.start_s, one.end_s) for one in found]
        np.testing.assert_allclose(seconds, [(0, 3), (5, 8)], atol=0.5)
    with pytest.raises(InputError, match="back in time"):
        live.push(events=events[:10])


def test_a_method_of_a_few_pictures_a_second_is_followed(examples):
    class Spread(mfhodg.FrameMethod):
        """How far the ball is from the middle."""

        channels = {"spread": "depth"}
        per_second = 3

        def width(self, channel):
            return 2

        def pooling(self, channel):
            return mfhodg.MeanPooling()

        def describe(self, picture):
            rows, columns = np.nonzero((picture.pixels > 0) & (picture.pixels < 1250))
            return {"spread": np.abs([[rows.mean() - 48, columns.mean() - 64]])}

    mfhodg.register(Spread)
    clips = [example.clip for example in examples]
    labels = [example.label for example in examples]
    model = ActionClassifier("spread+dflow", n_jobs=1).fit(clips, labels)
    found = [one for one, _ in followed(model.live(), *take(REPEATS))]
    assert labels_of(found) == ["chop", "chop", "chop", "wipe"]
