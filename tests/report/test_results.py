import base64
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mfhodg._channels import PAPER_DESCS
from mfhodg.benchmarks.report import _mistakes, _results
from mfhodg.benchmarks.report._csv import write_table
from mfhodg.benchmarks.report._stored import read_results
from tests.report.made_up import RECORD, noisy, scores_of, tables_of

ODD = ["007", "NA", "=1+1", "<i>$a_{$</i>", "_two\nlines", "漢字", "'quoted", "-", "a,b", "c\rd"]


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}


def tags_of(page):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    return tags


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A run with all that a folder can hold: parts, splits, subjects and validation clips."""
    folder = tmp_path_factory.mktemp("full")
    skills = {"mf": 1, "mf+hodg": 3, "hodg": 0.5}
    rows = {
        desc: pd.concat(
            noisy(ODD, 60, skill=skill, subjects=3, rng=k, split=str(k)) for k in (1, 2)
        )
        for desc, skill in skills.items()
    }
    tables = tables_of(rows)
    hidden = tables["scores"]["desc"] == "hodg"
    tables["scores_parts"] = tables["scores"][hidden]
    tables["scores"] = tables["scores"][~hidden]
    tables["scores_val"] = tables_of({d: noisy(ODD, 20, skill=50) for d in ("mf", "mf+hodg")})[
        "scores"
    ]
    tables["runs"] = tables["runs"][:2]
    return folder, _results.write_classification(folder, tables, RECORD | {"generated": True})


def test_a_folder_holds_what_it_announces_and_the_released_columns(full):
    folder, _ = full
    assert set(files_in(folder)) == set(_results.CLASSIFICATION_FILES)
    released = {
        "map": "dataset,protocol,recipe,desc,map,accuracy,map_low,map_high,configuration,skipped",
        "ap": "dataset,desc,seed,fold,class,ap",
        "gains": "dataset,desc,over,gain,gain_low,gain_high",
        "subjects": "dataset,desc,subject,map,accuracy",
    }
    for name, header in released.items():
        assert ",".join(pd.read_csv(folder / f"{name}.csv").columns).startswith(header)


def test_the_figures_agree_with_the_scores_and_with_each_other(full):
    scores, summary, aps, gains, splits = (
        pd.read_csv(full[0] / f"{name}.csv", keep_default_na=False)
        for name in ("scores", "map", "ap", "gains", "splits")
    )
    right = (scores["predicted"] == scores["label"]).groupby(scores["desc"]).mean()
    assert summary["accuracy"].tolist() == pytest.approx(100 * right, abs=0.006)
    assert summary["map"].tolist() == pytest.approx(aps.groupby("desc")["ap"].mean(), abs=0.006)
    assert summary["map"].tolist() == pytest.approx(splits.groupby("desc")["map"].mean(), abs=0.011)
    assert gains["over"].tolist() == ["mf", "hodg"]
    assert gains["gain"][0] == pytest.approx(summary["map"].diff()[1], abs=0.011)
    assert (
        summary[["val_accuracy", "val_clips", "clips"]].to_numpy().tolist() == [[100, 20, 120]] * 2
    )


def test_every_format_gives_the_clips_and_chance_and_marks_the_best(full):
    folder, text = full
    best = f"{pd.read_csv(folder / 'map.csv')['accuracy'][1]:.1f}"
    marks = {
        "table1.md": f"**{best}**",
        "table1.tex": f"textbf{{{best}}}",
        "report.html": f"<b>{best}<",
    }
    pages = {name: (folder / name).read_text("utf-8") for name in marks}
    for page in [text, *pages.values()]:
        assert page.count("120 test clips of 10 classes in 2 splits; chance is") == 1
        assert "and 10.0 accuracy" in page and "resample the clips" in page
        assert "20 validation clips" in page
    assert all(mark in pages[name] for name, mark in marks.items())
    table = pd.read_csv(folder / "table1.csv")
    assert table[["clips", "chance accuracy"]].to_numpy().tolist() == [[120, 10]] * 2


def test_a_folder_is_rebuilt_from_its_own_files_to_the_byte(full, tmp_path):
    tables, _ = read_results(full[0])
    assert set(tables["scores"]["label"]) == set(ODD)
    _results.write_classification(tmp_path, tables, RECORD | {"generated": True})
    for name, path in files_in(full[0]).items():
        assert (tmp_path / name).read_bytes() == path.read_bytes(), name


def test_the_report_keeps_names_as_text_and_needs_nothing_else(full):
    page = (full[0] / "report.html").read_text("utf-8")
    tags = tags_of(page)
    assert "&lt;i&gt;$a_{$" in page and "http" not in page and "image/jpeg" not in page
    assert not {"i", "script", "link"} & {tag for tag, _ in tags}
    assert sum("matrix" in own.get("class", "") for _, own in tags) == 2
    assert "'=1+1" in set(pd.read_csv(full[0] / "ap.csv")["class"])


def test_each_plot_is_a_valid_svg_and_a_pdf_that_publishers_take(full):
    for path in (full[0] / "plots").glob("*.svg"):
        assert "generated data" in ElementTree.parse(path).getroot().itertext()
        pdf = path.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_the_papers_rows_get_its_layout_and_frames_come_on_request(tmp_path):
    rows = {desc: noisy(["a", "b"], 20, skill=k / 2, rng=k) for k, desc in enumerate(PAPER_DESCS)}
    asked = []

    def strips(clip):
        asked.append(clip)
        return np.zeros((8, 40, 3), np.uint8)

    _results.write_classification(tmp_path, tables_of(rows), RECORD, strips=strips)
    maps = pd.read_csv(tmp_path / "map.csv").set_index("desc")["map"]
    table = pd.read_csv(tmp_path / "table1.csv").set_index("method")
    assert table["HODG"]["MF"].startswith(f"{maps['hodg']:.1f} [")
    gain = float(table["gain in mAP"]["DT"].lstrip("'").split()[0])
    assert gain == pytest.approx(maps["dt+dt-hodg"] - maps["dt"], abs=0.06)
    image = re.search('jpeg;base64,(.*?)"', (tmp_path / "report.html").read_text("utf-8"))[1]
    assert Image.open(io.BytesIO(base64.b64decode(image))).size == (40, 8)
    assert len(asked) == len(set(asked))


def test_a_test_set_of_one_class_shows_no_map(tmp_path):
    scores = scores_of(["a"], np.array([[1.0, 0.0]]), ["a", "b"])
    text = _results.write_classification(tmp_path, tables_of({"mf": scores}), RECORD)
    assert "n/a" in text and "all of one class" in text and "nan" not in text
    assert pd.read_csv(tmp_path / "map.csv")["map"].isna().all()


def test_confusions_and_worst_mistakes_of_a_worked_example():
    values = np.array([[1, 0, 0], [0, 2, 0], [0, 0, 5], [1, 1, 0], [0, 1, 0]]) * 1.0
    scores = scores_of(["a", "a", "a", "b", "b"], values, ["a", "b", "c"])
    scores = pd.concat([scores, scores.assign(seed=1)])
    counts, shares = _mistakes.matrix(_mistakes.confusions(scores))
    assert counts.to_dict("list") == {"a": [2, 0], "b": [2, 2], "(tie)": [0, 2], "c": [2, 0]}
    assert shares.sum(axis=1).tolist() == pytest.approx([1, 1])
    worst = _mistakes.worst(scores)[["clip", "predicted", "margin", "wrong"]].to_numpy().tolist()
    assert worst == [["clip2", "c", 5, 2], ["clip1", "b", 2, 2], ["clip3", "(tie)", 0, 2]]


def test_headers_are_guarded_like_cells(tmp_path):
    write_table(tmp_path / "t.csv", pd.DataFrame({"=a": ["@b", "c"], "n": [-1.5, 2]}))
    assert (tmp_path / "t.csv").read_text() == "'=a,n\n'@b,-1.5\nc,2.0\n"


@pytest.mark.parametrize("found", [1, 0])
def test_timelines_get_a_table_and_ribbons(tmp_path, found):
    runs = tables_of({"mf": noisy(["a", "b"], 2), "dt": noisy(["a", "b"], 2)})["runs"]
    measures = pd.DataFrame({"desc": ["mf", "mf", "dt", "dt"], "mode": ["timeline", "live"] * 2})
    measures = measures.assign(edit=[90.0, 70, 80, 75], edit_errors=[10.0, 30, 20, 25])
    where = {"seed": 0, "fold": 1, "recording": "<i>", "label": ["<u>", "background"]}
    truth = pd.DataFrame(where | {"split": "", "start_frame": [0, 50], "end_frame": [50, 200]})
    segments = truth.drop(columns="split").assign(desc="mf", mode="live", start_frame=20)[:found]
    tables = {"runs": runs, "segmentation": measures, "segments": segments, "truth": truth}
    _results.write_segmentation(tmp_path, tables, RECORD)
    assert set(files_in(tmp_path)) == set(_results.SEGMENTATION_FILES)
    bold = re.findall(r"\*\*(.*?)\*\*", (tmp_path / "table1.md").read_text("utf-8"))
    assert bold == ["90.0", "10.0", "75.0", "25.0"]
    tags = tags_of((tmp_path / "report.html").read_text("utf-8"))
    spans = [own["style"].split(";background")[0] for tag, own in tags if tag == "span"]
    assert spans == ["left:0.00%;width:25.00%", "left:10.00%;width:15.00%"][: 1 + found]
    assert sum(own.get("class") == "ribbon" for _, own in tags) == 5
    assert not {"i", "u"} & {tag for tag, _ in tags}


def test_robustness_gives_the_points_lost_on_the_same_clips(tmp_path):
    def changed(change, wrong):
        values = np.tile([1.0, 0.0], (10, 1))
        values[:wrong] = [0, 1]
        return scores_of(["a"] * 9 + ["b"], values, ["a", "b"], change=change)

    rows = {
        "mf": pd.concat([changed("unchanged", 0), changed("half rate", 3), changed("dark", 1)[:5]]),
        "hodg": pd.concat([changed("unchanged", 1), changed("half rate", 1)]),
    }
    text = _results.write_robustness(tmp_path, tables_of(rows), RECORD)
    assert set(files_in(tmp_path)) == set(_results.ROBUSTNESS_FILES)
    found = pd.read_csv(tmp_path / "robustness.csv")[["accuracy", "lost"]].to_numpy().tolist()
    assert found == [[90, 0], [60, 30], [80, 20], [80, 0], [80, 0]]
    assert "60.0 (-30.0)" in text and "n/a" in text
