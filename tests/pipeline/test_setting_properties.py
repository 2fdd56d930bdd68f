"""Every setting, as text from the command line and as JSON from a model."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mfhodg import InputError
from mfhodg._recipes import RECIPES
from mfhodg._settings import changed, flatten, parse_pairs

NAMES = sorted(flatten(RECIPES["paper"]))
ODD = st.sampled_from(["", "nan", "inf", "-1", "0", "1e400", "1,", "()", "True", "None", "٣"])
VALUES = (
    ODD | st.text(max_size=5) | st.integers() | st.floats() | st.lists(st.integers(), max_size=3)
)


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
@pytest.mark.parametrize("start", RECIPES.values(), ids=RECIPES)
def test_a_recipe_is_rebuilt_from_its_text_or_json(start, recipe):
    flat = flatten(recipe)
    assert changed(start, parse_pairs(f"{name}={value}" for name, value in flat.items())) == recipe
    assert changed(start, json.loads(json.dumps(flat))) == recipe


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.sampled_from(NAMES), VALUES)
def test_any_value_is_refused_or_changes_its_own_setting_alone(name, value):
    before = flatten(RECIPES["paper"])
    with suppress(InputError):
        recipe = changed(RECIPES["paper"], {name: value})
        after = flatten(recipe)
        assert after == before | {name: after[name]}
        assert changed(recipe, json.loads(json.dumps(after, allow_nan=False))) == recipe


@pytest.mark.parametrize("name", NAMES[::7])
def test_a_mistyped_name_is_refused_with_the_right_one(name):
    with pytest.raises(InputError, match=name):
        changed(RECIPES["paper"], {name + "x": 1})
