import pandas as pd
import pytest

from mfhodg.benchmarks.speed import GROUPS, _cores, _footage, _models, _parts, _table
from mfhodg.benchmarks.speed._work import Work, Yardstick
from mfhodg.encoding.cnn._params import NetParams
from tests.commands import errors, run

SMALL = {
    _parts: {"TRACKED_FRAMES": 18, "FISHER_ROWS": 2000, "EVENTS": 50_000},
    _footage: {"TRAINING_SIZE": (128, 96), "PHONE_SIZE": (256, 144), "LONG_FRAMES": 240},
    _models: {"TRAINING_SIZE": (128, 96), "NET": NetParams("test_resnet", pretrained=False)},
    _cores: {"DATASET_CLIPS": 2, "SEGMENTS": 12},
}


def test_every_group_is_timed_beside_a_yardstick(untrimmed, tmp_path, monkeypatch):
    for module, sizes in SMALL.items():
        for name, size in sizes.items():
            monkeypatch.setattr(module, name, size)
    run("benchmark", "speed", untrimmed[0], "--repeats", 1, "--out", tmp_path)
    table = pd.read_csv(tmp_path / "speed.csv")
    assert len(table) > 2 * len(GROUPS)
    assert {"decode", "Farnebäck", "matrix product"} <= set(table["yardstick"])
    # 7 x 5 small and 4 x 3 large volumes, for each of 40 steps in 210 frames
    assert table["descriptors_per_frame"][0] == round(47 * 40 / 210, 1)


def test_the_ratio_is_the_median_of_the_turns_per_unit(monkeypatch):
    now = [0.0]
    ours = iter([50, 50, 8, 16, 400])  # the first two warm up and measure memory

    def spend(seconds):
        now[0] += seconds

    monkeypatch.setattr(_table.time, "perf_counter", lambda: now[0])
    work = Work("ours", lambda: spend(next(ours)), 4, Yardstick("theirs", lambda: spend(20), 10))
    line = _table.timed(work, 3)
    assert (line["ratio_q1"], line["ratio"], line["ratio_q3"]) == (1.5, 2, 26)
    assert (line["per_second"], line["yardstick_per_second"]) == (
        pytest.approx(0.25, abs=0.06),
        0.5,
    )


def test_an_interrupted_run_keeps_its_finished_rows(untrimmed, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(_parts, "hodg", interrupt)
    errors(
        "benchmark", "speed", untrimmed[0], "--only", "check", "--only", "hodg", "--out", tmp_path
    )
    assert pd.read_csv(tmp_path / "speed.csv")["work"].tolist() == ["checking a video"]


def test_the_motion_table_has_a_line_per_codec(examples, tmp_path):
    run("benchmark", "motion", examples[0].clip.rgb, "--out", tmp_path)
    table = pd.read_csv(tmp_path / "motion.csv").set_index("codec")
    assert table.loc["MPEG-4, P-only", "own_vectors"] > 80 and table.loc["HEVC", "own_vectors"] == 0
    assert table["median_error_px"].max() < 1.5 * table.loc["MPEG-4, P-only", "median_error_px"]
