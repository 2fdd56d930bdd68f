"""Taking a room away from behind a person. All footage is generated."""

import numpy as np
import pytest

from mfhodg import ActionClassifier, Clip
from mfhodg.datasets.demo._footage import short_clip
from mfhodg.datasets.motion._cut_out import CLEARANCE, nearest_person, standing_out

SMALL = {"fisher.components": 8, "fisher.samples": 2000, "view.copies": 0}


def person():
    depth = np.zeros((120, 160), np.uint16)
    depth[20:100, 70:90] = 2500
    depth[40:46, 90:120] = 2100  # an arm that reaches forward
    return depth


def room():
    y, x = np.mgrid[:120, :160]
    depth = np.minimum(3600 + 4 * x, 125_000 / np.maximum(y - 60, 1))  # a wall and the floor
    depth[50:95, 40:80] = 3100  # a cupboard
    return (depth * np.random.default_rng(0).normal(1, 0.004, depth.shape)).astype(np.uint16)


def test_what_stands_out_has_something_farther_on_both_sides():
    depth = np.random.default_rng(0).integers(1, 4000, (6, 40)).astype(np.uint16)
    for (y, x), found in np.ndenumerate(standing_out(depth)):
        farthest = min(depth[y, : x + 1].max(), depth[y, x:].max())
        assert found == depth[y, x] * (depth[y, x] * CLEARANCE < farthest)


@pytest.mark.parametrize("unit", [np.uint16(1), np.float32(0.001)])
@pytest.mark.parametrize("window", [False, True])
def test_only_the_person_is_left(unit, window):
    behind = room()
    if window:
        behind[:50, :70] = 0
    depth = np.where(person() > 0, person(), behind) * unit
    np.testing.assert_array_equal(nearest_person(standing_out(depth)), person() * unit)


def test_a_low_thing_in_front_is_not_taken_for_the_person():
    depth = np.where(person() > 0, person(), room())
    depth[85:110, 100:140] = 1500
    assert nearest_person(standing_out(depth))[person() > 0].all()


def test_only_a_model_of_cut_out_people_takes_the_room_away():
    rng = np.random.default_rng(0)
    whole = [short_clip(action, rng)[1] for action in (0, 1, 0, 1)]
    alone = [depth * (depth < 1280) for depth in whole]
    of_alone, of_whole = (
        ActionClassifier("hodg", settings=SMALL, n_jobs=1).fit(own, [0, 1, 0, 1])
        for own in (alone, whole)
    )
    assert of_whole.model_.recipe.view.cut_out == "no"
    clips = [Clip(depth=alone[0]), Clip(depth=np.where(alone[0] > 0, alone[0], np.uint16(2000)))]
    np.testing.assert_allclose(*of_alone.class_scores(clips), atol=0.02)
    kept = of_alone.class_scores(clips, settings={"view.cut_out": "no"})
    assert np.abs(kept[0] - kept[1]).max() > 0.1
