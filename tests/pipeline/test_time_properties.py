"""Frames, ticks and seconds, for streams of any rate that start late, jitter and drop frames."""

import numpy as np
import pytest

from mfhodg import Clip, InputError
from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import StreamInfo
from mfhodg.pipeline.reading._clock import Clock, Pace

RATES = (7.5, 15, 25, 30000 / 1001, 30, 60)
seeds = pytest.mark.parametrize("seed", range(20))


def stream(rng, *, seconds=6.0):
    """A stream whose times are rounded to milliseconds, and each of its frames' true tick."""
    fps = float(rng.choice(RATES))
    kept = rng.random(round(seconds * fps)) >= rng.choice([0, 0.1, 0.3])
    kept[[0, -1]] = True
    ticks = np.flatnonzero(kept)
    times_s = (rng.choice([0, 0.1]) + ticks / fps).round(3)
    return StreamInfo(len(ticks), 64, 48, fps=fps, times_s=times_s), ticks


def some_frames(rng, frames):
    return tuple(sorted(rng.choice(frames + 1, 2, replace=False).tolist()))


@seeds
def test_a_frames_tick_counts_the_frames_dropped_before_it(seed):
    info, ticks = stream(np.random.default_rng(seed))
    np.testing.assert_array_equal(Pace.of(info).positions, [*ticks, ticks[-1] + 1])


@seeds
def test_conversions_invert_each_other_at_any_working_rate(seed):
    rng = np.random.default_rng(seed)
    info, _ = stream(rng)
    pace = Pace.of(info).at(rng.choice(RATES))
    seconds = np.sort(rng.uniform(-1, 8, 50))
    np.testing.assert_allclose(pace.seconds_at(pace.tick_at(seconds)), seconds, atol=1e-9)
    np.testing.assert_allclose(pace.frame_at(info.times_s), np.arange(info.frames), atol=1e-9)
    assert (np.diff(pace.frame_at(seconds)) > 0).all()
    assert pace.positions[-1] / pace.fps == pytest.approx(np.ptp(pace.edges_s), abs=0.01)


@seeds
def test_bounds_are_the_same_in_frames_seconds_and_microseconds(seed):
    rng = np.random.default_rng(seed)
    info, _ = stream(rng)
    clock = Clock(Clip("take"), {"rgb": info}, Recipe().view, ["rgb"])
    for _ in range(20):
        start, end = some_frames(rng, info.frames)
        start_s, end_s = (round(second, 3) for second in clock.seconds((start, end)))
        frames = {"start_frame": start, "end_frame": end}
        seconds = {"start_s": start_s, "end_s": end_s}
        micros = {"start_us": round(start_s * 1e6), "end_us": round(end_s * 1e6)}
        for bounds in (frames, seconds, micros, frames | seconds):
            assert clock.bounds(Clip("take", **bounds)) == (start, end)


@seeds
def test_bounds_past_the_end_or_at_odds_are_refused(seed):
    info, _ = stream(np.random.default_rng(seed))
    clock = Clock(Clip("take"), {"rgb": info}, Recipe().view, ["rgb"])
    for bounds in (
        {"end_frame": info.frames + 1},
        {"start_frame": info.frames},
        {"end_s": 6.5},
        {"start_s": 6.2},
        {"end_frame": info.frames, "end_s": 4},
        {"start_frame": 0, "end_frame": 9, "start_s": 2},
    ):
        with pytest.raises(InputError):
            clock.bounds(Clip("take", **bounds))


@seeds
def test_depth_is_cut_at_the_times_of_the_rgb_bounds(seed):
    rng = np.random.default_rng(seed)
    infos = {"rgb": stream(rng)[0], "depth": stream(rng, seconds=7)[0]}
    clock = Clock(Clip("rgb", "depth"), infos, Recipe().view, list(infos))
    depth_s = infos["depth"].times_s
    for _ in range(20):
        start, end = some_frames(rng, infos["rgb"].frames)
        clip = Clip("rgb", "depth", start_frame=start, end_frame=end)
        wanted = np.searchsorted(depth_s, clock.seconds((start, end)))
        if wanted[1] > 0:
            np.testing.assert_allclose(clock.frames_in("depth", clip, (start, end)), wanted, atol=1)
