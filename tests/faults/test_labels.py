"""All that a user's labels say reaches the model, or is refused or named."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mfhodg
from mfhodg.datasets import custom
from tests.commands import errors, run
from tests.faults.own_data import ACTIONS, COMMANDS, TAKES, predicted, scored, table, trained

every_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
# A header, and how second `s` is written under it.
BOUNDS = {
    "start_frame;end_frame": lambda s: 30 * s,
    "start_s;end_s": lambda s: s,
    "Start (s);End (s)": lambda s: f"{s},00",
    "onset;offset": lambda s: f"00:0{s}.00",
    "start_us;end_us": lambda s: s * 10**6,
}


def stretches(sessions, header, spelling):
    rows = [
        f"{video};{ACTIONS[s % 3]};p{person};{spelling(s)};{spelling(s + 1)}"
        for person, video in enumerate(sessions)
        for s in range(6)
    ]
    return table(f"rgb;label;subject_id;{header}", rows)


def classes():
    return mfhodg.ActionClassifier.load("model.npz").classes_.tolist()


@pytest.mark.floors
def test_bounds_give_one_model_in_every_unit(sessions):
    scores = []
    for header, spelling in BOUNDS.items():
        assert "4 folds by group" in trained(stretches(sessions, header, spelling))
        scores.append(predicted("model.npz", "clips/stir/1.avi"))
    assert all(found == scores[0] for found in scores)


def test_frames_and_seconds_must_agree(sessions):
    header = "rgb,label,start_frame,end_frame,start_s,end_s"
    rows = [
        f"{video},{ACTIONS[s]},{30 * s},{30 * s + 30},{s},{s + 1}"
        for video in sessions
        for s in range(3)
    ]
    assert "trained on 12 clips" in trained(table(header, rows))
    rows[1] = f"{sessions[0]},chop,30,60,1.2,2.4"  # as if at 25 fps
    (line,) = errors(*COMMANDS["train"], table(header, rows))
    assert "frame 30 is at 1.000 s, not at 1.2 s" in line


def test_seconds_need_a_rate_where_frames_carry_no_times():
    rows = [f"clips/{a}/{n}.npy,{a},0.2,1" for a, n in TAKES]
    words = *COMMANDS["train"], "--desc", "hodg"
    assert "fps" in errors(*words, table("depth,label,start_s,end_s", rows))[0]
    rated = table("depth,label,start_s,end_s,fps", [f"{row},30" for row in rows])
    assert "trained on 18 clips" in run(*words, rated)


@every_command
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("start_frame,end_frame", "500,530"),
        ("start_frame,end_frame", "10,530"),
        ("start_s,end_s", "20,21"),
        ("start_s,end_s", "0.5,3"),
        ("start_s,end_s", "1,0.5"),
        ("start_us,end_us", "0,9000000"),
    ],
)
def test_bounds_outside_a_video_are_refused(command, header, cells):
    rows = [f"clips/{a}/{n}.avi,{a},," for a, n in TAKES[1:]]
    data = table(f"rgb,label,{header}", [f"clips/wipe/1.avi,wipe,{cells}", *rows])
    (line,) = errors(*command, data)
    assert "wipe/1.avi" in line or "line 2" in line


@pytest.mark.parametrize("cells", ["0,900000", "5900000,5000000", "7000000,8000000", "5000000,9e9"])
def test_bounds_outside_events_are_refused(cells):
    rng = np.random.default_rng(0)
    for k in range(4):
        x, y = rng.integers(0, 128, (2, 500))
        np.savez(f"{k}.npz", x=x, y=y, t=np.sort(rng.integers(5 * 10**6, 6 * 10**6, 500)))
    data = table("events,label,start_us,end_us", [f"{k}.npz,c{k % 2},{cells}" for k in range(4)])
    assert len(errors(*COMMANDS["train"], data)) == 4


@every_command
def test_a_harmless_column_is_named_once(command):
    rows = [f"clips/{a}/{n}.avi,{a},sunny" for a, n in TAKES]
    assert run(*command, table("rgb,label,weather", rows)).count("weather") == 1


def test_one_empty_cell_does_not_drop_a_stream_for_all():
    rows = [f"clips/{a}/{n}.avi,clips/{a}/{n}.npy,{a}" for a, n in TAKES[1:]]
    data = table("rgb,depth,label", ["clips/wipe/1.avi,,wipe", *rows])
    (line,) = errors("train", data, "-o", "model.npz", "--jobs", 1)
    assert "wipe/1.avi: it has no depth" in line


def test_class_folders_are_read_whole_and_results_may_lie_among_them():
    for action, n in TAKES:
        folder = Path("data", action.title() if n > 3 else action, "day 1" * (n % 2))
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"clips/{action}/{n}.avi", folder / (f"{n}.avi" if n > 1 else "first"))
    Path("data/wipe/notes.csv").write_text("clip,note\n1,ok\n")
    run(*COMMANDS["benchmark"], "data", "--out", "data/results")
    run(*COMMANDS["features"], "data", "-o", "data/features")
    text = trained("data")
    assert "trained on 18 clips of 3 classes" in text
    assert "not used: features, results, wipe/notes.csv" in text


@pytest.mark.floors
def test_background_is_one_class_in_any_case_and_labels_keep_their_letters():
    labels = {"wipe": "açaí", "chop": "sit→stand", "stir": "Background"}
    rows = [f"clips/{a}/{n}.avi,{labels[a]},10,34" for a, n in TAKES]
    trained(table("rgb,label,start_frame,end_frame", rows), "--background")
    assert classes() == ["açaí", "background", "sit→stand"]


def test_our_own_timeline_can_be_trained_on(home, model, sessions):
    run("predict", model, *sessions, "--timeline", "-o", "found.csv", "--jobs", 1)
    found = pd.read_csv("found.csv")
    examples = custom.load(home / "found.csv", custom.Protocol()).examples
    assert [example.clip.end_frame for example in examples] == found["end_frame"].tolist()
    assert f"trained on {len(found)} clips" in trained("found.csv")
    assert classes() == sorted(set(found["label"]))


def test_labels_that_mean_nothing_score_no_better_than_chance():
    rows = [f"clips/{a}/{n}.avi,{'patient' if n % 2 else 'control'},{a}{n}" for a, n in TAKES]
    scored(table("rgb,label,group", rows), "--set", "protocol.folds=18")
    summary = pd.read_csv("out/map.csv").iloc[0]
    assert summary["map"] < summary["chance_map"] + 10
    assert summary["clips"] == 18
