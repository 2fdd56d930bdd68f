import numpy as np
import pytest

from mfhodg._event_type import EVENT_DTYPE
from mfhodg.descriptors._event_simulator import DARK_LEVEL, simulate_events
from mfhodg.errors import InputError


def test_a_step_fires_once_per_threshold_at_interpolated_times():
    frames = np.full((4, 2, 3), 50, np.uint8)
    frames[1:3, 1, 2] = 200
    up, still, down = simulate_events(frames, fps=10, contrast=0.25)
    thresholds = np.log((200 + DARK_LEVEL) / (50 + DARK_LEVEL)) / 0.25
    assert up.dtype == EVENT_DTYPE
    assert up.tolist() == [(2, 1, round(1e5 * k / thresholds), 1) for k in range(1, 6)]
    assert len(still) == 0
    assert down["p"].tolist() == [0] * 5


def test_events_are_sorted_and_add_up_to_the_change():
    frames = np.random.default_rng(0).integers(256, size=(9, 6, 7), dtype=np.uint8)
    events = np.concatenate(list(simulate_events(iter(frames), fps=29.97, contrast=0.2)))
    total = np.zeros((6, 7))
    np.add.at(total, (events["y"], events["x"]), np.where(events["p"], 0.2, -0.2))
    change = np.log((frames[-1] + DARK_LEVEL) / (frames[0] + DARK_LEVEL))
    assert np.abs(total - change).max() < 0.2
    assert (np.diff(events["t"]) >= 0).all()


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="contrast"):
        simulate_events([], fps=25, contrast=0)
    with pytest.raises(InputError, match="frame 1"):
        list(simulate_events([np.zeros((2, 2), np.uint8), np.zeros((2, 3), np.uint8)], fps=25))


def test_events_follow_the_frames_own_times():
    frames = np.full((3, 1, 1), 50, np.uint8)
    frames[2] = 200
    _, even = simulate_events(frames, fps=10)
    _, after_a_gap = simulate_events(frames, fps=10, times_s=[2.0, 2.1, 2.4])
    np.testing.assert_allclose(after_a_gap["t"], 2.1e6 + 3 * (even["t"] - 1e5), atol=2, rtol=0)
    for times_s in ([0, 1], [0, 2, 1]):
        with pytest.raises(InputError, match="frame 2: its time"):
            list(simulate_events(frames, fps=10, times_s=times_s))
