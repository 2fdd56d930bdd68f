import pandas as pd

from mfhodg.benchmarks.speed import _workloads as workloads
from tests.commands import run


def test_every_group_is_timed_beside_a_yardstick(untrimmed, tmp_path, monkeypatch):
    sizes = {"TRACKED_FRAMES": 20, "FISHER_ROWS": 2000, "DATASET_CLIPS": 2, "EVENTS": 50_000}
    for name, size in sizes.items():
        monkeypatch.setattr(workloads, name, size)
    run("benchmark", "speed", untrimmed[0], "--repeats", 2, "--out", tmp_path)
    table = pd.read_csv(tmp_path / "speed.csv")
    assert ((table["ratio_q1"] <= table["ratio"]) & (table["ratio"] <= table["ratio_q3"])).all()
    assert {"decode", "Farnebäck", "matrix product"} <= set(table["yardstick"])
    # 7 x 5 small and 4 x 3 large volumes, for each of 40 steps in 210 frames
    assert table["descriptors_per_frame"][0] == round(47 * 40 / 210, 1)


def test_the_motion_table_has_a_line_per_codec(examples, tmp_path):
    run("benchmark", "motion", examples[0].clip.rgb, "--out", tmp_path)
    table = pd.read_csv(tmp_path / "motion.csv").set_index("codec")
    assert table.loc["MPEG-4, P-only", "own_vectors"] > 80 and table.loc["HEVC", "own_vectors"] == 0
    assert table["median_error_px"].max() < 1.5 * table.loc["MPEG-4, P-only", "median_error_px"]
