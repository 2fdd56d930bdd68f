"""A model meets other sizes, rates and surroundings. All footage is generated."""

import cv2
import numpy as np
import pytest

from mfhodg import ActionClassifier, Clip, InputError
from mfhodg._channels import passes_of
from mfhodg._recipes import recipe_of
from mfhodg.benchmarks._command import DEMO_CNN
from mfhodg.datasets.demo._footage import film, short_clip
from mfhodg.datasets.frames._writing import write_video
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._training import Trainer
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner

SMALL = {"fisher.components": 8, "fisher.samples": 2000, "view.copies": 0}
# Depth's levels follow the median of a sample of its pixels, which moves a little with the size.
RESIZED = 0.03
LABELS = [0, 1] * 3


def doubled(frames, axes):
    for axis in axes:
        frames = frames.repeat(2, axis)
    return frames


def fitted(clips, desc="hof+hodg", recipe="tuned", **settings):
    return ActionClassifier(desc, recipe, SMALL | settings, n_jobs=1).fit(clips, LABELS)


@pytest.fixture(scope="module")
def takes():
    rng = np.random.default_rng(0)
    return [short_clip(action, rng) for action in [*LABELS, 1]]


@pytest.fixture(scope="module")
def model(takes):
    return fitted([Clip(*take, fps=25) for take in takes[:-1]])


@pytest.fixture(scope="module")
def scores(model, takes):
    return model.class_scores(Clip(*takes[-1], fps=25))


def test_the_file_keeps_the_working_size_and_rate(model, tmp_path):
    model.save(tmp_path / "model.npz")
    view = ActionClassifier.load(tmp_path / "model.npz").model_.recipe.view
    assert (view.rgb_side_px, view.depth_side_px, view.rgb_fps, view.depth_fps) == (96, 96, 25, 25)


def test_twice_the_size_or_rate_gives_the_same_scores(model, takes, scores):
    larger = [doubled(stream, (1, 2)) for stream in takes[-1]]
    quicker = [doubled(stream, (0,)) for stream in takes[-1]]
    times_s = 1e9 + np.arange(len(quicker[0])) / 50
    clips = [Clip(*larger), Clip(*quicker, fps=50), Clip(*quicker, times_s=times_s)]
    np.testing.assert_allclose(model.class_scores(clips), scores.repeat(3, 0), atol=RESIZED)
    np.testing.assert_allclose(model.class_scores(clips[1:]), scores.repeat(2, 0), atol=1e-6)


def test_rgb_of_twice_the_size_gives_the_very_same_scores(takes):
    rgb_model = fitted([rgb for rgb, _ in takes[:-1]], "hof")
    rgb = takes[-1][0]
    np.testing.assert_array_equal(*rgb_model.class_scores([rgb, doubled(rgb, (1, 2))]))


def test_frames_without_a_rate_are_at_the_models(model, takes, scores):
    np.testing.assert_array_equal(model.class_scores(Clip(*takes[-1])), scores)


def test_half_the_rate_is_nearer_when_it_is_stated(model, takes, scores):
    slower = [stream[::2] for stream in takes[-1]]
    stated, unstated = model.class_scores([Clip(*slower, fps=12.5), Clip(*slower)])
    assert np.abs(stated - scores).max() < np.abs(unstated - scores).max()


def test_mixed_training_clips_give_the_model_of_alike_ones(takes, scores):
    clips = [Clip(*take, fps=25) for take in takes[:-1]]
    clips[0] = Clip(*(doubled(stream, (1, 2)) for stream in takes[0]), fps=25)
    clips[1] = Clip(*(doubled(stream, (0,)) for stream in takes[1]), fps=50)
    found = fitted(clips).class_scores(Clip(*takes[-1]))
    np.testing.assert_allclose(found, scores, atol=RESIZED)


def test_each_training_set_has_the_view_of_its_own_clips(takes):
    small = [Clip(rgb, fps=25) for rgb, _ in takes[:2]]
    large = [Clip(doubled(rgb, (1, 2)), fps=15) for rgb, _ in takes[2:6]]
    runner = Runner(Cache(), 1)
    inputs = Inputs(small + large, passes_of(["hof"], recipe_of("tuned", SMALL)), runner)
    trainings = [Training(np.arange(2), 0), Training(np.arange(2, 6), 0)]
    trainer = Trainer(inputs, trainings, Labels(np.arange(2), np.array(LABELS), [""] * 6), runner)
    models = [trainer.model("hof", t) for t in range(2)]
    views = [(one.recipe.view.rgb_side_px, one.recipe.view.rgb_fps) for one in models]
    assert views == [(96, 25), (192, 15)]
    found = trainer.scores("hof", [np.arange(2, 6), np.arange(2)])
    for one, clips, own in zip(models, (large, small), found, strict=True):
        np.testing.assert_allclose(one.scores(clips, runner).values, own, atol=1e-4)


def test_the_paper_recipe_has_no_working_view(takes):
    paper = fitted([Clip(rgb, fps=25) for rgb, _ in takes[:-1]], "hof", "paper")
    assert paper.model_.recipe.view == recipe_of("paper").view
    rgb = takes[-1][0]
    own, other = paper.class_scores([Clip(rgb, fps=25), Clip(rgb, fps=50)])
    np.testing.assert_array_equal(own, other)


def test_depth_alone_scores_the_same_whether_or_not_rgb_counts_its_frames(takes, tmp_path):
    depth_model = fitted([Clip(depth=depth) for _, depth in takes[:-1]], "hodg")
    rgb, depth = takes[-1]
    video = write_video(tmp_path / "rgb.avi", rgb, fps=15)
    alone, beside = depth_model.class_scores(
        [Clip(depth=depth), Clip(video, depth, end_frame=len(depth))]
    )
    np.testing.assert_array_equal(alone, beside)


def test_a_region_shuts_out_a_second_person(model, takes, scores):
    frames = len(takes[-1][0])
    pairs = zip(takes[0], takes[-1], strict=True)
    both = Clip(*(np.concatenate([np.resize(a, b.shape)[:frames], b], axis=2) for a, b in pairs))
    assert np.abs(model.class_scores(both) - scores).max() > 0.1
    found = model.class_scores(both, settings={"view.region": (0.5, 0, 1, 1)})
    np.testing.assert_allclose(found, scores, atol=1e-5)


def test_a_range_is_stored_and_shuts_out_what_is_behind(takes, tmp_path):
    settings = {"view.depth_range": "0,1280"}
    fitted([Clip(depth=d) for _, d in takes[:-1]], "hodg", **settings).save(tmp_path / "m.npz")
    loaded = ActionClassifier.load(tmp_path / "m.npz")
    depth = takes[-1][1]
    corridor = np.random.default_rng(0).integers(2000, 5000, depth.shape).astype(np.uint16)
    clips = [Clip(depth=depth), Clip(depth=np.where(depth > 1280, corridor, depth))]
    np.testing.assert_array_equal(*loaded.class_scores(clips))
    assert not np.allclose(*loaded.class_scores(clips, settings={"view.depth_range": ""}))


def test_a_range_in_the_wrong_unit_is_warned_of(model, takes, caplog):
    model.class_scores(Clip(*takes[-1]), settings={"view.depth_range": "0.5,3"})
    assert "view.depth_range" in caplog.text


@pytest.mark.parametrize(
    "clip, settings, cause",
    [
        ({}, {"view.region": "0,0,0.1,0.1"}, "Widen view.region"),
        ({}, {"view.rgb_fps": 10}, "training fixed it"),
        ({}, {"view.cut_out": "auto"}, "Give yes or no"),
        ({"fps": 0.025}, {}, "too far from the working rate"),
        ({"times_s": [0, 1, 2]}, {}, "3 times_s for"),
        ({"times_s": [0, 1, 1]}, {}, "do not rise"),
        ({"times_s": ["a"]}, {}, "not a list of numbers"),
    ],
)
def test_what_cannot_be_seen_is_refused(model, takes, clip, settings, cause):
    with pytest.raises(InputError, match=cause):
        model.class_scores(Clip(*takes[-1], **clip), settings=settings)


def test_a_range_without_depth_is_refused(takes):
    with pytest.raises(InputError, match="no depth is read"):
        fitted([rgb for rgb, _ in takes[:-1]], "hof", **{"view.depth_range": "1,2"})


@pytest.fixture(scope="module")
def recording():
    script = [(None, 30), (1, 50), (None, 30)]
    return [np.stack(own) for own in zip(*film(script, np.random.default_rng(1)), strict=True)]


def test_a_timeline_has_the_same_seconds_on_another_camera(model, recording):
    other = [doubled(stream, (0, 1, 2)) for stream in recording]
    own = model.timeline(Clip(*recording, start_s=0.4, fps=25)).segments
    found = model.timeline(Clip(*other, start_s=0.4, fps=50)).segments
    assert "1" in [str(segment.label) for segment in own]
    assert [(s.label, s.start_frame) for s in found] == [(s.label, 2 * s.start_frame) for s in own]
    assert [s.end_s for s in found] == pytest.approx([s.end_s for s in own])


def test_live_scores_are_the_same_on_another_camera(model, recording):
    own = model.live()
    other = model.live(fps=50)
    for rgb, depth in zip(*(stream[:70] for stream in recording), strict=True):
        own.push(rgb, depth)
        larger = [cv2.resize(one, None, fx=2, fy=2, interpolation=0) for one in (rgb, depth)]
        other.push(*larger)
        other.push(*larger)
    assert own.end_frame > 0
    np.testing.assert_allclose(other.scores, own.scores, atol=RESIZED)


@pytest.mark.parametrize("desc", ["hof", "timestamp-cnn"])
def test_a_region_shuts_out_events(desc):
    if "cnn" in desc:
        pytest.importorskip("timm")
    rng = np.random.default_rng(0)
    clips = [Clip(events=bar_events(label, 0, rng)) for label in LABELS]
    settings = DEMO_CNN | {"cnn.epochs": 1, "events.sensor_px": (128, 64), "motion.steady": False}
    model = fitted(clips, desc, **settings, **{"view.region": "0,0,0.5,1"})
    both = np.concatenate([clips[0].events, bar_events(1, 64, rng)])
    pair = [clips[0], Clip(events=both[np.argsort(both["t"], kind="stable")])]
    np.testing.assert_allclose(*model.class_scores(pair), atol=1e-6)
    assert not np.allclose(*model.class_scores(pair, settings={"view.region": ""}), atol=1e-5)


def bar_events(axis, left, rng):
    """A bar sweeps along x or y of the 64 px square at `left`, in a second."""
    times = np.linspace(0, 1e6, 20_000)
    places = np.stack([times / 1e6 * 63, rng.integers(64, size=len(times))])
    events = np.zeros(len(times), [("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "i1")])
    events["x"] = places[axis] + left
    events["y"] = places[1 - axis]
    events["t"] = times
    events["p"] = 1
    return events
