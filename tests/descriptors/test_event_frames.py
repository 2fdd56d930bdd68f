import numpy as np
import pytest

from mfhodg._event_type import EVENT_DTYPE, MERGES
from mfhodg.descriptors._event_frames import KINDS, EventFramer, event_frames, frame_count
from mfhodg.errors import InputError


def naive_frame(events, kind, merge):
    images = np.zeros((2, 5, 7))
    for x, y, t, p in events.tolist():
        if kind == "count":
            images[p, y, x] += 1
        else:
            images[p, y, x] = (t - events["t"][0]) / np.ptp(events["t"])
    off, on = images
    signed = on - off if merge == "difference" else np.where(on >= off, on, -off)
    if kind == "count":
        signed /= max(np.abs(signed).max(), 1)
    return 127.5 + 127.5 * signed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize("window_ms", [80, 12.5])
def test_matches_the_definition(kind, merge, window_ms):
    rng = np.random.default_rng(0)
    events = np.empty(2000, EVENT_DTYPE)
    events["x"], events["y"], events["p"] = rng.integers([7, 5, 2], size=(2000, 3)).T
    events["t"] = 2**40 + np.sort(rng.choice(300_000, 2000, replace=False))
    events["t"][1000:] += 200_000
    window = (events["t"] - events["t"][0]) // (1000 * window_ms)
    expected = [naive_frame(events[window == k], kind, merge) for k in range(int(window[-1]) + 1)]
    frames = event_frames(events, 7, 5, kind=kind, merge=merge, window_ms=window_ms)
    assert frames.dtype == np.uint8
    np.testing.assert_allclose(frames, expected, atol=0.501)


@pytest.mark.parametrize("kind", KINDS)
def test_lone_events_window_edges_and_no_events(kind):
    events = np.array([(0, 0, 5, 1), (1, 0, 160_005, 0)], EVENT_DTYPE)
    frames = event_frames(events, 2, 1, kind=kind)
    assert frames[:, 0].tolist() == [[255, 128], [128, 128], [128, 0]]
    assert event_frames(events[:0], 2, 1, kind=kind).tolist() == [[[128, 128]]]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize(
    ("second", "cause"),
    [((9, 0, 6, 1), "outside"), ((0, 0, 4, 1), "unsorted"), ((0, 0, 10**15, 1), "stray")],
)
def test_bad_events_are_refused(kind, merge, second, cause):
    with pytest.raises(InputError, match=cause):
        event_frames(np.array([(0, 0, 5, 1), second], EVENT_DTYPE), 2, 2, kind=kind, merge=merge)


@pytest.mark.parametrize("setting", [{"kind": "voxel"}, {"merge": "sum"}, {"window_ms": 0}])
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        event_frames(np.empty(0, EVENT_DTYPE), 2, 2, **setting)


def test_a_stray_time_is_refused_however_small_the_sensor():
    events = np.array([(1, 1, 0, 1), (30, 30, 5 * 10**10, 1)], EVENT_DTYPE)
    with pytest.raises(InputError, match="nearly all of them empty"):
        event_frames(events, 34, 34, window_ms=30)
    with pytest.raises(InputError, match="nearly all of them empty"):
        EventFramer(34, 34).push(events)
    with pytest.raises(InputError, match="a.csv: 50,000 s"):
        frame_count(events, 34, 34, window_ms=30, what="a.csv")


def test_a_long_recording_is_not_taken_for_a_stray_time():
    events = np.zeros(1000, EVENT_DTYPE)
    events["t"] = np.arange(1000) * 10**6
    assert len(event_frames(events, 2, 2, window_ms=30)) == 33_301


@pytest.mark.parametrize("seed", range(24))
def test_frames_are_the_same_however_the_events_arrive(seed):
    rng = np.random.default_rng(seed)
    events = np.empty(rng.choice([0, 1, 500, 500]), EVENT_DTYPE)
    events["x"], events["y"], events["p"] = rng.integers([7, 5, 2], size=(len(events), 3)).T
    events["t"] = 2**40 + np.cumsum(rng.choice([0, 100, 1100, 1100, 50_000], len(events)))
    options = {
        "kind": rng.choice(KINDS),
        "merge": rng.choice(MERGES),
        "window_ms": rng.choice([1.1, 100 / 3, 80]),
    }
    framer = EventFramer(7, 5, **options)
    frames = []
    for part in np.split(events, np.sort(rng.integers(501, size=40))):
        buffer = part.copy()
        frames.append(framer.push(buffer))
        buffer["x"] = 0  # as a camera's driver would reuse it
    found = np.concatenate([*frames, framer.finish()])
    np.testing.assert_array_equal(found, event_frames(events, 7, 5, **options))


def test_a_frame_comes_with_the_first_event_after_it_and_late_events_are_refused():
    framer = EventFramer(2, 1)
    assert len(framer.push(np.array([(0, 0, 5, 1), (0, 0, 80_004, 1)], EVENT_DTYPE))) == 0
    assert framer.push(np.array([(1, 0, 80_005, 0)], EVENT_DTYPE)).tolist() == [[[255, 128]]]
    framer.push(np.array([(1, 0, 9, 0)], EVENT_DTYPE))
    with pytest.raises(InputError, match="unsorted"):
        framer.finish()
