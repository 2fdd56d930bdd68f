"""Nothing that is scored has been trained on."""

import shutil

import numpy as np
import pandas as pd
import pytest

import mfhodg
from mfhodg.datasets import custom, utd_mhad
from mfhodg.datasets.frames._writing import write_video
from tests.commands import errors, run
from tests.faults.own_data import ACTIONS, COMMANDS, TAKES, footage, scored, table, trained

every_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
SPLIT = [f"clips/{a}/{n}.avi,{a},{'test' if n > 4 else 'train'}" for a, n in TAKES]


@every_command
@pytest.mark.parametrize("side", ["test", "val"])
@pytest.mark.parametrize("name", ["clips/chop/../wipe/1.avi", "copy.avi", "link.avi"])
def test_a_file_on_both_sides_is_refused_under_any_name(home, command, side, name):
    shutil.copy("clips/wipe/1.avi", "copy.avi")
    (home / "link.avi").symlink_to("clips/wipe/1.avi")
    (line,) = errors(*command, table("rgb,label,split", [*SPLIT, f"{name},wipe,{side}"]))
    assert "same frames" in line
    assert name in line


@every_command
def test_overlapping_stretches_of_a_copy_are_refused_in_any_unit(command):
    shutil.copy("clips/wipe/1.avi", "copy.avi")
    rows = [f"{row},,,," for row in SPLIT[1:]]
    rows += ["clips/wipe/1.avi,wipe,train,0,20,,", "copy.avi,wipe,test,,,0.6,1.1"]
    data = table("rgb,label,split,start_frame,end_frame,start_s,end_s", rows)
    assert "same frames" in errors(*command, data)[0]


def test_stretches_that_only_touch_are_no_leak_though_depth_has_another_rate(home):
    rgb, depth = footage([(k % 2, 31) for k in range(6)])
    write_video(home / "take.avi", rgb)
    np.save("take.npy", depth[np.arange(len(depth)) % 3 > 0])
    rows = [
        f"take.avi,take.npy,{ACTIONS[k % 2]},{31 * k},{31 * k + 31},{'test' if k > 3 else 'train'}"
        for k in range(6)
    ]
    data = table("rgb,depth,label,start_frame,end_frame,split", rows)
    assert "test accuracy" in trained(data, "--desc", "hodg")


@every_command
@pytest.mark.parametrize("column", ["split", "fold"])
def test_a_group_on_both_sides_is_refused(command, column):
    sides = {"split": ("train", "test"), "fold": (1, 2)}[column]
    rows = [f"clips/{a}/{n}.avi,{a},p{n % 2},{sides[n > 4]}" for a, n in TAKES]
    assert "the group 'p0'" in errors(*command, table(f"rgb,label,participant,{column}", rows))[0]


@every_command
def test_rows_that_are_all_for_testing_are_not_trained_on(command):
    data = table("rgb,label,split", [f"clips/{a}/{n}.avi,{a},test" for a, n in TAKES])
    assert "to train on" in errors(*command, data)[0]


def test_a_class_that_is_only_tested_is_refused():
    rows = [row.replace("stir,train", "stir,test") for row in SPLIT]
    assert "'stir'" in errors(*COMMANDS["train"], table("rgb,label,split", rows))[0]


@pytest.mark.parametrize("header", ["rgb,label,notes", "rgb,label,group"])
def test_identical_files_stay_in_one_fold(home, header):
    rows = []
    for action, n in TAKES:
        shutil.copy(f"clips/{action}/{n}.avi", f"{action}{n}.avi")
        rows += [f"clips/{action}/{n}.avi,{action},p{n}", f"{action}{n}.avi,{action},q{n}"]
    dataset = custom.load(home / table(header, rows), custom.Protocol())
    folds = [example.fold for example in dataset.examples]
    assert folds[::2] == folds[1::2]
    assert len(set(folds)) == 5


def test_splits_listed_one_under_the_other_are_scored_apart():
    rows = [
        f"clips/{a}/{n}.avi,{a},{fold},{'test' if n % 3 == fold - 1 else 'train'}"
        for fold in (1, 2, 3)
        for a, n in TAKES
    ]
    together = scored(table("rgb,label,fold,split", rows))
    alone = scored(table("rgb,label,note,split", rows[:18]))
    assert len(together) == 18
    pd.testing.assert_frame_equal(together.filter(like="score")[:6], alone.filter(like="score"))


def test_a_file_in_several_given_folds_is_refused():
    rows = [f"clips/{a}/{n}.avi,{a},{fold}" for fold in (1, 2, 3) for a, n in TAKES]
    for command in COMMANDS.values():
        assert errors(*command, table("rgb,label,fold", rows))


def test_validation_and_test_clips_are_scored_and_not_trained_on():
    sides = {4: "validation", 5: "val", 6: "test"}
    rows = [f"clips/{a}/{n}.avi,{a},{sides.get(n, 'train')}" for a, n in TAKES]
    text = trained(table("rgb,label,set", rows))
    assert "trained on 9 clips" in text
    assert "validation accuracy" in text
    assert "test accuracy" in text
    scores = mfhodg.ActionClassifier.load("model.npz").class_scores("clips/wipe/6.avi")
    trained(table("rgb,label,set", [row for row in rows if row.endswith("train")]))
    alone = mfhodg.ActionClassifier.load("model.npz").class_scores("clips/wipe/6.avi")
    assert scores == pytest.approx(alone, abs=1e-4)


def test_train_keeps_given_folds_beside_clips_that_are_never_tested():
    rows = [f"clips/{a}/{n}.avi,{a},{-1 if n > 4 else n % 2}" for a, n in TAKES]
    text = trained(table("rgb,label,fold", rows))
    assert "trained on 18 clips" in text
    assert "2 given folds; 12 clips" in text


def test_an_official_protocol_runs_as_defined_and_states_its_overlap(home):
    (home / "utd").mkdir()
    utd_mhad.write_demo(home / "utd", 0)
    examples = utd_mhad.load(home / "utd", utd_mhad.Protocol()).examples
    first = examples[0]
    other = next(e for e in examples if (e.fold, e.sides) != (first.fold, first.sides))
    shutil.copy(first.clip.rgb, other.clip.rgb)
    text = run("benchmark", "utd_mhad", *COMMANDS["benchmark"][2:], "utd")
    assert "1 test clips share frames with a training clip" in " ".join(text.split())
