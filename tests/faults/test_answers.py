"""A score rests on the clip's own frames, of the right stream, and on nothing else."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, GroupKFold

import mfhodg
from mfhodg import ActionClassifier, Clip, InputError
from mfhodg.datasets.demo._events import orbiting_discs
from mfhodg.datasets.frames._writing import write_video
from tests.commands import errors, run
from tests.faults.own_data import ACTIONS, TAKES, footage, predicted, scored, table, trained
from tests.takes import write_tracks

SETTINGS = {"fisher.components": 8, "fisher.samples": 2000}


def loaded(path):
    return ActionClassifier.load(path).set_params(n_jobs=1)


@pytest.fixture
def depth_files():
    """One depth recording, in each of several forms."""
    _, depth = footage([(2, 44)])
    np.save("depth.npy", depth)
    np.savez("depth.npz", depth=depth)
    write_video(Path("depth.mkv"), depth, "ffv1", pix_fmt="gray16le")
    Path("depth").mkdir()
    for number, image in enumerate(depth):
        cv2.imwrite(f"depth/{number}.png", image)
    return ["depth.npy", "depth.npz", "depth.mkv", "depth"]


def test_an_rgb_model_refuses_depth_and_events_by_name(model, depth_files):
    Path("events.csv").write_text("x,y,t,p\n1,1,0,1\n100,100,900000,1\n")
    lines = errors("predict", model, *depth_files, "events.csv")
    for name, line in zip([*depth_files, "events.csv"], lines, strict=True):
        assert f"{name}: it has no rgb stream, only {Path(name).stem}" in line
    for name in depth_files:
        with pytest.raises(InputError, match="depth"):
            loaded(model).predict([Clip(rgb=name)])


def test_a_depth_model_refuses_colour_and_a_fused_one_names_what_is_missing(model_of):
    assert "colour" in errors("predict", model_of("hodg"), "clips/wipe/1.avi")[0]
    assert "no rgb stream" in errors("predict", model_of("hof+hodg"), "clips/wipe/1.npy")[0]


def test_extract_names_the_stream_that_it_cannot_describe():
    Path("events.csv").write_text("x,y,t,p\n1,1,0,1\n100,100,900000,1\n")
    assert "only events" in errors("extract", "events.csv", "-o", "out.npz")[0]


@pytest.mark.floors
def test_python_takes_what_the_command_line_takes(model_of, depth_files):
    depth = np.load("depth.npy")
    write_video(Path("grey.avi"), (depth // 8).astype(np.uint8))
    files = [*depth_files, "grey.avi"]
    answers = predicted(model_of("hodg"), *files)
    wanted = np.array([list(answer["scores"].values()) for answer in answers])
    classifier = loaded(model_of("hodg"))
    np.testing.assert_allclose(classifier.class_scores(pd.Series(files)), wanted, atol=1e-5)
    whole = Clip(depth=depth, start_frame=0.0, end_frame=np.float64(44))
    for given in ("depth.npy", depth, [depth], depth[None], np.array(files[:1]), whole):
        np.testing.assert_allclose(classifier.class_scores(given), wanted[:1], atol=1e-5)


@pytest.mark.parametrize("given", [None, 3, [None], [("a.avi", "a.npy")], [np.zeros(3)], [""]])
def test_what_is_no_recording_is_an_input_error(model, given):
    with pytest.raises(InputError):
        loaded(model).predict(given)


def test_where_nothing_moves_no_class_is_named(model):
    np.save("black.npy", np.zeros((40, 96, 128), np.uint8))
    (answer,) = predicted(model, "black.npy")
    assert answer["label"] == "nothing moves"
    np.testing.assert_allclose(loaded(model).predict_proba("black.npy"), 1 / 3)


@pytest.mark.parametrize("recipe", ["paper", "tuned"])
def test_a_still_class_can_be_learnt(recipe):
    for seed in range(4):
        write_video(Path(f"{seed}.avi"), footage([(None, 30)], seed)[0])
    rows = [f"clips/{a}/{n}.avi,{a}" for a, n in TAKES[:12]]
    rows += [f"{seed}.avi,idle" for seed in range(3)]
    trained(table("rgb,label", rows), "--recipe", recipe, "--set", "protocol.folds=2")
    answers = predicted("model.npz", "3.avi", "clips/wipe/1.avi")
    assert [answer["label"] for answer in answers] == ["idle", "wipe"]


@pytest.mark.parametrize("desc", ["hof+hodg+dflow", "dt-hof"])
def test_nothing_after_the_observed_share_changes_a_score(desc):
    """Depth has half of RGB's frames, and the two test clips differ only in their second half."""
    rows = [f"clips/{a}/{n}.avi,clips/{a}/{n}.npy,{a},train" for a, n in TAKES if n < 3]
    for name, seed in (("a", 1), ("b", 2)):
        pairs = zip(footage([(0, 40)]), footage([(seed, 40)], seed), strict=True)
        rgb, depth = (np.concatenate(pair) for pair in pairs)
        write_video(Path(f"{name}.avi"), rgb)
        np.save(f"{name}.npy", depth[::2])
        rows.append(f"{name}.avi,{name}.npy,{ACTIONS[seed]},test")
    data = table("rgb,depth,label,split", rows)
    scores = scored(data, "--desc", desc, "--sweep", "evaluation.observed=0.5,0.6")
    early, later = scores.filter(like="score:").to_numpy().reshape(2, 2, 3)
    assert np.ptp(early[0]) > 0.01
    np.testing.assert_allclose(*early, atol=1e-5)
    assert np.abs(later[0] - later[1]).max() > 1e-3


@pytest.mark.parametrize("desc", ["hof", "hodg+dflow", "dt-hof"])
def test_a_clip_scores_the_same_alone_and_with_others(model_of, desc):
    streams = "clips/wipe/1.avi", "clips/wipe/1.npy"
    bounds = (0, 14), (14, 28), (5, 33), (21, None), (0, None)
    clips = [Clip(*streams, start_frame=start, end_frame=end) for start, end in bounds]
    classifier = loaded(model_of(desc))
    alone = np.vstack([classifier.class_scores(clip) for clip in clips])
    np.testing.assert_allclose(classifier.class_scores(clips), alone, atol=1e-5)


def test_threads_may_share_a_model(model):
    classifier = loaded(model).set_params(cache="cache")
    files = [f"clips/{a}/{n}.avi" for a, n in TAKES[::3]] * 2
    with ThreadPoolExecutor(4) as pool:
        scores = np.vstack(list(pool.map(classifier.class_scores, files)))
    np.testing.assert_allclose(scores, loaded(model).class_scores(files), atol=1e-5)


def test_an_action_anywhere_in_a_long_clip_is_learnt():
    clips = [footage([(None, 70), (n % 2, 25), (None, 205)], n)[0] for n in range(4)]
    classifier = ActionClassifier("hof", "paper", SETTINGS, n_jobs=1).fit(clips, list("abab"))
    assert classifier.predict(["clips/wipe/1.avi", "clips/chop/1.avi"]).tolist() == ["a", "b"]


@pytest.mark.floors
def test_the_clips_of_one_event_camera_share_a_size():
    """Each file's own events would suggest another sensor."""
    rng = np.random.default_rng(0)
    rows = []
    for n in range(6):
        size = [(128, 128), (240, 180)][n > 3]
        orbit = (0.5, 0.5, 0.3 * (n % 2), 0.3 * (1 - n % 2))
        np.save(f"{n}.npy", orbiting_discs([orbit], size, 0, 1_000_000, rng))
        rows.append(f"{n}.npy,c{n % 2}")
    for settings, size in (((), "240x180"), (("--set", "events.sensor_px=346,260"), "346x260")):
        trained(table("events,label", rows), "--set", "protocol.folds=2", *settings)
        about = run("info", "model.npz")
        assert size in about
        assert "128x128" not in about
        assert predicted("model.npz", "0.npy") == predicted("model.npz", "0.npy", "5.npy")[:1]


@pytest.mark.floors
def test_a_search_hands_the_groups_on_to_fit(examples):
    clips, labels, groups = zip(*((e.clip, e.label, e.group) for e in examples), strict=True)
    classifier = ActionClassifier("hof", "paper", SETTINGS, n_jobs=1)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(classifier, {"svm__c": [1]}, cv=GroupKFold(2))
        search.fit(clips, labels, groups=groups).best_estimator_.save("model.npz")
    assert loaded("model.npz").model_.trained_on["groups"] == 6


def test_flow_is_per_tick_across_dropped_frames(home):
    noise = np.random.default_rng(0).random((200, 300), np.float32)
    texture = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)
    colour = np.dstack([texture.astype(np.uint8)] * 3)
    kept = [tick for tick in range(40) if tick % 10 < 7]
    frames = {tick: np.roll(colour, (tick, 3 * tick), (0, 1))[:96, :128] for tick in kept}
    path = write_tracks(home / "gaps.avi", {"": ("mpeg4", "yuv420p", frames)})
    fields = list(mfhodg.motion_fields(path))
    assert len(fields) == len(kept)
    flows = [np.median(field.flow_px.reshape(-1, 2), axis=0) for field in fields[1:]]
    np.testing.assert_allclose(flows, [(3, 1)] * len(flows), atol=0.3)
