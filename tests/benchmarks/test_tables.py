import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from tests.commands import SMALL, benchmark, errors, run


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    return out, benchmark("salads50", out, "--demo", "--desc", "paper")


def test_the_demo_learns_and_says_that_it_is_generated(paper):
    out, text = paper
    summary = pd.read_csv(out / "map.csv").set_index("desc")
    assert list(summary.index) == ["mf", "hodg", "mf+hodg", "dt", "dt-hodg", "dt+dt-hodg"]
    assert summary.loc[["mf", "mf+hodg", "dt"], "map"].min() > 80
    assert ((summary["map_low"] <= summary["map"]) & (summary["map"] <= summary["map_high"])).all()
    files = [*out.glob("[!.]*.*"), *out.glob("plots/*.svg")]
    assert "generated" in text
    assert [path.name for path in files if "generated" not in path.read_text()] == []


def test_every_figure_can_be_recomputed_from_the_scores(paper):
    scores, summary = (pd.read_csv(paper[0] / name) for name in ("scores.csv", "map.csv"))
    for row in summary.itertuples():
        own = scores[scores["desc"] == row.desc]
        labels = own["label"]
        aps = [average_precision_score(labels == c, own[f"score:{c}"]) for c in set(labels)]
        assert 100 * np.mean(aps) == pytest.approx(row.map, abs=0.006)
    assert scores.groupby("group")["fold"].nunique().max() == 1


def test_the_papers_tables_and_the_record(paper):
    out, _ = paper
    table, summary = pd.read_csv(out / "table1.csv"), pd.read_csv(out / "map.csv")
    assert table["method"].tolist() == ["DT", "MF"]
    assert float(table["HODG"][1].split()[0]) == pytest.approx(summary["map"][1], abs=0.06)
    assert "\\begin{tabular}" in (out / "table2.tex").read_text()
    assert set(pd.read_csv(out / "fps.csv")["stage"]) == {
        "decode",
        "describe",
        "encode",
        "end to end",
    }
    record = json.loads((out / "run.json").read_text())
    assert record["settings"]["fisher.components"] == 8 and record["format_version"] == 2
    assert "stream" in record["motion_sources"]["hog"]
    assert "estimated" in record["motion_sources"]["hodg"]


@pytest.mark.parametrize("name", ["ace", "utd_mhad", "custom"])
def test_the_other_demos_learn(tmp_path, name):
    text = benchmark(name, tmp_path, "--demo", "--desc", "mf+dflow", "--recipe", "tuned")
    assert pd.read_csv(tmp_path / "map.csv")["map"][0] > 80
    assert "resample the clips" in text and (tmp_path / "subjects.csv").exists()


def test_timelines_are_scored_on_natural_and_joined_recordings(tmp_path, manifest):
    options = "--task", "segment", "--desc", "mf", "--recipe", "tuned"
    assert "joined clips" not in benchmark("ace", tmp_path, "--demo", *options)
    assert pd.read_csv(tmp_path / "segmentation.csv")["f1@25"][0] > 60
    assert "joined clips" in benchmark("custom", tmp_path, "--root", manifest, *options)
    assert pd.read_csv(tmp_path / "segmentation.csv")["f1@25"][0] > 60


def test_test_clips_have_no_say_in_training(tmp_path, manifest):
    rows = pd.read_csv(manifest).assign(rgb=lambda t: f"{manifest.parent}/" + t["rgb"])
    rows["split"] = np.where(rows["group"] > "p4", "test", "train")
    found = []
    for kept in (rows, rows[rows["group"] != "p5"]):
        kept.drop(columns="depth").to_csv(tmp_path / "clips.csv", index=False)
        benchmark("custom", tmp_path, "--root", tmp_path / "clips.csv", "--recipe", "tuned")
        found.append(
            pd.read_csv(tmp_path / "scores.csv").query("group == 'p6'").filter(like="score")
        )
    np.testing.assert_allclose(*found, atol=1e-5)


def test_labels_stay_text(tmp_path, manifest):
    rows = pd.read_csv(manifest).assign(rgb=lambda t: f"{manifest.parent}/" + t["rgb"])
    rows["label"] = rows["label"].replace({"wipe": "=1+1", "chop": "<i>$a_{$</i>"})
    rows["group"] += "|<i>&"
    rows.drop(columns="depth").to_csv(tmp_path / "clips.csv", index=False)
    benchmark("custom", tmp_path, "--root", tmp_path / "clips.csv", "--desc", "hof")
    page = (tmp_path / "report.html").read_text()
    assert "<i>" not in page and "&lt;i&gt;$a_{$" in page and "http" not in page
    assert "'=1+1" in set(pd.read_csv(tmp_path / "ap.csv")["class"])
    assert r"p1\|\<i\>\&" in (tmp_path / "table1.md").read_text()


def test_all_faults_are_listed_and_clips_left_out_only_when_asked(tmp_path, manifest):
    root = shutil.copytree(manifest.parent, tmp_path / "data")
    (root / "wipe/1.avi").unlink()
    (root / "chop/2.avi").write_bytes((root / "chop/2.avi").read_bytes()[:9000])
    words = "benchmark", "custom", "--root", root / "clips.csv", "--desc", "hof", "--out", tmp_path
    missing, cut = errors(*words, *SMALL)
    assert "wipe/1.avi: there is no such file" in missing and "chop/2.avi: it is truncated" in cut
    assert "2 unusable clips were left out" in run(*words, *SMALL, "--skip-bad", "--jobs", 1)
    assert len(json.loads((tmp_path / "run.json").read_text())["skipped"]) == 2


def test_clear_errors_before_any_work(tmp_path, manifest, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (line,) = errors("benchmark", "salads50")
    assert all(part in line for part in ("data/50salads", "doi.org", "rgb/rgb-01-1.avi", "--demo"))
    assert "did you mean mf" in errors("benchmark", "salads50", "--desc", "mff")[0]
    assert "svm.c" in errors("benchmark", "salads50", "--set", "svm.cc=1")[0]
    lone = shutil.copytree(manifest.parent, tmp_path / "lone") / "clips.csv"
    lone.write_text(manifest.read_text().replace("stir,p6", "lone,p6"))
    assert "'lone' has too few clips" in errors("benchmark", "custom", "--root", lone)[0]
