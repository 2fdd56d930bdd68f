"""What release 0.1.0 stored and documented. Its files here are never written again.

The models were trained on the generated clips of people 1 to 5, and `answers.json` has what that
release gave for person 6 and for the untrimmed recording.
"""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from mfhodg import ActionClassifier, Clip
from tests.commands import run_examples

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text())
PAGES = dict(
    re.findall(r"^# (\S+)\n(.*?)(?=^# \S+\n|\Z)", (HERE / "manual.md").read_text(), re.M | re.S)
)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_answers_as_before(name, examples, untrimmed, tmp_path):
    wanted = ANSWERS[name]
    if "timeline" not in wanted:
        pytest.importorskip("timm")
    unseen = [example.clip for example in examples if example.group == "p6"]
    released = ActionClassifier.load(HERE / f"{name}.npz")
    released.save(tmp_path / "again.npz")
    for model in (released, ActionClassifier.load(tmp_path / "again.npz")):
        model.n_jobs = 1
        np.testing.assert_allclose(model.decision_function(unseen), wanted["scores"], atol=2e-3)
        np.testing.assert_allclose(model.predict_proba(unseen), wanted["probabilities"], atol=2e-3)
    if "timeline" in wanted:
        segments = released.timeline(Clip(*untrimmed)).segments
        assert [[s.label, s.start_frame, s.end_frame] for s in segments] == wanted["timeline"]


@pytest.mark.parametrize("page", PAGES)
def test_the_released_manual_still_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(PAGES[page]) > 0
