import numpy as np
import pytest

from mfhodg import Clip
from mfhodg.pipeline.reading import _inputs
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner


@pytest.mark.parametrize("seed", range(2))
def test_cutting_a_recording_for_workers_changes_no_score(classifier, untrimmed, monkeypatch, seed):
    starts = np.random.default_rng(seed).integers(0, 180, 8).tolist()
    clips = [Clip(*untrimmed, None, start, start + 30) for start in starts]
    wanted = classifier.class_scores(clips)
    monkeypatch.setattr(_inputs, "PIECE_TICKS", 60)
    model = classifier.model_
    inputs = model.inputs(clips, Runner(Cache()))
    assert [len(inputs.recordings(reading)) for reading in model.head.passes] == [4, 4]
    np.testing.assert_allclose(classifier.class_scores(clips), wanted, atol=1e-6)
