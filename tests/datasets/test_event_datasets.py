import shutil
from collections import Counter

import pytest

from mfhodg.datasets import dvs_gesture, ucf11_events
from mfhodg.datasets.clips import TRAIN_ONLY
from mfhodg.datasets.events._recording import cut, read_events, read_recording
from mfhodg.errors import InputError


@pytest.fixture
def gestures(tmp_path):
    dvs_gesture.write_demo(tmp_path / "DvsGesture", seed=0)
    return tmp_path / "DvsGesture"


@pytest.mark.parametrize("classes", [10, 11])
def test_gesture_demo(gestures, classes):
    dataset = dvs_gesture.load(gestures.parent, dvs_gesture.Protocol(classes))
    folds = Counter(example.fold for example in dataset.examples)
    assert folds == {TRAIN_ONLY: 6 * (classes + 1), 0: 2 * (classes + 1)}
    assert dataset.mirrored["right_arm_clockwise"] == "left_arm_counter_clockwise"
    assert all(dataset.mirrored[image] == label for label, image in dataset.mirrored.items())
    clip = dataset.examples[1].clip
    assert len(cut(read_events(clip.events), clip.start_us, clip.end_us)) == 8000


def test_real_gesture_labels(gestures, shared):
    real = shared / "events" / "dvs128_gesture" / "user02_lab_labels.csv"
    shutil.copyfile(real, gestures / real.name)
    examples = dvs_gesture.load(gestures, dvs_gesture.Protocol()).examples
    own = [example for example in examples if example.group == "user02"]
    assert len(own) == 10
    assert (own[0].label, own[0].clip.start_us) == ("right_hand_wave", 158826387)
    assert sum(example.label == "arm_roll" for example in own) == 2


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("trials_to_test.txt", "user01_lab.aedat\n", "both training and testing"),
        ("trials_to_test.txt", "user29_lab.aedat\n", "missing"),
        ("user01_lab_labels.csv", "class,startTime_usec,endTime_usec\n12,1,2\n", "line 2"),
        ("user01_lab_labels.csv", "class,startTime_usec,endTime_usec\n1,9,2\n", "line 2"),
    ],
)
def test_damaged_gesture_sets(gestures, name, text, cause):
    (gestures / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        dvs_gesture.load(gestures, dvs_gesture.Protocol())


@pytest.mark.parametrize(("folds", "expected"), [(25, [0, 1, 2, 3, 4, 5]), (5, [0, 0, 1, 2, 3, 4])])
def test_ucf11_folds_follow_groups(tmp_path, folds, expected):
    ucf11_events.write_demo(tmp_path, seed=0)
    (tmp_path / "v_PushUps_g01_c01.aedat").touch()
    examples = ucf11_events.load(tmp_path, ucf11_events.Protocol(folds)).examples
    assert len(examples) == 66
    assert [fold for _, fold in sorted({(e.group, e.fold) for e in examples})] == expected
    assert read_recording(examples[0].clip.events).width == 240


@pytest.mark.parametrize("module", [dvs_gesture, ucf11_events])
def test_a_wrong_root_or_protocol_is_explained(tmp_path, module):
    with pytest.raises(InputError, match="Expected"):
        module.load(tmp_path / "absent", module.Protocol())
    with pytest.raises(InputError, match="Choose"):
        module.Protocol(7)
