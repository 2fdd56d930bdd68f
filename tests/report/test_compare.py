import json

import pandas as pd
import pytest

from mfhodg.benchmarks.report._comparison import compare
from mfhodg.benchmarks.report._csv import write_table
from mfhodg.errors import InputError
from mfhodg.evaluation._figures import accuracy, mean_ap
from tests.commands import errors, run
from tests.report.made_up import RECORD, noisy, tables_of

CLASSES = ["007", "NA", "=1+1"]
WEAK = noisy(CLASSES, 60, skill=1, subjects=10, folds=5)
STRONG = noisy(CLASSES, 60, skill=3, subjects=10, folds=5, rng=1)


def stored(folder, rows, *, recipe="paper", **record):
    """A folder as `mfhodg benchmark` writes it, with wrong figures that must not be read."""
    folder.mkdir(parents=True)
    tables = tables_of(rows, recipe=recipe)
    write_table(folder / "scores.csv", tables["scores"])
    write_table(folder / "fps.csv", tables["fps"])
    write_table(folder / "map.csv", tables["runs"].assign(map=100.0, accuracy=100.0))
    (folder / "run.json").write_text(json.dumps(RECORD | {"recipe": recipe} | record))
    return folder


def test_a_folder_of_the_first_format_stands_beside_a_new_one(tmp_path):
    rows = {"dt": STRONG.drop(columns="split"), "mf": WEAK.drop(columns="split")}
    old = stored(tmp_path / "old", rows, format_version=1)
    shuffled = STRONG[::-1].assign(split="test", group="")
    new = stored(tmp_path / "new", {"mf": shuffled}, recipe="tuned")
    out = tmp_path / "out"
    for _ in range(2):
        text = run("compare", old, new, "--out", out)
    summary = pd.read_csv(out / "map.csv")
    gains = pd.read_csv(out / "gains.csv")
    maps = [mean_ap(own) for own in (STRONG, WEAK, STRONG)]
    assert summary["map"].tolist() == pytest.approx(maps, abs=0.006)
    assert summary["map_low"][0] == summary["map_low"][2]
    assert gains["over"].tolist() == ["dt (paper)", "mf (paper)"]
    assert gains["accuracy_gain"][1] == pytest.approx(accuracy(STRONG) - accuracy(WEAK), abs=0.006)
    assert gains["accuracy_gain_low"][1] == -gains["accuracy_gain_high"][0] > 0
    assert "mf (tuned)" in text and "60 test clips" in text and "resample the subjects" in text
    assert "mf (tuned)" in (out / "plots/speed.svg").read_text("utf-8")
    assert (out / "plots/speed.pdf").exists() and r"\toprule" in (out / "table1.tex").read_text()


def test_a_run_is_never_the_output(tmp_path):
    first = stored(tmp_path / "a", {"mf": WEAK})
    before = {path: path.read_bytes() for path in first.iterdir()}
    assert errors("compare", first, stored(tmp_path / "b", {"mf": WEAK}), "--out", first, "--force")
    assert {path: path.read_bytes() for path in first.iterdir()} == before


def test_rows_are_named_by_what_tells_their_runs_apart(tmp_path):
    folders = [stored(tmp_path / name, {"mf": WEAK}) for name in ("a/run", "b/run", "other")]
    assert [row.name for row in compare(folders[1:]).rows] == ["mf (run)", "mf (other)"]
    assert compare(folders).rows[0].name == f"mf ({folders[0]})"
    (pair,) = compare(folders[1:], against="mf (other)").pairs
    assert (pair.row.name, pair.over.name) == ("mf (run)", "mf (other)")
    with pytest.raises(InputError, match="Give one of 'mf \\(run\\)'"):
        compare(folders[1:], against="dt")


def test_a_sweep_with_nothing_but_its_scores(tmp_path):
    variants = {"svm.c=1": WEAK, "svm.c=10": STRONG}
    scores = pd.concat(own.assign(desc="mf", variant=name) for name, own in variants.items())
    (tmp_path / "sweep").mkdir()
    write_table(tmp_path / "sweep/scores.csv", scores)
    other = stored(tmp_path / "one", {"mf": WEAK.assign(fold=1)}, notes=["few descriptors"])
    text = run("compare", tmp_path / "sweep", other, "--out", tmp_path / "out")
    assert "mf (sweep, svm.c=10)" in text and "n/a" in text
    assert "one: few descriptors" in text and "different folds" in text


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (WEAK[1:], "it has 59 to the other's 60, and lacks 'clip0'"),
        (WEAK.replace({"clip": {"clip0": "clip00"}}), "lacks 'clip0'"),
        (WEAK.replace({"label": {"007": "NA"}}), "it labels 'clip0' as 'NA', not '007'"),
        (WEAK.assign(split=["1", "2"] * 30), "split otherwise"),
        (pd.concat([WEAK, WEAK[:30].assign(seed=1)]), "it has 30"),
    ],
)
def test_other_test_clips_are_refused(tmp_path, scores, cause):
    folders = stored(tmp_path / "a", {"mf": WEAK}), stored(tmp_path / "b", {"mf": scores})
    (line,) = errors("compare", *folders, "--out", tmp_path / "out")
    assert "mf (b): its test clips are not those of mf (a)" in line and cause in line
    assert not (tmp_path / "out").exists()


def test_clips_generated_from_other_seeds_are_refused(tmp_path):
    folders = [stored(tmp_path / f"{k}", {"mf": WEAK}, generated=True, seed=k) for k in (0, 1)]
    with pytest.raises(InputError, match="not generated alike"):
        compare(folders)
    with pytest.raises(InputError, match="given twice"):
        compare([folders[0], folders[0] / "../0"])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("scores.csv", lambda data: b"", "damaged"),
        ("scores.csv", lambda data: data[:-30], "damaged"),
        ("scores.csv", lambda data: data + b"\xff\xfe", "damaged"),
        ("scores.csv", lambda data: data.splitlines()[0], "no lines"),
        ("scores.csv", lambda data: data.replace(b",", b";"), "no column 'desc'"),
        ("scores.csv", lambda data: data.replace(b",007,", b",7,"), "'7' has no column"),
        ("scores.csv", lambda data: data.replace(b"split", b"change"), "robustness"),
        ("map.csv", lambda data: data.replace(b"mf", b"dt"), "not those of scores.csv"),
        ("fps.csv", lambda data: data.replace(b"4000.0", b"0"), "not over 0"),
        ("run.json", lambda data: data[:-1], "damaged"),
        ("run.json", lambda data: b"[]", "damaged"),
        ("run.json", lambda data: b'{"notes": 1}', "no record"),
        ("run.json", lambda data: b'{"format_version": 3}', "later release"),
    ],
)
def test_a_damaged_folder_gets_one_line(tmp_path, name, damage, cause):
    path = stored(tmp_path / "a", {"mf": WEAK}) / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=cause) as error:
        compare([path.parent])
    assert "\n" not in str(error.value)


def test_what_is_no_results_folder_is_named(tmp_path):
    assert "no such folder" in errors("compare", tmp_path / "none")[0]
    assert "no scores.csv" in errors("compare", tmp_path)[0]
